//! Helpers shared by the whole-system tests.

mod examples;
mod racks;
mod signals;

pub use examples::{catalog_examples, with_clip};
pub use racks::{STEREO, bench_rack, build, build_with, options, run, run_in_pieces, run_text};
pub use signals::{Audio, error_db, gain_at, impulse, music, noise, peak, rms_db, sine};

/// Runs the examples of the manual as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
#[doc = include_str!("../../docs/rendering.md")]
#[doc = include_str!("../../README.md")]
struct Manual;
