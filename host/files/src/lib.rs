//! Audio files and streams, read and written in constant memory.
//!
//! ```
//! use baton_files::{Container, Reader, SampleFormat, Spec, Writer, WriterSettings};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("out.flac");
//! let settings = WriterSettings::new(Container::Flac, Spec::new(48_000, 2)?, SampleFormat::S16);
//! let mut writer = Writer::create(&path, settings)?;
//! writer.write_interleaved(&[0.5, -0.5, 0.25, -0.25])?;
//! writer.finish()?;
//!
//! let channels = Reader::open(&path)?.read_to_end(48_000)?;
//! assert_eq!(channels, [[0.5, 0.25], [-0.5, -0.25]]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Every decoder delivers interleaved little-endian PCM in one of the `SampleFormat`s, and every
// encoder takes the same. A plain copy therefore never passes through a float.

mod container;
mod decode;
#[doc(hidden)]
pub mod destination;
mod encode;
mod error;
mod ffmpeg;
mod flac_format;
mod foreign;
#[cfg(fuzzing)]
pub mod fuzzing;
#[doc(hidden)]
pub mod identity;
mod input;
mod interrupt;
mod loader;
#[doc(hidden)]
pub mod metadata;
mod noise_shaping;
mod quantizer;
mod reader;
mod replay;
mod resampler;
#[doc(hidden)]
pub mod samples;
mod settings;
mod signals;
mod simd;
mod spec;
#[doc(hidden)]
pub mod stdout;
mod stream;
#[doc(hidden)]
pub mod track;
mod writer;

#[doc(hidden)]
pub use anyhow;
pub use container::Container;
#[doc(hidden)]
pub use decode::EXTENSIONS;
pub use error::Error;
#[doc(hidden)]
pub use interrupt::on_interrupt;
#[doc(hidden)]
pub use loader::Decoders;
pub use reader::Reader;
#[doc(inline)]
pub use samples::SampleFormat;
pub use settings::WriterSettings;
pub use signals::Signal;
pub use spec::Spec;
#[doc(hidden)]
pub use spec::rescale;
#[doc(hidden)]
pub use stream::Decoder;
pub use stream::{Findings, StreamInfo};
pub use writer::{Writer, Written};
