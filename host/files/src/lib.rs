//! Audio files and streams, read and written in constant memory.
//!
//! Every decoder delivers interleaved little-endian PCM in one of the [`SampleFormat`]s, and every
//! encoder takes the same. A plain copy therefore never passes through a float.

#![allow(missing_docs)]

mod decode;
pub mod destination;
mod encode;
#[cfg(fuzzing)]
pub mod fuzzing;
mod input;
pub mod metadata;
mod quantizer;
mod reader;
mod resampler;
pub mod samples;
mod signals;
mod spec;
mod writer;

pub use reader::{Description, Ending, Reader};
pub use samples::SampleFormat;
pub use signals::Signal;
pub use spec::Spec;
pub use writer::Container;
pub use writer::{Writer, WriterSettings};
