//! Finds the peaks that lie between samples.

use std::sync::LazyLock;

use super::detector::raise;
use crate::dsp::fir::{correlate, windowed_sinc};
use crate::dsp::simd::Kernels;

/// The samples that each point is interpolated from.
pub(super) const TAPS: usize = 32;
pub(super) const LATENCY: usize = TAPS / 2;
/// What peaks are aimed at, against the ceiling: 0.1 dB for what falls between the points.
pub(super) const MARGIN: f32 = 0.988_553;
/// Points in each frame. Eight miss a peak at 20 kHz by at most 0.14 dB, where four miss 0.56 dB.
const PHASES: usize = 8;

type Phases = [[f32; TAPS]; PHASES - 1];

/// The interpolator's phases, which all limiters share.
#[derive(Clone, Copy)]
pub(super) struct TruePeak(&'static Phases);

impl TruePeak {
    pub(super) fn new() -> Self {
        static TABLE: LazyLock<Phases> = LazyLock::new(|| {
            std::array::from_fn(|phase| {
                let point = (TAPS / 2 - 1) as f64 + (phase + 1) as f64 / PHASES as f64;
                std::array::from_fn(|tap| {
                    windowed_sinc(tap as f64 - point, (TAPS / 2) as f64, 8.0) as f32
                })
            })
        });
        Self(&TABLE)
    }

    /// Raises `levels[n]` to the peak between `past[n + TAPS / 2]` and the sample before it.
    pub(super) fn raise(
        self,
        kernels: Kernels,
        past: &[f32],
        levels: &mut [f32],
        points: &mut [f32],
    ) {
        for taps in self.0 {
            correlate(kernels, taps, past, points);
            raise(kernels, levels, points);
        }
    }
}
