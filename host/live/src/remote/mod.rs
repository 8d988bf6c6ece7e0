//! The ways in which a running rack is changed from outside.

mod midi;
mod osc;
mod watch;

pub(crate) use midi::Midi;
pub(crate) use osc::{OscRequest, listen};
pub(crate) use watch::{Reading, Watch};
