//! Vectorised audio effects for [`baton_engine`], and the catalog that describes them.
//!
//! A [`Description`] lists [`Item`]s, each an effect of the [`catalog`] with its values. Building
//! it checks, sizes and fuses them into a [`Rack`](baton_engine::Rack). Your own stages can go
//! anywhere between:
//!
//! ```
//! use baton_effects::{Description, Item, Options};
//! use baton_engine::{Block, Effect, Error, Format, Port, Rack, Stage};
//!
//! struct Invert;
//!
//! impl Effect for Invert {
//!     fn process(&mut self, block: &mut Block) -> Result<(), Error> {
//!         block.channels_mut().flatten().for_each(|sample| *sample = -*sample);
//!         Ok(())
//!     }
//! }
//!
//! let offset = Stage::coroutine((), |mut port: Port| async move {
//!     let mut block = port.receive().await;
//!     loop {
//!         block.channels_mut().flatten().for_each(|sample| *sample += 1.0);
//!         block = port.pass(block).await;
//!     }
//! });
//!
//! let mut built_in = Description::new();
//! built_in.push(Item::named("gain")?.with("db", -20.0)?);
//!
//! let mut builder = Rack::builder(Format::new(48_000, 1));
//! builder.push(Stage::effect(Invert));
//! built_in.append_to(&mut builder, &Options::default())?;
//! builder.push(offset);
//!
//! let mut output = [0.0];
//! builder.build().process_interleaved(&[1.0], &mut output);
//! assert!((output[0] - 0.9).abs() < 1e-6);
//! # Ok::<(), baton_effects::Problem>(())
//! ```
//!
//! To give an effect of your own a name in rack text, describe it with an [`EffectSpec`] and
//! [`params!`], and add it to a [`Registry`].

mod catalog;
mod dsp;
mod plan;
mod spec;

pub use catalog::{Registry, catalog, find_effect};
#[doc(hidden)]
pub use catalog::{named, side_chain};
#[doc(hidden)]
pub use dsp::fir::windowed_sinc;
#[doc(hidden)]
pub use dsp::neural::model;
#[doc(hidden)]
pub use dsp::resampler::{Resampler, ResamplerStep};
pub use dsp::simd::SimdLevel;
#[doc(hidden)]
pub use dsp::stretch::stretcher::Stretcher;
#[doc(hidden)]
pub use dsp::true_peak::TruePeakMeter;
pub use plan::{Description, Item, Options, Report};
pub use spec::{
    Body, Category, Clip, EffectSpec, Kind, Number, ParamSpec, Problem, Setup, Unit, Value, limits,
};

#[doc(hidden)]
pub use spec::{Playback, Recording};

#[cfg(doctest)]
#[doc = include_str!("../../docs/writing-effects.md")]
struct WritingEffects;
