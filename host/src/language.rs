//! The rack language of [`baton_language`], reading audio in every format that baton decodes.
//!
//! ```
//! use baton_effects::Options;
//! use baton_engine::Format;
//! use baton_host::language::RackFile;
//!
//! let file = RackFile::parse("repeat 2 { gain -10dB }")?;
//! let built = file.build(Format::new(48_000, 1), &Options::default())?;
//! assert_eq!(built.rack.panels().len(), 2);
//! # Ok::<(), baton_host::language::Diagnostic>(())
//! ```

use std::ops::Deref;
use std::path::{Path, PathBuf};

use baton_effects::{Description, Options, Problem};
use baton_engine::Format;
use baton_files::Decoders;
pub use baton_language::{
    Built, Diagnostic, Knob, LoadError, Loader, MidiMapping, MidiTarget, Place, RackParser,
};

/// A parser whose racks may name audio in any format that baton decodes.
pub fn parser() -> RackParser {
    RackParser::new().loader(Decoders)
}

/// A [`baton_language::RackFile`] that is read with [`parser`]. The default is an empty rack.
#[derive(Clone, Debug, Default)]
pub struct RackFile(baton_language::RackFile);

// Each method is spelled out, since a path such as `RackFile::build` does not follow `Deref`.
impl RackFile {
    /// Reads a rack from text, and the files that it names from the working directory.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        parser().parse(text).map(Self)
    }

    /// Reads a rack file, and the files that it names.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        parser().open(path).map(Self)
    }

    /// Its stages, with every `repeat`, `include` and `eq` expanded.
    pub fn description(&self) -> &Description {
        self.0.description()
    }

    /// Where an item of the description is written.
    pub fn place(&self, item: usize) -> Option<Place> {
        self.0.place(item)
    }

    /// Every file that it was read from, the rack file first.
    pub fn files(&self) -> &[PathBuf] {
        self.0.files()
    }

    /// The controllers that it listens to, in the order of its items.
    pub fn midi(&self) -> &[MidiMapping] {
        self.0.midi()
    }

    /// Builds a rack for input of this format.
    pub fn build(&self, format: Format, options: &Options) -> Result<Built, Diagnostic> {
        self.0.build(format, options)
    }

    /// Points a problem with [`description`](Self::description) at the text that caused it.
    pub fn explain(&self, problem: &Problem) -> Diagnostic {
        self.0.explain(problem)
    }
}

impl Deref for RackFile {
    type Target = baton_language::RackFile;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl From<baton_language::RackFile> for RackFile {
    fn from(file: baton_language::RackFile) -> Self {
        Self(file)
    }
}

impl From<RackFile> for baton_language::RackFile {
    fn from(file: RackFile) -> Self {
        file.0
    }
}
