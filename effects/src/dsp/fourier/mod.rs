//! Fourier transforms that can stop after any butterfly.
//!
//! `realfft` needs up to 2.8 KB of stack and cannot be paused, so the audio thread uses these.

pub(crate) mod pair;
pub(crate) mod real;
pub(crate) mod transform;
