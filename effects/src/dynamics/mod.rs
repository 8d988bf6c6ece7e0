//! Compressors and their kin.

pub(crate) mod limiter;
mod lookahead;
mod true_peak;
