//! Reverberation.

pub(crate) mod convolve;
pub(crate) mod reverb;
