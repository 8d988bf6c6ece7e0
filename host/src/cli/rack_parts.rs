//! `-r` and `-e`, in the order that they are given.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use baton_language::Part;
use clap::{ArgMatches, Args, Command, FromArgMatches};

use super::UsageError;

/// Enough of stdin for the parser to tell that it is over its limit.
const MOST_BYTES: u64 = 17 << 20;

#[derive(Args)]
struct RackFlags {
    /// A rack file, or - for stdin. Racks and texts run in the order given
    #[arg(short = 'r', long = "rack", value_name = "FILE")]
    file: Vec<PathBuf>,

    /// A rack as text, such as 'highpass 80; gain -3dB'
    #[arg(short = 'e', long = "effects", value_name = "TEXT")]
    text: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct RackParts {
    /// Empty bytes stand for stdin.
    pub(super) given: Vec<Part>,
    /// Kept, since a reload reads every part again.
    stdin: OnceLock<Vec<u8>>,
}

impl RackParts {
    pub(super) fn stdin_count(&self) -> usize {
        (self
            .given
            .iter()
            .filter(|part| matches!(part, Part::Bytes(_))))
        .count()
    }

    /// Reads stdin, if it is a part.
    pub(super) fn take_stdin(&self) -> Result<()> {
        match self.stdin_count() {
            0 => Ok(()),
            1 => {
                let mut bytes = Vec::new();
                let read = std::io::stdin().take(MOST_BYTES).read_to_end(&mut bytes);
                read.context("cannot read the rack from stdin")?;
                // As from a generator that has failed. Audio would pass untouched.
                if bytes.is_empty() {
                    return Err(
                        UsageError::new("stdin is empty, and `-r -` reads the rack there").into(),
                    );
                }
                self.stdin.get_or_init(|| bytes);
                Ok(())
            }
            _ => Err(UsageError::new("stdin can be read once: give `-r -` once").into()),
        }
    }

    /// The parts, with files named from `folder`.
    pub(super) fn resolved(&self, folder: &Path) -> Vec<Part> {
        Vec::from_iter(self.given.iter().map(|part| match part {
            Part::File(path) => Part::File(folder.join(path)),
            Part::Text(_) | Part::Held(..) => part.clone(),
            Part::Bytes(_) => Part::Bytes(self.stdin.get().cloned().unwrap_or_default()),
        }))
    }
}

impl FromArgMatches for RackParts {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let RackFlags { file, text } = RackFlags::from_arg_matches(matches)?;
        let places = |id| matches.indices_of(id).into_iter().flatten();
        let files = file.into_iter().map(|path| match path == Path::new("-") {
            true => Part::Bytes(Vec::new()),
            false => Part::File(path),
        });
        let texts = text.into_iter().map(Part::Text);
        let mut placed = Vec::from_iter(places("file").zip(files).chain(places("text").zip(texts)));
        placed.sort_by_key(|&(place, _)| place);
        let mut parts = Self::default();
        for (_, part) in placed {
            match (parts.given.last_mut(), part) {
                // Texts in a row are lines of one, so a container may span them.
                (Some(Part::Text(earlier)), Part::Text(text)) => *earlier += &format!("\n{text}"),
                (_, part) => parts.given.push(part),
            }
        }
        Ok(parts)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parts| *self = parts)
    }
}

impl Args for RackParts {
    fn augment_args(command: Command) -> Command {
        RackFlags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        RackFlags::augment_args_for_update(command)
    }
}
