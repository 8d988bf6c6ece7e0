//! The way into a running rack: values, meters, and reloads that keep the rack's state.
//!
//! A [`Controller`] lives on any thread but the audio thread. It makes a [`Processor`], which lives
//! in the callback of any device or plug-in host.
//!
//! ```
//! use baton_control::Controller;
//! use baton_engine::Format;
//! use baton_language::RackFile;
//!
//! let mut controller = Controller::new(RackFile::parse("level: gain 0dB")?, &Default::default());
//! let mut processor = controller.start(Format::new(48_000, 1), 1)?;
//!
//! controller.set("level", "db", -20.0)?;
//! controller.reload(RackFile::parse("level: gain 0dB; polarity")?)?;
//!
//! // In the callback.
//! let mut output = [0.0; 9600];
//! processor.process_interleaved(&[1.0; 9600], &mut output);
//! assert!((output[9599] + 0.1).abs() < 1e-6);
//!
//! // Now and then, off the audio thread.
//! assert!(controller.poll().is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod console;
mod controller;
mod error;
mod guard;
mod knobs;
mod lane;
mod levels;
mod preset;
mod processor;
mod queues;
mod ramp;
mod reload;
#[cfg(test)]
mod test_signals;

#[doc(hidden)]
pub use console::Console;
pub use controller::Controller;
pub use error::Error;
pub use levels::Peaks;
#[doc(hidden)]
pub use levels::Selector;
pub use processor::Processor;
