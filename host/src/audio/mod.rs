//! Audio files and streams, read and written in constant memory.
//!
//! Every decoder delivers interleaved little-endian PCM in one of the [`SampleFormat`]s, and every
//! encoder takes the same. A plain copy therefore never passes through a float.

mod decode;
pub(crate) mod destination;
mod encode;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod input;
pub(crate) mod metadata;
mod quantizer;
mod reader;
mod resampler;
pub(crate) mod samples;
mod signals;
mod spec;
mod writer;

pub use baton_language::Time;
pub(crate) use reader::{Description, Ending, Reader};
pub use samples::SampleFormat;
pub(crate) use signals::Signal;
pub(crate) use spec::Spec;
pub use writer::Container;
pub(crate) use writer::{Writer, WriterSettings};
