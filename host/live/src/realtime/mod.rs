//! The parts that both of the devices' callbacks are made of. None allocates, frees, locks or makes
//! a system call.

mod fader;
mod file_feed;
mod gauges;
mod splice;

pub(crate) use fader::Fader;
pub(crate) use file_feed::{FileFeed, FileTap};
pub use gauges::Gauges;
pub(crate) use splice::Splice;

/// The most frames that the rack takes at once. A longer callback is cut up.
pub(crate) const BLOCK: usize = 256;
