//! The bend in a static curve. Levels are in octaves, that is, log2 of the amplitude.

use fearless_simd::prelude::*;

/// A threshold that a parabola rounds off.
#[derive(Clone, Copy, Default)]
pub(super) struct Knee {
    pub(super) threshold: f32,
    width: f32,
    /// The parabola's factor.
    bend: f32,
}

impl Knee {
    pub(super) fn set_width(&mut self, octaves: f32) {
        (self.width, self.bend) = (octaves, 0.5 / octaves.max(1e-9));
    }

    /// How far each level is over the threshold.
    #[inline(always)]
    pub(super) fn above<S: Simd>(&self, level: S::f32s) -> S::f32s {
        self.rounded::<S>(level - (self.threshold - 0.5 * self.width))
    }

    /// How far each level is under the threshold.
    #[inline(always)]
    pub(super) fn below<S: Simd>(&self, level: S::f32s) -> S::f32s {
        self.rounded::<S>(-level + (self.threshold + 0.5 * self.width))
    }

    #[inline(always)]
    fn rounded<S: Simd>(&self, into_knee: S::f32s) -> S::f32s {
        let into_knee = into_knee.max(0.0);
        let within = into_knee.min(self.width);
        (within * self.bend).mul_add(within, into_knee - within)
    }
}
