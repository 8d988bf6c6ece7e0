//! What a rack is read with: the effects that it may name, and a loader for its audio.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use baton_effects::Registry;

use crate::cursor::Cursor;
use crate::diagnostic::{Diagnostic, Flaw};
use crate::files::{FILE_BYTES, Files};
use crate::loader::{Loader, WavLoader};
use crate::overrides::Overrides;
use crate::parser::Parser;
use crate::rack_file::RackFile;
use crate::revision::revise;
use crate::scope::Scope;
use crate::signature::{Answers, Plugins, Vocabulary};
use crate::supply::Supply;

/// The most settings that a parser takes.
const MOST_SETTINGS: usize = 1000;

/// One of the pieces that a rack is put together from.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub enum Part {
    File(PathBuf),
    Text(String),
    /// What a file held when it was read. The files that it names are read from beside it.
    Held(PathBuf, String),
    /// The contents of a file that has no path.
    Bytes(Vec<u8>),
}

/// Reads racks. By default it knows the built-in effects, and reads audio from WAV files.
#[derive(Clone, Debug)]
pub struct RackParser {
    vocabulary: Vocabulary,
    loader: Arc<dyn Loader>,
    settings: Vec<String>,
    supply: Option<Arc<dyn Supply>>,
}

impl Default for RackParser {
    fn default() -> Self {
        static BUILT_IN: LazyLock<Vocabulary> = LazyLock::new(|| Vocabulary::new(&Registry::new()));
        Self {
            vocabulary: BUILT_IN.clone(),
            loader: Arc::new(WavLoader),
            settings: Vec::new(),
            supply: None,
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
        self.vocabulary = Vocabulary::new(registry);
        self
    }

    /// Reads the audio that racks name with this loader.
    #[must_use]
    pub fn loader(mut self, loader: impl Loader + 'static) -> Self {
        self.loader = Arc::new(loader);
        self
    }

    /// Replaces a value in the racks that it reads: `LABEL.PARAM=VALUE` or `KNOB=VALUE`, with the
    /// value as a rack would write it. Reading fails if the rack has no such label or knob.
    ///
    /// ```
    /// use baton_language::RackParser;
    ///
    /// let parser = RackParser::new().set("hp.freq=120Hz").set("wet=40%");
    /// let file = parser.parse("knob wet=20%; hp: highpass 80Hz; reverb mix=$wet")?;
    /// assert_eq!(file.knobs()[0].value, 40.0);
    /// # Ok::<(), baton_language::Diagnostic>(())
    /// ```
    #[must_use]
    pub fn set(mut self, setting: impl Into<String>) -> Self {
        self.settings.push(setting.into());
        self
    }

    /// Answers these names, which are no effects, with what the host does in their place.
    #[doc(hidden)]
    #[must_use]
    pub fn answering(mut self, answers: Answers) -> Self {
        self.vocabulary.host_answers = answers;
        self
    }

    /// Lets racks name plug-ins. Call it after [`registry`](Self::registry).
    #[doc(hidden)]
    #[must_use]
    pub fn plugins(mut self, plugins: impl Plugins + 'static) -> Self {
        self.vocabulary.plugins = Some(Arc::new(plugins));
        self
    }

    #[doc(hidden)]
    #[must_use]
    pub fn supply(mut self, supply: Arc<dyn Supply>) -> Self {
        self.supply = Some(supply);
        self
    }

    /// Gives a rack this parser's settings, unless that takes reading it again.
    #[doc(hidden)]
    pub fn revise(&self, file: &RackFile) -> Option<RackFile> {
        let (settings, scope) = (&self.settings, Scope::new(self.supply.clone()));
        let bytes: usize = settings.iter().map(String::len).sum();
        let is_within_limits = settings.len() <= MOST_SETTINGS && bytes <= FILE_BYTES;
        is_within_limits.then(|| revise(file, settings, &self.vocabulary, scope))?
    }

    /// Reads a rack from text, and the files that it names from the working directory.
    pub fn parse(&self, text: &str) -> Result<RackFile, Diagnostic> {
        self.read(&[Part::Text(text.into())])
    }

    /// Reads a rack file, and the files that it names.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<RackFile, Diagnostic> {
        self.read(&[Part::File(path.as_ref().into())])
    }

    #[doc(hidden)]
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// Reads parts that run in series, and share their labels and knobs.
    #[doc(hidden)]
    pub fn read(&self, parts: &[Part]) -> Result<RackFile, Diagnostic> {
        let mut files = Files::new(self.loader.clone());
        let explain = |flaw: Flaw, files: &Files| {
            flaw.explain(&files.sources).with_files(files.paths.clone())
        };
        let settings = self.add_settings(&mut files);
        let settings = settings.map_err(|flaw| explain(flaw, &files))?;
        let cursors = settings
            .iter()
            .map(|(source, text)| Cursor::new(text, *source, 0));
        let overrides = Overrides::parse(cursors).map_err(|flaw| explain(flaw, &files))?;
        let mut parser = Parser::new(
            &self.vocabulary,
            files,
            Scope::new(self.supply.clone()),
            &overrides,
        );
        let outcome = parts.iter().try_for_each(|part| {
            let root = match part {
                Part::File(path) => parser.files.add_root(path),
                Part::Text(text) => parser.files.add_text(text, None),
                Part::Held(path, text) => parser.files.add_text(text, Some(path)),
                Part::Bytes(bytes) => parser.files.add_bytes(bytes),
            }?;
            parser.run(root)
        });
        match outcome.and_then(|()| parser.check_overrides()) {
            Ok(()) => Ok(RackFile::new(
                parser.expansion,
                parser.scope,
                parser.fades,
                parser.files,
            )),
            Err(flaw) => Err(explain(flaw, &parser.files)),
        }
    }

    /// Each setting's source and text.
    fn add_settings(&self, files: &mut Files) -> Result<Vec<(usize, Arc<str>)>, Flaw> {
        if self.settings.len() > MOST_SETTINGS {
            return Err(Flaw::new(
                None,
                format!("a rack takes at most {MOST_SETTINGS} settings"),
            ));
        }
        let add = |setting: &String| {
            let source = files.add_setting(setting)?;
            Ok((source, files.sources[source].text.clone()))
        };
        self.settings.iter().map(add).collect()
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
