//! Distortion.

pub(crate) mod amp;
pub(crate) mod bitcrush;
pub(crate) mod clip;
pub(crate) mod saturate;
mod shaper;
