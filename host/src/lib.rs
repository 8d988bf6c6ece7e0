//! The rack language, audio files, the renderer and the live host of baton.

#[allow(dead_code, unused_imports, unreachable_pub)]
mod audio;
#[doc(hidden)]
pub mod cli;
#[allow(dead_code)]
pub mod language;
