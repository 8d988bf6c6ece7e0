//! The rack language, audio files, the renderer and the live host of baton.

#[doc(hidden)]
pub mod cli;
