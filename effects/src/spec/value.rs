//! What a rack gives a parameter.

use std::sync::Arc;

use baton_engine::Automation;

use super::clip::Clip;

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
    /// A number that follows the clock.
    Automated(Automation),
    /// Numbers in the parameter's unit.
    List(Arc<[f64]>),
    /// One of the parameter's words.
    Choice(&'static str),
    /// Audio.
    Audio(Arc<Clip>),
    /// The label of an earlier stage.
    Label(Arc<str>),
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}
