//! The rack language: text to a [`Description`](baton_effects::Description), with errors that
//! point at the text.
//!
//! ```
//! use baton_effects::Options;
//! use baton_engine::Format;
//! use baton_host::language::RackFile;
//!
//! let file = RackFile::parse("repeat 2 { gain -10dB }")?;
//! let mut built = file.build(Format::new(48_000, 1), &Options::default())?;
//!
//! let mut output = [0.0];
//! built.rack.process_interleaved(&[1.0], &mut output);
//! assert!((output[0] - 0.1).abs() < 1e-6);
//! # Ok::<(), baton_host::language::Diagnostic>(())
//! ```

mod automation;
mod cursor;
mod diagnostic;
mod encoding;
mod eq;
mod expansion;
mod fade;
mod files;
mod forecast;
mod midi;
mod parser;
pub(crate) mod quantity;
mod rack_file;
pub(crate) mod reference;
pub(crate) mod signature;
mod source;
mod statement;

pub use diagnostic::Diagnostic;
pub use midi::{MidiMapping, MidiTarget};
pub use rack_file::{Built, RackFile};
pub use source::Place;
