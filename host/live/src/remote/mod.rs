//! The ways in which a running rack is changed from outside.

mod osc;
mod tempo;

pub(crate) use osc::{Argument, Osc, OscRequest};
pub(crate) use tempo::Taps;
