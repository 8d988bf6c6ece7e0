//! Finds and reads the files that a rack names, each once.

mod sounds;

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use baton_effects::{Clip, Value, limits};

use crate::diagnostic::{Flaw, nearest};
use crate::encoding;
use crate::loader::Loader;
use crate::source::{SourceText, Span};

/// The most bytes in a text file.
pub(crate) const FILE_BYTES: usize = 16 << 20;
/// The most bytes of text that one rack reads in all.
const TOTAL_BYTES: usize = 2 * FILE_BYTES;
/// The most paths that one rack looks up.
const MOST_NAMES: usize = 10_000;
/// What a file counts for beyond its length, so that empty ones cannot go on for ever.
const FILE_OVERHEAD: usize = 256;

const TOO_LONG: &str = "it is over the limit of 16 MiB";

/// Everything that a rack has read.
pub(crate) struct Files {
    pub(crate) sources: Vec<SourceText>,
    /// Every path that was read or looked for.
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) warnings: Vec<Flaw>,
    /// Where a rack names each file, and the path that it means.
    pub(crate) mentions: Vec<(Span, PathBuf)>,
    pub(crate) inclusions: Vec<Inclusion>,
    listed: HashSet<PathBuf>,
    /// What each name in each source turned out to mean.
    found: HashMap<(usize, String), Found>,
    texts: HashMap<PathBuf, usize>,
    clips: HashMap<PathBuf, Arc<Clip>>,
    recordings: HashMap<PathBuf, Value>,
    models: HashMap<PathBuf, Value>,
    responses: HashMap<PathBuf, Arc<Clip>>,
    gone_through: HashSet<usize>,
    text_bytes: usize,
    clip_samples: usize,
    loader: Arc<dyn Loader>,
}

/// An `include`: where its name, its path and its end are, and the source that it brings in.
#[derive(Clone, Debug)]
pub(crate) struct Inclusion {
    pub(crate) name: Span,
    pub(crate) file: Span,
    pub(crate) end: Span,
    pub(crate) source: usize,
    /// Whether a `chain` holds its stages.
    pub(crate) is_wrapped: bool,
}

#[derive(Clone)]
struct Found {
    /// The path as it is shown.
    path: PathBuf,
    /// The same for every way of spelling the path.
    identity: PathBuf,
}

impl Files {
    pub(crate) fn new(loader: Arc<dyn Loader>) -> Self {
        Self {
            sources: Vec::new(),
            paths: Vec::new(),
            warnings: Vec::new(),
            mentions: Vec::new(),
            inclusions: Vec::new(),
            listed: HashSet::new(),
            found: HashMap::new(),
            texts: HashMap::new(),
            clips: HashMap::new(),
            recordings: HashMap::new(),
            models: HashMap::new(),
            responses: HashMap::new(),
            gone_through: HashSet::new(),
            text_bytes: 0,
            clip_samples: 0,
            loader,
        }
    }

    /// Adds a rack that was given as text, which may stand for the file at `path`.
    pub(crate) fn add_text(&mut self, text: &str, path: Option<&Path>) -> Result<usize, Flaw> {
        if text.len() > FILE_BYTES {
            return Err(Flaw::new(None, "a rack's text is at most 16 MiB"));
        }
        path.inspect(|path| self.list(path));
        self.add(SourceText::new(
            path.map(Into::into),
            encoding::normalise(text),
            None,
        ))
    }

    /// Adds a rack that was given as the bytes of a file with no name.
    pub(crate) fn add_bytes(&mut self, bytes: &[u8]) -> Result<usize, Flaw> {
        let text = decode(bytes, Path::new("the rack"), None)?;
        self.add(SourceText::new(None, text, None))
    }

    /// Adds `LABEL.PARAM=VALUE` or `KNOB=VALUE`.
    pub(crate) fn add_setting(&mut self, text: &str) -> Result<usize, Flaw> {
        let source = self.add_text(text, None)?;
        self.sources[source].is_setting = true;
        Ok(source)
    }

    /// Adds a rack file that no other names. It may be a pipe.
    pub(crate) fn add_root(&mut self, path: &Path) -> Result<usize, Flaw> {
        self.list(path);
        let identity = identity(path).unwrap_or_else(|_| path.into());
        let path = path.into();
        self.read_text(Found { path, identity }, None)
    }

    /// The index among the sources of the text file that is named at `span`.
    pub(crate) fn text(&mut self, name: &str, span: Span) -> Result<usize, Flaw> {
        let found = self.find(name, span)?;
        match self.texts.get(&found.identity) {
            Some(&source) => Ok(source),
            None => self.read_text(found, Some(span)),
        }
    }

    pub(crate) fn mention(&mut self, name: &str, span: Span) {
        self.mentions.push((span, self.located(name, span)));
    }

    /// Notes something that may not do what was meant.
    pub(crate) fn warn(&mut self, warning: Flaw) {
        if self.warnings.len() < limits::STAGES {
            self.warnings.push(warning);
        }
    }

    /// Counts a source against the limit on text if it has been gone through before.
    pub(crate) fn count_again(&mut self, source: usize, span: Span) -> Result<(), Flaw> {
        if self.gone_through.insert(source) {
            Ok(())
        } else {
            self.count(self.sources[source].text.len(), Some(span))
        }
    }

    fn count(&mut self, bytes: usize, span: Option<Span>) -> Result<(), Flaw> {
        self.text_bytes += bytes + FILE_OVERHEAD;
        if self.text_bytes > TOTAL_BYTES {
            let message = "a rack and the files that it includes are at most 32 MiB of text";
            return Err(Flaw::new(span, message));
        }
        Ok(())
    }

    fn add(&mut self, source: SourceText) -> Result<usize, Flaw> {
        let (index, named_at) = (self.sources.len(), source.named_at);
        self.sources.push(source);
        self.count(self.sources[index].text.len(), named_at)
            .map(|()| index)
    }

    fn read_text(&mut self, found: Found, span: Option<Span>) -> Result<usize, Flaw> {
        let Found { path, identity } = found;
        let text = text_of(&path, span)?;
        self.texts.insert(identity, self.sources.len());
        self.add(SourceText::new(Some(path), text, span))
    }

    fn find(&mut self, name: &str, span: Span) -> Result<Found, Flaw> {
        let key = (span.source, name.to_owned());
        if let Some(found) = self.found.get(&key) {
            return Ok(found.clone());
        }
        if name.is_empty() || name.len() > 4096 {
            return Err(Flaw::new(span, "expected the path of a file"));
        }
        if self.found.len() == MOST_NAMES {
            let message = format!("a rack names at most {MOST_NAMES} files");
            return Err(Flaw::new(span, message));
        }
        let path = self.located(name, span);
        self.list(&path);
        let metadata = fs::metadata(&path).map_err(|error| missing(&path, Some(span), &error))?;
        if metadata.is_dir() {
            return Err(unreadable(&path, Some(span), "it is a folder"));
        }
        let identity = identity(&path).unwrap_or_else(|_| path.clone());
        let found = Found { path, identity };
        self.found.insert(key, found.clone());
        Ok(found)
    }

    /// The path that a name at `span` means.
    fn located(&self, name: &str, span: Span) -> PathBuf {
        let naming_file = self.sources[span.source].path.as_deref();
        locate(
            naming_file.and_then(Path::parent).unwrap_or(Path::new("")),
            name,
        )
    }

    fn list(&mut self, path: &Path) {
        if self.listed.insert(path.into()) {
            self.paths.push(path.into());
        }
    }
}

fn text_of(path: &Path, span: Option<Span>) -> Result<String, Flaw> {
    decode(&bytes_of(path, span)?, path, span)
}

/// At most one byte past the limit.
fn bytes_of(path: &Path, span: Option<Span>) -> Result<Vec<u8>, Flaw> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| missing(path, span, &error))?;
    Ok(bytes)
}

fn decode(bytes: &[u8], path: &Path, span: Option<Span>) -> Result<String, Flaw> {
    if bytes.len() > FILE_BYTES {
        return Err(unreadable(path, span, TOO_LONG));
    }
    let text =
        encoding::decode(bytes).ok_or_else(|| unreadable(path, span, "it is not a text file"))?;
    if text.starts_with("{\\rtf") {
        let flaw = unreadable(path, span, "it is rich text");
        return Err(flaw.help("save it as plain text"));
    }
    Ok(text)
}

/// Resolves links in the folder only: a link to a rack file has its own folder to name files from.
fn identity(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => Ok(folder.canonicalize()?.join(name)),
        _ => Ok(path),
    }
}

/// The path that `name` means in `folder`. Where nothing has that very name, `~/` is the home
/// folder and a backslash separates folders, as in a file from Windows.
pub fn locate(folder: &Path, name: &str) -> PathBuf {
    let literal = folder.join(name);
    if !name.contains(['~', '\\']) || literal.exists() {
        return literal;
    }
    let name = name.replace('\\', "/");
    match (name.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => Some(folder.join(name))
            .filter(|path| path.exists())
            .unwrap_or(literal),
    }
}

fn unreadable(path: &Path, span: Option<Span>, why: impl Display) -> Flaw {
    Flaw::new(span, format!("cannot read {}: {why}", path.display()))
}

/// Explains a failure to open a file, with the nearest name in its folder.
fn missing(path: &Path, span: Option<Span>, error: &io::Error) -> Flaw {
    if error.kind() != io::ErrorKind::NotFound {
        return unreadable(path, span, error);
    }
    let flaw = unreadable(path, span, "there is no such file");
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let names: Vec<String> = entries
        .take(2000)
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    let wanted = path.file_name().unwrap_or_default().to_string_lossy();
    let alike = |name: &&str| strsim::jaro(&name.to_lowercase(), &wanted.to_lowercase()) > 0.85;
    let others = names
        .iter()
        .map(String::as_str)
        .filter(|name| *name != wanted);
    match nearest(&wanted, others.filter(alike)) {
        Some(name) => flaw.help(format!("did you mean `{name}`?")),
        None => flaw,
    }
}
