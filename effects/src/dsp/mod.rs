//! The shared parts that effects are built from.

pub(crate) mod aligned;
pub(crate) mod delay_line;
pub(crate) mod fast_math;
pub(crate) mod fir;
pub(crate) mod simd;
pub(crate) mod units;
