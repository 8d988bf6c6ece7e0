//! How a rack is built.

use crate::dsp::simd::SimdLevel;

/// Choices about how a rack is built. None changes what it sounds like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Whether adjacent filters share one vectorised coroutine. On by default.
    pub fuse: bool,
    /// Which instructions the kernels use. By default, the best that the CPU has.
    pub simd: SimdLevel,
    /// Whether every delay reserves room to be lengthened while it runs. A labelled one always does.
    pub live: bool,
    /// Whether a stage may work in bursts, since no block has a deadline. It makes `convolve`
    /// faster, if blocks are full.
    pub offline: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            fuse: true,
            simd: SimdLevel::best(),
            live: false,
            offline: false,
        }
    }
}
