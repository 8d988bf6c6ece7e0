//! The shared parts that effects are built from.

pub(crate) mod aligned;
pub(crate) mod biquad;
pub(crate) mod cascade;
pub(crate) mod convolver;
pub(crate) mod delay_line;
pub(crate) mod fast_math;
pub(crate) mod fir;
pub(crate) mod lfo;
pub(crate) mod oversampler;
pub(crate) mod pairs;
pub(crate) mod resampler;
pub(crate) mod resources;
pub(crate) mod section;
pub(crate) mod simd;
pub(crate) mod state_variable;
pub(crate) mod true_peak;
pub(crate) mod tuning;
pub(crate) mod units;
