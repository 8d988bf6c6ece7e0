//! A second-order section in direct form, which is the fastest for one that stands still.

use std::f64::consts::TAU;

use realfft::num_complex::Complex64;

/// What a section remembers from one frame to the next.
pub(crate) type Memory = [f64; 2];

/// (b0 + b1 z⁻¹ + b2 z⁻²) / (1 + a1 z⁻¹ + a2 z⁻²)
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Biquad {
    pub(crate) b0: f64,
    pub(crate) b1: f64,
    pub(crate) b2: f64,
    pub(crate) a1: f64,
    pub(crate) a2: f64,
}

impl Biquad {
    pub(crate) const fn flat(gain: f64) -> Self {
        Self {
            b0: gain,
            b1: 0.0,
            b2: 0.0,
            a1: 0.0,
            a2: 0.0,
        }
    }

    pub(crate) fn normalised([b0, b1, b2]: [f64; 3], [a0, a1, a2]: [f64; 3]) -> Self {
        let scale = a0.recip();
        Self {
            b0: b0 * scale,
            b1: b1 * scale,
            b2: b2 * scale,
            a1: a1 * scale,
            a2: a2 * scale,
        }
    }

    /// The section mixed with its input.
    pub(crate) fn mixed(self, wet: f64) -> Self {
        let mix = |dry: f64, b: f64| dry + wet * (b - dry);
        Self {
            b0: mix(1.0, self.b0),
            b1: mix(self.a1, self.b1),
            b2: mix(self.a2, self.b2),
            ..self
        }
    }

    pub(crate) fn gain_db(&self, freq_hz: f64, rate: f64) -> f64 {
        let z = Complex64::cis(-TAU * freq_hz / rate);
        20.0 * (((self.b2 * z + self.b1) * z + self.b0) / ((self.a2 * z + self.a1) * z + 1.0))
            .norm()
            .log10()
    }

    /// One sample, in transposed direct form II.
    #[inline(always)]
    pub(crate) fn tick(&self, state: &mut Memory, input: f64) -> f64 {
        let output = self.b0 * input + state[0];
        *state = [
            self.b1 * input + state[1] - self.a1 * output,
            self.b2 * input - self.a2 * output,
        ];
        output
    }
}
