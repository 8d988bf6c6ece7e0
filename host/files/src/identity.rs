//! Which file a path or a standard stream leads to.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::stdout::{self, duplicate};

/// Fails if the two are one file, under whatever names.
pub fn refuse_overwriting_input(input: &Path, output: &Path) -> Result<()> {
    Sources::of_input(input).check(output)
}

/// Every file that a job reads, none of which it may write.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    inputs: HashSet<FileId>,
    /// Each with the name that it is read by.
    others: HashMap<FileId, PathBuf>,
}

impl Sources {
    pub fn of_input(input: &Path) -> Self {
        let mut sources = Self::default();
        sources.add_input(input);
        sources
    }

    /// Adds audio that is to be processed. `-` is stdin.
    pub fn add_input(&mut self, input: &Path) {
        self.inputs.extend(FileId::of_input(input));
    }

    /// Adds files that it is processed with.
    pub fn add(&mut self, files: &[PathBuf]) {
        let known = |file: &PathBuf| Some((FileId::of(file, fs::metadata(file))?, file.clone()));
        self.others.extend(files.iter().filter_map(known));
    }

    /// Fails if `output` is one of them, under whatever name. `-` is stdout.
    pub fn check(&self, output: &Path) -> Result<()> {
        match FileId::of_output(output) {
            Some(id) if self.inputs.contains(&id) => Err(Error::SameFile(output.into())),
            Some(id) if self.others.contains_key(&id) => Err(Error::InUse {
                path: output.into(),
                read_as: self.others[&id].clone(),
            }),
            _ => Ok(()),
        }
    }
}

/// What two names share if they lead to one regular file, by links or redirection.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileId(#[cfg(unix)] (u64, u64), #[cfg(not(unix))] PathBuf);

impl FileId {
    fn of_input(path: &Path) -> Option<Self> {
        Self::of_stream(
            path,
            (path == Path::new("-")).then(|| duplicate(io::stdin())),
        )
    }

    pub fn of_output(path: &Path) -> Option<Self> {
        Self::of_stream(path, stdout::is_named_by(path).then(stdout::file))
    }

    /// `stream` is the standard one that the path stands for, if any.
    fn of_stream(path: &Path, stream: Option<io::Result<File>>) -> Option<Self> {
        let found = match stream {
            Some(stream) => stream.ok()?.metadata(),
            None => fs::metadata(path),
        };
        Self::of(path, found)
    }

    fn of(_path: &Path, found: io::Result<fs::Metadata>) -> Option<Self> {
        let _found = found.ok().filter(fs::Metadata::is_file)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            Some(Self((_found.dev(), _found.ino())))
        }
        #[cfg(not(unix))]
        fs::canonicalize(_path).ok().map(Self)
    }
}
