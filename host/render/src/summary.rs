//! What a render tells its caller.

use std::fmt;

use baton_engine::GainMeter;
use baton_files::{SampleFormat, Spec};
use baton_language::{Diagnostic, Place, RackFile};

use crate::{Error, Levels, Stop};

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
    /// How much silence was cut.
    pub removed_frames: u64,
    /// What normalising did, if it was asked for.
    pub normalized: Option<Normalized>,
    /// The levels, if [`Options::measure`](crate::Options::measure) was set.
    pub measured: Option<Measured>,
}

/// What normalising did.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Normalized {
    /// The gain, before any limiting.
    pub gain_db: f64,
    /// What the limiter then did, unless gain alone was enough.
    pub limiter: Option<Reduction>,
}

/// By how many decibels a stage turned its audio down, over the frames above −84 dBFS.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Reduction {
    /// On average. It is negative if the gain mostly rose.
    pub mean_db: f64,
    /// At most.
    pub greatest_db: f64,
    /// The most that it turned up, apart from a fixed gain such as a compressor's makeup.
    pub greatest_boost_db: f64,
}

impl Reduction {
    pub(crate) fn of(meter: &GainMeter) -> Self {
        let read = meter.read();
        Self {
            mean_db: read.mean_db,
            greatest_db: read.greatest_db,
            greatest_boost_db: read.greatest_boost_db,
        }
    }
}

/// How hard one of the rack's dynamics stages worked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dynamics {
    /// Its index among the rack's panels, and among its description's items.
    pub index: usize,
    /// What kind of stage it is.
    pub name: String,
    /// Its label.
    pub label: Option<String>,
    /// Where it is written, if the rack came from text.
    pub place: Option<Place>,
    /// All 0 if it was bypassed.
    pub reduction: Reduction,
}

/// A render's levels, before and after.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measured {
    /// The input's rate and channel count.
    pub input_spec: Spec,
    /// The length of its excerpt.
    pub input_frames: u64,
    /// The levels of that excerpt, before any other edit.
    pub input: Levels,
    /// The output's levels. A lossy codec is heard only if the output was brought to a loudness.
    pub output: Levels,
    /// Every dynamics stage, at any depth, in order.
    pub dynamics: Vec<Dynamics>,
}

impl Summary {
    /// Adds its stages' places, and the rack's warnings: those from building it, and those that
    /// only the length shows.
    #[doc(hidden)]
    #[must_use]
    pub fn with_rack(mut self, file: &RackFile, from_building: Vec<Warning>) -> Self {
        let frames = self.frames + self.removed_frames;
        let late = file.warnings_for_length(frames as f64 / f64::from(self.spec.rate));
        let all = from_building
            .into_iter()
            .chain(late.into_iter().map(Warning::Rack));
        self.warnings.splice(..0, all);
        for stage in self.measured.iter_mut().flat_map(|all| &mut all.dynamics) {
            stage.place = file.place(stage.index);
        }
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
    /// The output has less than half of the input's loudness range.
    #[non_exhaustive]
    RangeLost {
        /// The input's.
        before_lu: f64,
        /// The output's.
        after_lu: f64,
    },
    /// A lossy codec kept the output from the loudness or the ceiling that was asked for.
    #[non_exhaustive]
    CodecLevels {
        /// The loudness once it is decoded.
        lufs: f64,
        /// The true peak once it is decoded.
        true_peak_db: f64,
    },
    /// The fades overlap, or run past an end.
    FadesTooLong,
    /// The input's pace or direction was changed, and that of the files that the rack adds was not.
    OutOfStep,
    /// The rack makes this many channels of those that were asked for.
    Channels(usize),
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
            Self::RangeLost { before_lu, after_lu } => write!(
                f,
                "the loudness range fell from {before_lu:.1} to {after_lu:.1} LU"
            ),
            Self::CodecLevels { lufs, true_peak_db } => write!(
                f,
                "the codec leaves it at {lufs:.1} LUFS, with a true peak of {true_peak_db:.1} dBTP"
            ),
            Self::FadesTooLong => f.write_str("it is shorter than its fades, so it never reaches its full level"),
            Self::OutOfStep => f.write_str("files that the rack adds keep their own pace and direction"),
            Self::Channels(count) => write!(f, "the rack changes the channel count to {count}"),
        }
    }
}

/// Hears how a render is getting on.
pub(crate) type Watcher<'a> = &'a (dyn Fn(Progress) + Sync);

/// What a pass calls after each piece, with its frames.
pub(crate) fn advancing(progress: Watcher, stop: Stop) -> impl Fn(u64) -> Result<(), Error> {
    move |frames| {
        progress(Progress::Frames(frames));
        stop.check()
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
