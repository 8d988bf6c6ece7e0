//! The shared parts that effects are built from.

pub(crate) mod aligned;
pub(crate) mod angle;
pub(crate) mod cascade;
pub(crate) mod convolver;
pub(crate) mod delay_line;
pub(crate) mod fast_math;
pub(crate) mod fir;
pub(crate) mod formants;
pub(crate) mod fourier;
pub(crate) mod lfo;
pub(crate) mod matched;
pub(crate) mod oversampler;
pub(crate) mod pairs;
pub(crate) mod recurrence;
pub(crate) mod resampler;
pub(crate) mod resources;
pub(crate) mod schedule;
pub(crate) mod section;
pub(crate) mod simd;
pub(crate) mod state_variable;
pub(crate) mod stft;
pub(crate) mod stretch;
pub(crate) mod track;
pub(crate) mod true_peak;
pub(crate) mod units;
