//! Helpers shared by the whole-system tests.

mod examples;
mod racks;
mod signals;
mod sweeps;

pub use baton_conformance::{Audio, error_db, music, noise, peak};
pub use examples::{check_every_effect, for_every_effect, with_clip};
pub use racks::{STEREO, bench_rack, build, build_with, options, run, run_in_pieces, run_text};
pub use signals::{gain_at, impulse, rms_db, sine, true_peak};
pub use sweeps::Sweep;

/// Runs the examples of the manual as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
#[doc = include_str!("../../docs/rendering.md")]
#[doc = include_str!("../../README.md")]
struct Manual;
