//! A rack that has been read, and can be built for any format.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use baton_effects::{Description, Options, Problem};
use baton_engine::{Format, Rack};

use crate::diagnostic::{Diagnostic, Flaw};
use crate::expansion::{Expansion, Origin};
use crate::fade::Timing;
use crate::files::{Files, Inclusion};
use crate::knob::Knob;
use crate::midi::MidiMapping;
use crate::scope::Scope;
use crate::source::{Place, SourceText, Span};

/// The most warnings that are spelled out.
const WARNINGS: usize = 20;

/// A rack's description, and where each stage of it is written. The default is an empty rack.
#[derive(Clone, Debug, Default)]
pub struct RackFile {
    pub(crate) description: Description,
    pub(crate) origins: Vec<Arc<Origin>>,
    /// Where each file is named, and the path that is meant.
    pub(crate) mentions: Vec<(Span, PathBuf)>,
    pub(crate) inclusions: Vec<Inclusion>,
    pub(crate) sources: Vec<SourceText>,
    files: Vec<PathBuf>,
    midi: Vec<MidiMapping>,
    pub(crate) knobs: Vec<Knob>,
    fades: Vec<Timing>,
    warnings: Vec<Flaw>,
}

/// A rack that is ready to run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Built {
    /// The rack.
    pub rack: Rack,
    /// What may not do as was meant, from both reading and building.
    pub warnings: Vec<Diagnostic>,
    /// The bytes that the rack holds on the heap.
    pub memory: u64,
}

/// A rack that was put together in code. Its diagnostics have no place.
impl From<Description> for RackFile {
    fn from(description: Description) -> Self {
        Self {
            description,
            ..Self::default()
        }
    }
}

impl RackFile {
    pub(crate) fn new(
        expansion: Expansion,
        scope: Scope,
        fades: Vec<Timing>,
        mut files: Files,
    ) -> Self {
        let (description, origins) = expansion.finish();
        let mut midi = Vec::new();
        for (item, origin) in origins.iter().enumerate() {
            let written = origin.midi.iter().cloned();
            midi.extend(written.map(|mapping| MidiMapping { item, ..mapping }));
        }
        scope.warnings().for_each(|warning| files.warn(warning));
        Self {
            knobs: scope.finish(origins.iter().map(|origin| &*origin.links), &files.sources),
            description,
            origins,
            mentions: files.mentions,
            inclusions: files.inclusions,
            sources: files.sources,
            files: files.paths,
            midi,
            fades,
            warnings: files.warnings,
        }
    }

    /// Its stages, with every `repeat`, `include` and `eq` expanded.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Where an item of the description is written.
    pub fn place(&self, item: usize) -> Option<Place> {
        let span = self.origins.get(item)?.span;
        Some(self.sources[span.source].place(span.start))
    }

    /// The text of its first part, as it was read.
    #[doc(hidden)]
    pub fn text(&self) -> &str {
        let first = self.sources.iter().find(|source| !source.is_setting);
        first.map_or("", |source| &source.text)
    }

    /// The text that gives an item's parameter its value.
    #[doc(hidden)]
    pub fn text_of(&self, item: usize, param: &str) -> Option<&str> {
        let &(_, span) = self
            .origins
            .get(item)?
            .params
            .iter()
            .find(|(name, _)| *name == param)?;
        Some(&self.sources[span.source].text[span.start..span.end])
    }

    /// Every file that it was read from, the rack file first.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The controllers that it listens to, in the order of its items.
    pub fn midi(&self) -> &[MidiMapping] {
        &self.midi
    }

    /// Whether any stage or knob has a controller.
    #[doc(hidden)]
    pub fn listens_to_midi(&self) -> bool {
        !self.midi.is_empty() || self.knobs.iter().any(|knob| knob.midi.is_some())
    }

    /// Its knobs, in the order that they are declared.
    pub fn knobs(&self) -> &[Knob] {
        &self.knobs
    }

    /// Builds a rack for input of this format.
    pub fn build(&self, format: Format, options: &Options) -> Result<Built, Diagnostic> {
        let built = self.description.build(format, options);
        let (rack, report) = built.map_err(|problem| self.explain(&problem))?;
        Ok(Built {
            memory: report.effect_bytes + rack.engine_bytes() as u64,
            warnings: self.warnings(&report.warnings),
            rack,
        })
    }

    /// Points a problem with [`description`](Self::description) at the text that caused it.
    pub fn explain(&self, problem: &Problem) -> Diagnostic {
        self.locate(problem).explain(&self.sources)
    }

    /// The warnings from reading, and then those from building, once for each place.
    #[doc(hidden)]
    pub fn warnings(&self, from_building: &[Problem]) -> Vec<Diagnostic> {
        let located = from_building.iter().map(|problem| self.locate(problem));
        let mut seen = HashSet::new();
        let all = self.warnings.iter().cloned().chain(located);
        let mut distinct = all.filter(|flaw| seen.insert(flaw.clone()));
        let mut shown: Vec<Flaw> = distinct.by_ref().take(WARNINGS).collect();
        if let more @ 1.. = distinct.count() {
            shown.push(Flaw::new(
                None,
                format!("{more} more warnings are not shown"),
            ));
        }
        let explain = |flaw: &Flaw| flaw.explain(&self.sources);
        shown.iter().map(explain).collect()
    }

    /// A warning for each fade that output of this length ends too soon for.
    #[doc(hidden)]
    pub fn warnings_for_length(&self, seconds: f64) -> Vec<Diagnostic> {
        let misfits = self.fades.iter().filter_map(|fade| fade.misfit(seconds));
        misfits
            .take(WARNINGS)
            .map(|flaw| flaw.explain(&self.sources))
            .collect()
    }

    fn locate(&self, problem: &Problem) -> Flaw {
        let origin = problem.item.and_then(|item| self.origins.get(item));
        let span = origin.map(|origin| {
            let mut params = origin.params.iter();
            let param = params.find(|(name, _)| Some(*name) == problem.param);
            param.map_or(origin.span, |&(_, span)| span)
        });
        Flaw::new(span, &problem.message)
    }
}
