//! The standard streams as files. Other people's code must not write into the output.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::sync::OnceLock;

static RESERVED: OnceLock<io::Result<File>> = OnceLock::new();

/// Whether a path stands for it.
pub fn is_named_by(path: &Path) -> bool {
    (["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].map(Path::new)).contains(&path)
}

/// It as a file: unbuffered, and able to seek if it was redirected to one.
pub fn file() -> io::Result<File> {
    match RESERVED.get() {
        Some(Ok(file)) => file.try_clone(),
        _ => duplicate(io::stdout()),
    }
}

/// Keeps it for [`file`]. On Unix, whatever else is printed goes to stderr from then on.
pub fn reserve() {
    RESERVED.get_or_init(|| {
        let file = duplicate(io::stdout())?;
        // SAFETY: this only points one open descriptor at another's file.
        #[cfg(unix)]
        unsafe {
            libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO)
        };
        Ok(file)
    });
}

/// What is known of an open file, unless it is a pipe or a device. Windows would call those files.
pub(crate) fn metadata(file: &File) -> io::Result<Option<Metadata>> {
    #[cfg(windows)]
    if !winapi_util::file::typ(file)?.is_disk() {
        return Ok(None);
    }
    Ok(Some(file.metadata()?).filter(|found| found.is_file() || found.is_dir()))
}

/// A standard stream as a file of its own.
#[cfg(unix)]
pub(crate) fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// A standard stream as a file of its own.
#[cfg(windows)]
pub(crate) fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    Ok(stream.as_handle().try_clone_to_owned()?.into())
}
