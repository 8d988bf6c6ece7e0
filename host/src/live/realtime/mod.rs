//! All that runs in a device's callback. It knows of no device, and never allocates, frees, locks
//! or makes a system call.

mod callback;
mod ending;
mod file_feed;
mod gauges;
mod ramp;
pub(super) mod samples;
mod splice;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod vigil;

pub(super) use callback::{BLOCK, Callback, Command, Feed, Notice, Remote, Setup};
pub(super) use file_feed::{FileFeed, FileTap};
pub(super) use gauges::{Gauges, Peaks};
pub(super) use splice::Splice;
