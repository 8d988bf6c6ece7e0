//! What a render tells its caller.

use std::fmt;

use baton_files::{SampleFormat, Spec};
use baton_language::{Diagnostic, RackFile};

/// How a render went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The output's rate and channel count.
    pub spec: Spec,
    /// The output's length.
    pub frames: u64,
    /// How many samples lay beyond an integer format's full scale and were saturated.
    pub clipped: u64,
    /// What the user should know.
    pub warnings: Vec<Warning>,
}

impl Summary {
    /// Adds the rack's warnings: those from building it, and those that only the length shows.
    #[doc(hidden)]
    #[must_use]
    pub fn with_rack(mut self, file: &RackFile, from_building: Vec<Warning>) -> Self {
        let late = file.warnings_for_length(self.frames as f64 / f64::from(self.spec.rate));
        let all = from_building
            .into_iter()
            .chain(late.into_iter().map(Warning::Rack));
        self.warnings.splice(..0, all);
        self
    }
}

/// Something that did not stop a render, but may not be what was meant.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// About the rack's text.
    Rack(Diagnostic),
    /// Damage in the input that was worked around.
    Input(String),
    /// The container cannot hold the input's format, which was this, so the output has 24 bits.
    Narrowed(SampleFormat),
    /// An automatic tail was still sounding after this many seconds. A fixed one may be longer.
    TailCut(u64),
    /// Silence cannot be normalised.
    Silent,
    /// The audio is too short or too quiet to have a loudness.
    NoLoudness,
    /// Normalising limited the highest peak by this many decibels.
    HeavyLimiting(f64),
    /// These chunks were left out, since positions in them would now be wrong.
    MetadataDropped(Vec<String>),
    /// Metadata followed the audio in a pipe, and the output has no place for it there.
    MetadataLate,
    /// This many samples were saturated. A lower level, a limiter or a float format avoids it.
    Clipped(u64),
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rack(diagnostic) => diagnostic.fmt(f),
            Self::Input(damage) => f.write_str(damage),
            Self::Narrowed(format) => write!(f, "FLAC cannot hold {format}: the output is s24"),
            Self::TailCut(seconds) => write!(f, "the tail was stopped at {seconds} s"),
            Self::Silent => f.write_str("it is silent, so it was not normalised"),
            Self::NoLoudness => f.write_str(
                "it has no measurable loudness, which takes 0.4 s of sound, so only the true peak was held",
            ),
            Self::HeavyLimiting(db) => write!(f, "reaching that loudness took {db:.0} dB of limiting"),
            Self::MetadataDropped(chunks) => write!(
                f,
                "metadata that may hold positions baton cannot move was dropped: {}",
                chunks.join(", ")
            ),
            Self::MetadataLate => f.write_str(
                "metadata after the audio came too late for this output: name the input instead of piping it",
            ),
            Self::Clipped(count) => write!(f, "{count} samples clipped"),
        }
    }
}

/// News of a render in progress.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// A pass over the audio begins.
    Pass {
        name: &'static str,
        frames: Option<u64>,
    },
    /// That many more frames of it are done.
    Frames(u64),
}
