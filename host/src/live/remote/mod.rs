//! The ways in which a running rack is changed from outside.

mod midi;
mod osc;
mod watch;

pub(super) use midi::Midi;
pub(super) use osc::{OscRequest, listen};
pub(super) use watch::{Touch, Watch};
