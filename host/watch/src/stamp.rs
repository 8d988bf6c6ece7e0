//! Signs that a file has changed, or that its save is not over.

use std::path::Path;
use std::time::SystemTime;

/// A longer file is taken to have something in it.
const LONGEST_BLANK: u64 = 4096;

/// What differs once a file has been written to or replaced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    created: Option<SystemTime>,
    /// Whether it holds nothing but white space, in any of the encodings that racks come in.
    pub(crate) is_blank: bool,
}

impl Stamp {
    /// `None` unless it is a plain file.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(|file| file.is_file())?;
        let is_padding = |byte: &u8| b" \t\r\n\0\xef\xbb\xbf\xfe\xff".contains(byte);
        Some(Self {
            length: file.len(),
            modified: file.modified().ok(),
            created: file.created().ok(),
            is_blank: file.len() <= LONGEST_BLANK
                && std::fs::read(path).is_ok_and(|bytes| bytes.iter().all(is_padding)),
        })
    }
}

/// Whether any program has the file open for writing, if the system will say. Linux says it to the
/// file's owner, by refusing a lease. Unlike events, that covers a folder that was not yet watched.
#[cfg(target_os = "linux")]
pub(crate) fn has_writer(path: &Path) -> Option<bool> {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;

    /// The `libc` crate lacks it.
    const F_SETSIG: libc::c_int = 10;
    let mut options = std::fs::File::options();
    let file = options
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
        .ok()?;
    // SAFETY: the descriptor is open, and each command takes an integer.
    let control = |command, value: libc::c_int| match unsafe {
        libc::fcntl(file.as_raw_fd(), command, value)
    } {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error()),
    };
    // A writer that comes during the lease raises a signal, and SIGIO would end this process.
    control(F_SETSIG, libc::SIGURG).ok()?;
    match control(libc::F_SETLEASE, libc::F_RDLCK) {
        Ok(()) => control(libc::F_SETLEASE, libc::F_UNLCK)
            .ok()
            .map(|()| false),
        // A network's file system gives this answer whenever it cannot tell.
        Err(error) => {
            (error.raw_os_error() == Some(libc::EAGAIN) && !is_remote(&file)).then_some(true)
        }
    }
}

#[cfg(target_os = "linux")]
fn is_remote(file: &std::fs::File) -> bool {
    use std::os::fd::AsRawFd;

    /// NFS, and SMB under each of its numbers.
    const REMOTE: [u32; 3] = [0x6969, 0xff53_4d42, 0xfe53_4d42];
    let mut facts = std::mem::MaybeUninit::<libc::statfs>::uninit();
    // SAFETY: the descriptor is open, and `facts` is read only once the call has filled it.
    unsafe {
        libc::fstatfs(file.as_raw_fd(), facts.as_mut_ptr()) == 0
            && REMOTE.contains(&(facts.assume_init().f_type as u32))
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn has_writer(_: &Path) -> Option<bool> {
    None
}
