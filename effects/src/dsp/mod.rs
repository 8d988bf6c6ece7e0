//! The shared parts that effects are built from.

pub(crate) mod simd;
pub(crate) mod units;
