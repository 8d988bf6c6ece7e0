//! Which file a path or a standard stream leads to.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::error::{Error, Result};

/// Fails if the two are one file, under whatever names.
pub fn refuse_overwriting_input(input: &Path, output: &Path) -> Result<()> {
    let id = FileId::of_input(input);
    if id.is_some() && id == FileId::of_output(output) {
        return Err(Error::SameFile(output.into()));
    }
    Ok(())
}

/// What two names share if they lead to one regular file, by links or redirection.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileId(
    #[cfg(unix)] (u64, u64),
    #[cfg(not(unix))] std::path::PathBuf,
);

impl FileId {
    pub fn of_input(path: &Path) -> Option<Self> {
        Self::of(path, || duplicate(io::stdin()))
    }

    pub fn of_output(path: &Path) -> Option<Self> {
        Self::of(path, || duplicate(io::stdout()))
    }

    fn of(path: &Path, stream: impl FnOnce() -> io::Result<File>) -> Option<Self> {
        let found = if path == Path::new("-") {
            stream().ok()?.metadata()
        } else {
            fs::metadata(path)
        };
        let _found = found.ok().filter(fs::Metadata::is_file)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            Some(Self((_found.dev(), _found.ino())))
        }
        #[cfg(not(unix))]
        fs::canonicalize(path).ok().map(Self)
    }
}

/// A standard stream as a file: unbuffered, and able to seek if it was redirected to one.
#[cfg(unix)]
pub(crate) fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// A standard stream as a file: unbuffered, and able to seek if it was redirected to one.
#[cfg(windows)]
pub(crate) fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    Ok(stream.as_handle().try_clone_to_owned()?.into())
}
