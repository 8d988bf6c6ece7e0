//! Other people's plug-ins as stages: CLAP, and on Linux LV2.
//!
//! This crate serves the `baton` command and the Python package, and has no stable API.
//!
//! A plug-in is found by its id in the standard folders, and its library then stays loaded. All but
//! its audio is done on one thread, which is its main thread.
#![doc(hidden)]

mod clap;
mod effect;
mod finder;
#[cfg(target_os = "linux")]
mod lv2;
mod main_thread;
mod plugin;
mod stage;

pub use clap::probe;
pub use finder::Finder;
pub use plugin::{Listed, Listing};
