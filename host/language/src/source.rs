//! The texts that a rack is read from, and positions in them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// Bytes between the remembered positions that make finding a line and column quick.
const STRIDE: usize = 512;

/// A stretch of one of a rack's [`SourceText`]s, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub(crate) source: usize,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

/// Where something is written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file, unless the rack was given as text.
    pub file: Option<PathBuf>,
    /// The line, from 1.
    pub line: usize,
    /// The character in the line, from 1.
    pub column: usize,
}

/// What a rack that was given as text is called.
const UNNAMED: &str = "<rack>";

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.as_deref().unwrap_or(Path::new(UNNAMED));
        write!(f, "{}:{}:{}", file.display(), self.line, self.column)
    }
}

/// A rack file, an EQ file, a rack given as text, or a setting.
#[derive(Clone, Debug)]
pub(crate) struct SourceText {
    pub(crate) path: Option<PathBuf>,
    pub(crate) text: Arc<str>,
    /// Where another source first named it.
    pub(crate) named_at: Option<Span>,
    pub(crate) is_setting: bool,
    /// The line and column at every `STRIDE`th byte.
    positions: OnceLock<Vec<(usize, usize)>>,
}

impl SourceText {
    pub(crate) fn new(path: Option<PathBuf>, text: String, named_at: Option<Span>) -> Self {
        Self {
            path,
            text: text.into(),
            named_at,
            is_setting: false,
            positions: OnceLock::new(),
        }
    }

    pub(crate) fn setting(text: String) -> Self {
        Self {
            is_setting: true,
            ..Self::new(None, text, None)
        }
    }

    /// What a diagnostic calls it.
    pub(crate) fn title(&self) -> String {
        match &self.path {
            Some(path) => path.display().to_string(),
            None if self.is_setting => "<setting>".into(),
            None => UNNAMED.into(),
        }
    }

    pub(crate) fn place(&self, offset: usize) -> Place {
        let bytes = self.text.as_bytes();
        let positions = self.positions.get_or_init(|| {
            let later = bytes.chunks(STRIDE).scan((1, 1), |position, chunk| {
                *position = advance(*position, chunk);
                Some(*position)
            });
            std::iter::once((1, 1)).chain(later).collect()
        });
        let known = offset / STRIDE;
        let (line, column) = advance(positions[known], &bytes[known * STRIDE..offset]);
        Place {
            file: self.path.clone(),
            line,
            column,
        }
    }
}

fn advance(position: (usize, usize), bytes: &[u8]) -> (usize, usize) {
    bytes
        .iter()
        .fold(position, |(line, column), byte| match byte {
            b'\n' => (line + 1, 1),
            0x80..0xc0 => (line, column),
            _ => (line, column + 1),
        })
}
