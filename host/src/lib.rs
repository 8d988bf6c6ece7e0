//! All of baton for a program that hosts racks, and the `baton` command itself.
//!
//! Each module is a crate of its own, which a program can take instead to build less.

mod cli;
mod hosting;
pub mod language;
#[doc(hidden)]
pub mod probe;
mod reference;
pub mod render;
mod spectrogram;
mod stress;
mod terminal;
#[cfg(feature = "live")]
mod view;

pub use baton_control as control;
pub use baton_files as files;
pub use cli::run;
