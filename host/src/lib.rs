//! The rack language, audio files, the renderer and the live host of baton.

mod audio;
#[doc(hidden)]
pub mod cli;
#[allow(dead_code)]
pub mod language;
pub mod render;
