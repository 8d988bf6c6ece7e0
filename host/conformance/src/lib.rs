//! The checks that every built-in effect passes, for an effect of your own.
//!
//! Put this in a test of your crate:
//!
//! ```
//! use baton_conformance::{CountingAllocator, Suite};
//! # use baton_effects::{Category, EffectSpec};
//! # use baton_engine::{Block, Effect, Error, Stage};
//! # struct Invert;
//! # impl Effect for Invert {
//! #     fn process(&mut self, block: &mut Block) -> Result<(), Error> {
//! #         block.channels_mut().flatten().for_each(|sample| *sample = -*sample);
//! #         Ok(())
//! #     }
//! # }
//! # static INVERT: EffectSpec =
//! #     EffectSpec::new("invert", Category::Routing, "Inverts", |_| Ok(Stage::effect(Invert)));
//!
//! #[global_allocator]
//! static ALLOCATOR: CountingAllocator = CountingAllocator;
//!
//! # fn main() -> Result<(), baton_conformance::Failure> {
//! Suite::new(&INVERT)?.check_all()?;
//! # Ok(())
//! # }
//! ```
//!
//! Only optimised code fits [`Check::Stack`]'s 4,096 bytes, so run it with `cargo test --release`.
//!
//! # What is run
//! The cases come from the effect's [example](baton_effects::EffectSpec::example), in which a file
//! is named `room.wav`, and from any that [`Suite::with_example`] adds.
//!
//! | cases | are | get |
//! |---|---|---|
//! | modes | each example; the first with each choice, with a side chain, and with a file | every [`Check`] |
//! | extremes | the first example with each number at each end of its range, with each value of a small count, with all of them at random ends, and with files of 1 to over 2^19 frames | [`Finite`](Check::Finite), [`Allocation`](Check::Allocation) and [`Stack`](Check::Stack) |
//!
//! They run from 8 to 768 kHz and on 1 to 64 channels. Times are built at up to 2 s. An effect may
//! refuse any case that was derived for it, and any channel count but two, but not a rate.

mod allocator;
mod amp_models;
mod case;
mod failure;
mod noise;
mod real_time;
mod signal;
mod sound;
mod stack;
mod suite;

pub use allocator::CountingAllocator;
pub use failure::{Check, Failure};
pub use suite::Suite;
// What baton's own crates measure with.
#[doc(hidden)]
pub use {
    allocator::count_allocations,
    amp_models::AmpModel,
    noise::Noise,
    real_time::Workout,
    signal::{Audio, error_db, music, noise, peak, run_in_pieces},
    stack::ProbedStack,
};
