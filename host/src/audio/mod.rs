//! Audio files and streams, read and written in constant memory.
//!
//! Every decoder delivers interleaved little-endian PCM in one of the [`SampleFormat`]s, and every
//! encoder takes the same. A plain copy therefore never passes through a float.

mod decode;
pub(crate) mod destination;
mod encode;
mod input;
pub(crate) mod metadata;
mod quantizer;
mod reader;
mod resampler;
mod samples;
mod spec;
mod writer;

pub(crate) use reader::{Ending, Reader};
pub use samples::SampleFormat;
pub(crate) use spec::Spec;
pub(crate) use writer::{Container, Writer, WriterSettings};
