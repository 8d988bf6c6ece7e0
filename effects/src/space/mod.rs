//! Reverberation.

pub(crate) mod convolve;
pub(crate) mod convolver;
pub(crate) mod reverb;
