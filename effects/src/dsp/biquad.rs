//! Second-order sections, by the bilinear transform of analogue prototypes.
//!
//! The eight [`Shape`]s are those of Robert Bristow-Johnson's Audio EQ Cookbook.

use std::f64::consts::{PI, TAU};

use realfft::num_complex::Complex64;

use crate::dsp::units::db_to_gain;

/// (b0 + b1 z⁻¹ + b2 z⁻²) / (1 + a1 z⁻¹ + a2 z⁻²)
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Biquad {
    pub(crate) b0: f64,
    pub(crate) b1: f64,
    pub(crate) b2: f64,
    pub(crate) a1: f64,
    pub(crate) a2: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Peak,
    LowShelf,
    HighShelf,
    LowPass,
    HighPass,
    BandPass,
    Notch,
    AllPass,
}

/// The analogue frequency that lands on `freq_hz`, or `None` from half the rate up.
pub(crate) fn prewarp(freq_hz: f64, rate: f64) -> Option<f64> {
    (freq_hz < rate / 2.0).then(|| (PI * freq_hz / rate).tan())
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

    /// From polynomials in s, constant term first, whose unit frequency is `freq_hz`. From half the
    /// rate up, everything that can be heard is below it, so the limit is the gain at DC.
    pub(crate) fn second_order(zeros: [f64; 3], poles: [f64; 3], freq_hz: f64, rate: f64) -> Self {
        let Some(k) = prewarp(freq_hz, rate) else {
            return Self::flat(zeros[0] / poles[0]);
        };
        let map = |[c0, c1, c2]: [f64; 3]| {
            [
                c0 * k * k + c1 * k + c2,
                2.0 * (c0 * k * k - c2),
                c0 * k * k - c1 * k + c2,
            ]
        };
        Self::normalised(map(zeros), map(poles))
    }

    /// As [`second_order`](Self::second_order), with one pole.
    pub(crate) fn first_order(zeros: [f64; 2], poles: [f64; 2], freq_hz: f64, rate: f64) -> Self {
        let Some(k) = prewarp(freq_hz, rate) else {
            return Self::flat(zeros[0] / poles[0]);
        };
        let map = |[c0, c1]: [f64; 2]| [c0 * k + c1, c0 * k - c1, 0.0];
        Self::normalised(map(zeros), map(poles))
    }

    pub(crate) fn cookbook(shape: Shape, freq_hz: f64, gain_db: f64, q: f64, rate: f64) -> Self {
        let (a, width) = (db_to_gain(gain_db / 2.0), q.recip());
        let resonator = [1.0, width, 1.0];
        let (zeros, poles) = match shape {
            Shape::Peak => ([1.0, width * a, 1.0], [1.0, width / a, 1.0]),
            Shape::LowShelf => ([a * a, a * a.sqrt() * width, a], [1.0, a.sqrt() * width, a]),
            Shape::HighShelf => ([a, a * a.sqrt() * width, a * a], [a, a.sqrt() * width, 1.0]),
            Shape::LowPass => ([1.0, 0.0, 0.0], resonator),
            Shape::HighPass => ([0.0, 0.0, 1.0], resonator),
            Shape::BandPass => ([0.0, width, 0.0], resonator),
            Shape::Notch => ([1.0, 0.0, 1.0], resonator),
            Shape::AllPass => ([1.0, -width, 1.0], resonator),
        };
        Self::second_order(zeros, poles, freq_hz, rate)
    }

    /// The section mixed with its input. The poles stay, so a change of `wet` cannot click.
    pub(crate) fn mixed(self, wet: f64) -> Self {
        if wet == 1.0 {
            return self;
        }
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
    pub(crate) fn tick(&self, state: &mut [f64; 2], input: f64) -> f64 {
        let output = self.b0 * input + state[0];
        *state = [
            self.b1 * input + state[1] - self.a1 * output,
            self.b2 * input - self.a2 * output,
        ];
        output
    }
}
