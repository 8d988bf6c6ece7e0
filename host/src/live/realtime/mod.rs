//! All that runs in a device's callback. It knows of no device, and never allocates, frees, locks
//! or makes a system call.

#[cfg(test)]
mod audit;
mod callback;
mod countdown;
mod file_feed;
mod gauges;
pub(super) mod samples;
mod splice;
#[cfg(test)]
mod tests;

pub(super) use callback::{BLOCK, Callback, Feed, Setup};
pub(super) use file_feed::{FileFeed, FileTap};
pub(super) use gauges::Gauges;
pub(super) use splice::Splice;
