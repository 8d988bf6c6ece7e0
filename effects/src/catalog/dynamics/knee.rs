//! The bend in a static curve. Levels are in octaves, that is, log2 of the amplitude.

use fearless_simd::prelude::*;

use crate::dsp::track::{Along, Track};

/// A threshold that a parabola rounds off.
#[derive(Clone, Copy, Default)]
pub(super) struct Knee<T = Track> {
    pub(super) threshold: T,
    pub(super) width: T,
}

/// What [`along!`](crate::dsp::track::along) asks of a track.
impl Knee {
    #[inline(always)]
    pub(super) fn moves(&self) -> bool {
        self.threshold.moves() | self.width.moves()
    }

    #[inline(always)]
    pub(super) fn along<const MOVES: bool>(&self, position: u64) -> Knee<Along<f32, MOVES>> {
        Knee {
            threshold: self.threshold.along(position),
            width: self.width.along(position),
        }
    }
}

impl<const MOVES: bool> Knee<Along<f32, MOVES>> {
    /// How far each level, from `frame` on, is over the threshold.
    #[inline(always)]
    pub(super) fn above<S: Simd>(&self, simd: S, frame: usize, level: S::f32s) -> S::f32s {
        let width = self.width.vector(simd, frame);
        let start = self.threshold.vector(simd, frame) - width * 0.5;
        rounded(simd, level - start, width)
    }

    /// How far each level, from `frame` on, is under the threshold.
    #[inline(always)]
    pub(super) fn below<S: Simd>(&self, simd: S, frame: usize, level: S::f32s) -> S::f32s {
        let width = self.width.vector(simd, frame);
        let start = self.threshold.vector(simd, frame) + width * 0.5;
        rounded(simd, start - level, width)
    }
}

#[inline(always)]
fn rounded<S: Simd>(simd: S, into_knee: S::f32s, width: S::f32s) -> S::f32s {
    let (into_knee, width) = (into_knee.max(0.0), width.max(0.0));
    let (within, bend) = (
        into_knee.min(width),
        S::f32s::splat(simd, 0.5) / width.max(1e-9),
    );
    (within * bend).mul_add(within, into_knee - within)
}
