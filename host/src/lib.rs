//! The rack language, audio files, the renderer and the live host of baton.

mod audio;
#[doc(hidden)]
pub mod cli;
pub mod language;
mod plot;
pub mod render;
#[allow(dead_code, unused_imports)]
mod reload;
