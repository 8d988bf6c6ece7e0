//! Chains of audio stages that run as stackless coroutines, in constant stack.
//!
//! # The real-time contract
//! - Building and dropping a [`Rack`] allocate and free: do both off the audio thread.
//! - [`Rack::process`] and every method marked *audio thread* never allocate, free, lock or wait.
//!   The one exception is a stage that panics, since unwinding allocates.
//! - Denormals are flushed while a rack runs. The caller's floating-point mode is then restored.
//!
//! # The hand-off
//! A stage is an `async` state machine. When it has processed the [`Block`] it moves the block to
//! a successor that it names, and suspends. Stable Rust has no guaranteed tail call, so a small
//! trampoline polls the named stage: there is no waker, no queue and no recursion, and the stack
//! is as deep for 100,000 stages as for one.
//!
//! A stage that panics, returns an error or emits NaN or infinity falls silent. The rest of the
//! rack plays on, and [`Rack::take_fault`] names the stage.
//!
//! # Writing a stage
//! Most stages implement [`Effect`] and never see a future:
//!
//! ```
//! use baton_engine::{Block, Effect, Error, Format, Rack, Stage};
//!
//! struct Rectify;
//!
//! impl Effect for Rectify {
//!     fn process(&mut self, block: &mut Block) -> Result<(), Error> {
//!         block.channels_mut().flatten().for_each(|sample| *sample = sample.abs());
//!         Ok(())
//!     }
//! }
//!
//! let mut builder = Rack::builder(Format::new(48_000, 1));
//! builder.push(Stage::effect(Rectify));
//! let mut output = [0.0; 2];
//! builder.build().process_interleaved(&[-0.5, 0.25], &mut output);
//! assert_eq!(output, [0.5, 0.25]);
//! ```
//!
//! [`Stage::coroutine`] takes an `async` block instead, and [`Source`] is a generator.

mod automation;
mod blend;
mod block;
mod builder;
mod control;
mod coroutine;
mod course;
mod cubic;
mod effect;
mod envelope;
mod fault;
mod finite;
mod fixed_delay;
mod float_mode;
mod format;
mod gain_meter;
mod glide;
mod handle;
mod inbox;
mod node;
mod panel;
mod pipeline;
mod rack;
mod song;
mod source;
mod speakers;
mod stage;
mod trampoline;
mod transfer;

pub use automation::{Automation, Waveform};
pub use block::Block;
pub use builder::RackBuilder;
pub use control::Controls;
pub use course::Course;
#[doc(hidden)]
pub use cubic::Cubic;
pub use effect::{Effect, State};
pub use envelope::Envelope;
#[doc(hidden)]
pub use envelope::{SideChain, SideChains};
pub use fault::{Cause, Error, Fault};
pub use fixed_delay::FixedDelay;
pub use format::{Branch, Format, Tail};
#[doc(hidden)]
pub use gain_meter::{GainMeter, GainReduction};
pub use handle::{Handle, HandleError};
pub use panel::{Panel, Param};
pub use pipeline::Cost;
pub use rack::Rack;
#[doc(hidden)]
pub use song::Song;
pub use source::{Outlet, Source};
pub use speakers::Speakers;
pub use stage::Stage;
pub use transfer::Port;
