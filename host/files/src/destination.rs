//! Where output goes: a file that appears whole or not at all, or a pipe or device.
//!
//! On Linux an unfinished file has no name, so not even SIGKILL leaves it behind. Elsewhere, and
//! on file systems without `O_TMPFILE`, it has a hidden name beside the output.
//!
//! atomic-write-file would not do: it always replaces, and waits for the disk at every file.

use std::fs::{self, File, OpenOptions};
use std::io::{self, IsTerminal, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once, PoisonError};

use tempfile::TempPath;

use crate::error::{Error, Result};
use crate::stdout;

/// Files are written in aligned pieces of this size, which the page cache takes fastest.
const PIECE_BYTES: usize = 256 << 10;

static CLEAN_UP_ON_INTERRUPT: AtomicBool = AtomicBool::new(false);
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// For a program with no signal handler of its own: Ctrl-C and SIGTERM remove unfinished files,
/// and a file-size limit is an error like a full disk.
pub fn clean_up_on_interrupt() {
    CLEAN_UP_ON_INTERRUPT.store(true, Ordering::Relaxed);
    #[cfg(unix)]
    // SAFETY: ignoring a signal installs no code.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

/// An output in progress.
pub struct Destination {
    name: String,
    file: File,
    buffer: Vec<u8>,
    /// Where our first byte is, if we can go back to it.
    start: Option<u64>,
    staged: Option<Staged>,
}

/// A file that does not have its name yet.
struct Staged {
    target: PathBuf,
    replace: bool,
    hidden: Option<HiddenName>,
}

impl Destination {
    /// Opens `path`, or stdout for `-`. An existing file is an error unless `replace` is set.
    pub fn create(path: &Path, replace: bool) -> Result<Self> {
        let name = if stdout::is_named_by(path) {
            "stdout".into()
        } else {
            path.display().to_string()
        };
        let (mut file, staged) = open(path, replace).map_err(|source| match source.downcast() {
            Ok(refusal) => refusal,
            Err(source) => Error::Write {
                name: name.clone(),
                source,
            },
        })?;
        let can_seek = stdout::metadata(&file).is_ok_and(|it| it.is_some()) && !appends(&file);
        Ok(Self {
            start: can_seek.then(|| file.stream_position().ok()).flatten(),
            name,
            file,
            buffer: Vec::new(),
            staged,
        })
    }

    /// For another program's stdin.
    pub(crate) fn of_pipe(file: File) -> Self {
        Self {
            name: String::new(),
            file,
            buffer: Vec::new(),
            start: None,
            staged: None,
        }
    }

    /// Lets another program write it: the file to be its stdout, and a path by which that program
    /// can open it, unless it is a pipe or a device.
    pub(crate) fn lend(&self) -> io::Result<(File, Option<PathBuf>)> {
        let path = self.staged.as_ref().map(|staged| match &staged.hidden {
            Some(hidden) => hidden.path.to_path_buf(),
            None => "/proc/self/fd/1".into(),
        });
        Ok((self.file.try_clone()?, path))
    }

    /// Writes `bytes` as the whole output, and gives the file its name.
    pub fn save(mut self, bytes: &[u8]) -> Result<()> {
        self.write(bytes).map_err(|source| self.failure(source))?;
        self.commit()
    }

    pub(crate) fn failure(&self, source: io::Error) -> Error {
        let name = self.name.clone();
        Error::Write { name, source }
    }

    pub(crate) fn is_staged(&self) -> bool {
        self.staged.is_some()
    }

    pub(crate) fn can_rewrite(&self) -> bool {
        self.start.is_some()
    }

    pub(crate) fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        if !self.can_rewrite() {
            // Someone may be listening at the other end.
            return self.file.write_all(bytes);
        }
        while !bytes.is_empty() {
            let head;
            (head, bytes) = bytes.split_at(bytes.len().min(PIECE_BYTES - self.buffer.len()));
            self.buffer.extend_from_slice(head);
            if self.buffer.len() == PIECE_BYTES {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }

    /// Overwrites the first bytes written.
    pub(crate) fn rewrite_start(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.flush()?;
        let end = self.file.stream_position()?;
        self.file.seek(SeekFrom::Start(
            self.start.ok_or(io::ErrorKind::NotSeekable)?,
        ))?;
        self.file.write_all(bytes)?;
        self.file.seek(SeekFrom::Start(end)).map(drop)
    }

    /// Gives the file its name.
    pub(crate) fn commit(mut self) -> Result<()> {
        let committed = self.flush().and_then(|()| match self.staged {
            Some(staged) => staged.publish(self.file),
            None => Ok(()),
        });
        committed.map_err(|source| Error::Write {
            name: self.name,
            source,
        })
    }
}

/// A refusal that has a variant of its own comes as an [`Error`] inside the `io::Error`.
fn open(path: &Path, replace: bool) -> io::Result<(File, Option<Staged>)> {
    if stdout::is_named_by(path) {
        let file = stdout::file()?;
        if file.is_terminal() {
            return Err(io::Error::other(
                "it is a terminal: pipe it somewhere, or name a file",
            ));
        }
        return Ok((file, None));
    }
    let existing = match fs::metadata(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        existing => existing.ok(),
    };
    let is_folder = |exists| {
        io::Error::other(Error::Folder {
            path: path.into(),
            exists,
        })
    };
    match &existing {
        Some(found) if found.is_dir() => return Err(is_folder(true)),
        Some(found) if !found.is_file() => {
            return Ok((OpenOptions::new().write(true).open(path)?, None));
        }
        Some(_) if !replace => return Err(io::Error::other(Error::Exists(path.into()))),
        None if path.to_string_lossy().ends_with(std::path::is_separator) => {
            return Err(is_folder(false));
        }
        _ => {}
    }
    // A link stays a link, and what it points to is written. `metadata` has ruled out a cycle.
    let mut target = path.to_path_buf();
    while let Ok(next) = fs::read_link(&target) {
        target = folder_of(&target).join(next);
    }
    let folder = folder_of(&target);
    if !folder.is_dir() {
        let why = format!("there is no folder {}", folder.display());
        return Err(io::Error::new(io::ErrorKind::NotFound, why));
    }
    let (file, hidden) = match nameless::create(folder) {
        Some(file) => (file, None),
        None => HiddenName::create(folder).map(|(file, name)| (file, Some(name)))?,
    };
    if let Some(existing) = existing {
        // Some file systems have no permissions to set.
        let _ = file.set_permissions(existing.permissions());
    }
    Ok((
        file,
        Some(Staged {
            target,
            replace,
            hidden,
        }),
    ))
}

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

fn hidden_names() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".baton-").suffix(".part");
    builder
}

impl Staged {
    fn publish(self, file: File) -> io::Result<()> {
        let (path, _registration) = match self.hidden {
            Some(HiddenName { path, registration }) => (path, Some(registration)),
            None if !self.replace => return nameless::link(&file, &self.target),
            None => {
                let folder = folder_of(&self.target);
                let linked = hidden_names().make_in(folder, |path| nameless::link(&file, path))?;
                (linked.into_temp_path(), None)
            }
        };
        if _registration.is_some() {
            // A network file system may report a full disk no sooner.
            file.sync_data()?;
        }
        drop(file);
        let renamed = if self.replace {
            path.persist(&self.target)
        } else {
            path.persist_noclobber(&self.target)
        };
        Ok(renamed?)
    }
}

/// The name of an unfinished file, which is removed on drop and on an interrupt.
struct HiddenName {
    path: TempPath,
    registration: Registration,
}

struct Registration(PathBuf);

impl HiddenName {
    fn create(folder: &Path) -> io::Result<(File, Self)> {
        static HANDLER: Once = Once::new();
        if CLEAN_UP_ON_INTERRUPT.load(Ordering::Relaxed) {
            // Without the handler the worst outcome is a hidden file left behind.
            HANDLER.call_once(|| drop(crate::interrupt::on_interrupt(remove_unfinished_and_exit)));
        }
        let mut unfinished = UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner);
        let (file, path) = hidden_names()
            .make_in(folder, |path| File::create_new(path))?
            .into_parts();
        unfinished.push(path.to_path_buf());
        let registration = Registration(path.to_path_buf());
        Ok((file, Self { path, registration }))
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut unfinished = UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner);
        unfinished.retain(|path| *path != self.0);
    }
}

fn remove_unfinished_and_exit() {
    let unfinished = UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner);
    for path in unfinished.iter() {
        let _ = fs::remove_file(path);
    }
    std::process::exit(130);
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::ffi::CString;
    use std::fs::{File, OpenOptions};
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;

    fn handle(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    pub(crate) fn create(folder: &Path) -> Option<File> {
        let file = OpenOptions::new()
            .write(true)
            .custom_flags(libc::O_TMPFILE)
            .open(folder)
            .ok()?;
        Path::new(&handle(&file)).exists().then_some(file)
    }

    /// Fails if `path` exists.
    pub(crate) fn link(file: &File, path: &Path) -> io::Result<()> {
        let (from, to) = (
            CString::new(handle(file))?,
            CString::new(path.as_os_str().as_bytes())?,
        );
        let (here, follow) = (libc::AT_FDCWD, libc::AT_SYMLINK_FOLLOW);
        // SAFETY: both pointers are to terminated strings that outlive the call.
        match unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), follow) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::{fs::File, io, path::Path};

    pub(crate) fn create(_: &Path) -> Option<File> {
        None
    }

    pub(crate) fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// Whether every write goes to the end, as after `>>`.
fn appends(_file: &File) -> bool {
    #[cfg(unix)]
    {
        use std::os::fd::AsRawFd;
        // SAFETY: this only reads the flags of a descriptor that `_file` keeps open.
        unsafe { libc::fcntl(_file.as_raw_fd(), libc::F_GETFL) & libc::O_APPEND != 0 }
    }
    #[cfg(not(unix))]
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_hidden_name(target: &Path, replace: bool) -> (File, Staged) {
        let (mut file, hidden) = HiddenName::create(folder_of(target)).unwrap();
        file.write_all(b"new").unwrap();
        let (target, hidden) = (target.into(), Some(hidden));
        (
            file,
            Staged {
                target,
                replace,
                hidden,
            },
        )
    }

    #[test]
    fn a_hidden_name_is_gone_whatever_the_outcome() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("out.wav");
        fs::write(&target, "old").unwrap();
        let state = || {
            (
                fs::read_dir(&folder).unwrap().count(),
                fs::read_to_string(&target).unwrap(),
            )
        };

        drop(with_hidden_name(&target, true));
        assert_eq!(state(), (1, "old".into()));
        let (file, staged) = with_hidden_name(&target, false);
        assert_eq!(state(), (2, "old".into()));
        staged.publish(file).unwrap_err();
        assert_eq!(state(), (1, "old".into()));
        let (file, staged) = with_hidden_name(&target, true);
        staged.publish(file).unwrap();
        assert_eq!(state(), (1, "new".into()));
    }

    #[test]
    fn a_file_that_appears_meanwhile_is_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("out.wav");
        let destination = Destination::create(&target, false).unwrap();
        fs::write(&target, "theirs").unwrap();
        destination.commit().unwrap_err();
        assert_eq!(fs::read_to_string(&target).unwrap(), "theirs");
    }
}
