//! The ways in which a running rack is changed from outside.

mod osc;
mod tempo;
mod watch;

pub(crate) use osc::{Argument, Osc, OscRequest};
pub(crate) use tempo::Taps;
pub(crate) use watch::{Reading, Stamps, Watch, stamps};
