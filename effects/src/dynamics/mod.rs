//! Compressors and their kin.

mod ballistics;
pub(crate) mod compressor;
pub(crate) mod limiter;
mod lookahead;
mod true_peak;
