//! What a rack is read with: the effects that it may name, and a loader for its audio.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use baton_effects::Registry;

use crate::diagnostic::{Diagnostic, Flaw};
use crate::files::Files;
use crate::loader::{Loader, WavLoader};
use crate::parser::Parser;
use crate::rack_file::RackFile;
use crate::signature::Vocabulary;

/// Reads racks. By default it knows the built-in effects, and reads audio from WAV files.
#[derive(Clone, Debug)]
pub struct RackParser {
    vocabulary: Arc<Vocabulary>,
    loader: Arc<dyn Loader>,
}

impl Default for RackParser {
    fn default() -> Self {
        static BUILT_IN: LazyLock<Arc<Vocabulary>> =
            LazyLock::new(|| Arc::new(Vocabulary::new(&Registry::new())));
        Self {
            vocabulary: BUILT_IN.clone(),
            loader: Arc::new(WavLoader),
        }
    }
}

impl RackParser {
    /// The default parser.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets racks name the effects of this registry.
    #[must_use]
    pub fn registry(mut self, registry: &Registry) -> Self {
        self.vocabulary = Arc::new(Vocabulary::new(registry));
        self
    }

    /// Reads the audio that racks name with this loader.
    #[must_use]
    pub fn loader(mut self, loader: impl Loader + 'static) -> Self {
        self.loader = Arc::new(loader);
        self
    }

    /// Reads a rack from text, and the files that it names from the working directory.
    pub fn parse(&self, text: &str) -> Result<RackFile, Diagnostic> {
        self.read(|files| files.add_text(text))
    }

    /// Reads a rack file, and the files that it names.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<RackFile, Diagnostic> {
        self.read(|files| files.add_root(path.as_ref()))
    }

    #[doc(hidden)]
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn read(
        &self,
        root: impl FnOnce(&mut Files) -> Result<usize, Flaw>,
    ) -> Result<RackFile, Diagnostic> {
        let mut parser = Parser::new(&self.vocabulary, Files::new(self.loader.clone()));
        let outcome = root(&mut parser.files).and_then(|root| parser.run(root));
        let files = parser.files;
        match outcome {
            Ok(()) => Ok(RackFile::new(parser.expansion, parser.fades, files)),
            Err(flaw) => Err(flaw.explain(&files.sources).with_files(files.paths)),
        }
    }
}

impl RackFile {
    /// [`RackParser::parse`] with the default parser.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        RackParser::new().parse(text)
    }

    /// [`RackParser::open`] with the default parser.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        RackParser::new().open(path)
    }
}
