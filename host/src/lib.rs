//! The rack language, audio files, the renderer and the live host of baton.

mod audio;
#[doc(hidden)]
pub mod cli;
pub mod language;
mod plot;
#[doc(hidden)]
pub mod probe;
#[allow(dead_code, unused_imports)]
mod reload;
pub mod render;
mod stress;

#[cfg(fuzzing)]
pub use audio::fuzzing::fuzz_audio_file;
