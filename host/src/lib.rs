//! The rack language, audio files, the renderer and the live host of baton.

#[doc(hidden)]
pub mod cli;
pub mod language;
#[cfg(feature = "live")]
mod live;
mod plot;
#[doc(hidden)]
pub mod probe;
mod reference;
pub mod render;
mod stress;

pub use baton_control as control;
pub use baton_files as files;
