//! The rack language: text to a [`Description`](baton_effects::Description), with errors that
//! point at the text.
//!
//! ```
//! use baton_effects::Options;
//! use baton_engine::Format;
//! use baton_language::RackFile;
//!
//! let file = RackFile::parse("repeat 2 { gain -10dB }")?;
//! let mut built = file.build(Format::new(48_000, 1), &Options::default())?;
//!
//! let mut output = [0.0];
//! built.rack.process_interleaved(&[1.0], &mut output);
//! assert!((output[0] - 0.1).abs() < 1e-6);
//! # Ok::<(), baton_language::Diagnostic>(())
//! ```

mod automation;
mod coefficients;
mod cursor;
mod curve;
mod declaration;
mod diagnostic;
mod encoding;
mod eq;
mod expansion;
mod fade;
mod figure;
mod files;
mod foreign;
mod keys;
mod knob;
mod labels;
mod loader;
mod midi;
mod midi_call;
mod nam;
mod note;
mod overrides;
mod parser;
mod plugins;
mod printable;
mod quantity;
mod rack_file;
mod rack_parser;
mod revision;
mod rewrite;
mod scope;
#[doc(hidden)]
pub mod signature;
mod source;
mod statement;
mod supply;
mod time;
#[doc(hidden)]
pub mod units;

pub use diagnostic::Diagnostic;
#[doc(hidden)]
pub use encoding::decode as decode_text;
#[doc(hidden)]
pub use files::locate;
pub use knob::Knob;
pub use loader::{LoadError, Loader};
pub use midi::{MidiMapping, MidiTarget};
#[doc(hidden)]
pub use printable::printable;
pub use rack_file::{Built, RackFile};
#[doc(hidden)]
pub use rack_parser::Part;
pub use rack_parser::RackParser;
#[doc(hidden)]
pub use rewrite::Rewritten;
pub use source::Place;
#[doc(hidden)]
pub use supply::Supply;
pub use time::Time;
