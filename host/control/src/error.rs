//! What a controller refuses.

use std::fmt;

use baton_language::{Diagnostic, Place};

/// Why a [`Controller`](crate::Controller) did not do as it was asked.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Error {
    /// The rack cannot be built.
    Rack(Diagnostic),
    /// The rack gives more channels than the processor has outputs.
    #[non_exhaustive]
    TooManyChannels {
        /// The rack's output channels.
        channels: usize,
        /// The processor's.
        outputs: usize,
    },
    /// The rack gives more channels than the guard takes.
    #[non_exhaustive]
    WiderThanGuard {
        /// The rack's output channels.
        channels: usize,
        /// The guard's input channels.
        guarded: usize,
    },
    /// The rack's channels are for other speakers than the outputs were routed to.
    #[doc(hidden)]
    OtherSpeakers,
    /// Too much is waiting for the processor. Try again once it has caught up.
    Busy,
    /// The rack has no values to set until it has been started.
    NotStarted,
    /// No stage has this label.
    NoSuchLabel(String),
    /// No knob has this name.
    NoSuchKnob(String),
    /// The knob sets something that cannot change while the rack runs.
    #[non_exhaustive]
    FixedKnob {
        /// The knob.
        name: String,
        /// Where it does so.
        place: Place,
    },
    /// The value is out of the knob's range. Unless it is NaN, the knob has gone to the nearer end.
    #[non_exhaustive]
    KnobOutOfRange {
        /// The knob.
        name: String,
        /// The value that was asked for.
        value: f64,
        /// The least value.
        min: f64,
        /// The greatest value.
        max: f64,
    },
    /// No stage has this index.
    NoSuchStage(usize),
    /// The stage has no live parameter of this name.
    #[non_exhaustive]
    NoSuchParam {
        /// The stage's label, or else its name.
        stage: String,
        /// The name that was asked for.
        name: String,
        /// The names that it has.
        known: Vec<&'static str>,
    },
    /// The value is out of range. Unless it is NaN, the parameter has gone to the nearer end.
    #[non_exhaustive]
    OutOfRange {
        /// The stage's label, or else its name.
        stage: String,
        /// The parameter.
        name: &'static str,
        /// The value that was asked for.
        value: f64,
        /// The least value.
        min: f64,
        /// The greatest value.
        max: f64,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rack(diagnostic) => diagnostic.fmt(f),
            Self::TooManyChannels { channels, outputs } => write!(
                f,
                "the rack gives {channels} channels, and the output was opened with {outputs}; \
                 start again to use more"
            ),
            Self::WiderThanGuard { channels, guarded } => write!(
                f,
                "the rack gives {channels} channels, and the guard was built for {guarded}; \
                 start again to use more"
            ),
            Self::OtherSpeakers => f.write_str(
                "the rack's channels are for other speakers than the output was opened with; \
                 start again to move them",
            ),
            Self::Busy => f.write_str("earlier changes have yet to be played; try again later"),
            Self::NotStarted => f.write_str("the rack has not started; try again once it has"),
            Self::NoSuchLabel(label) => write!(f, "no stage is labelled `{label}`"),
            Self::NoSuchKnob(name) => write!(f, "no knob is named `{name}`"),
            Self::FixedKnob { name, place } => write!(
                f,
                "`{name}` sets a value at {place} that is fixed while the rack runs; edit the rack to change it"
            ),
            Self::KnobOutOfRange {
                name,
                value,
                min,
                max,
            } => {
                write!(f, "`{name}` goes from {min} to {max}, not to {value}")
            }
            Self::NoSuchStage(stage) => write!(f, "no stage has the index {stage}"),
            Self::NoSuchParam { stage, name, known } => {
                write!(f, "`{stage}` has no live `{name}`; it has ")?;
                known.iter().try_for_each(|name| write!(f, "{name}, "))?;
                f.write_str("bypass")
            }
            Self::OutOfRange {
                stage,
                name,
                value,
                min,
                max,
            } => {
                write!(
                    f,
                    "`{stage}/{name}` goes from {min} to {max}, not to {value}"
                )
            }
        }
    }
}

impl std::error::Error for Error {}
