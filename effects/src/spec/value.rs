//! What a rack gives a parameter.

use std::sync::Arc;

use baton_engine::Automation;

use super::clip::Clip;
use super::recording::Recording;
use crate::dsp::neural::model::Model;

/// A parameter's value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// None was given.
    Absent,
    /// A number in the parameter's unit.
    Number(f64),
    /// A time, as a count of samples at the stage's rate.
    Samples(f64),
    /// A number that follows the clock, or the audio's level.
    Automated(Automation),
    /// Numbers in the parameter's unit.
    List(Arc<[f64]>),
    /// One of the parameter's words.
    Choice(&'static str),
    /// Audio.
    Audio(Arc<Clip>),
    /// The label of an earlier stage.
    Label(Arc<str>),
    /// Audio that is still in its file.
    #[doc(hidden)]
    Recording(Arc<Recording>),
    /// An amp model.
    #[doc(hidden)]
    Model(Arc<Model>),
}

impl Value {
    /// The label of the tap that it listens to.
    #[doc(hidden)]
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Label(label) => Some(label),
            Self::Automated(Automation::Envelope(envelope)) => envelope.key.as_deref(),
            _ => None,
        }
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}
