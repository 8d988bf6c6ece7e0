//! Second-order sections, by the bilinear transform of analogue prototypes.
//!
//! The eight [`Shape`]s are those of Robert Bristow-Johnson's Audio EQ Cookbook.

use std::f64::consts::PI;

use super::biquad::Biquad;
use super::tuning::Tuning;
use super::units::db_to_gain;

/// One response in two forms: the faster, and the one that can move.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Section {
    pub(crate) biquad: Biquad,
    /// Absent from a section that was given by its coefficients, whose poles never move.
    pub(crate) tuning: Option<Tuning>,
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

impl From<Biquad> for Section {
    fn from(biquad: Biquad) -> Self {
        Self {
            biquad,
            tuning: None,
        }
    }
}

impl Section {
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
        Self {
            biquad: Biquad::normalised(map(zeros), map(poles)),
            tuning: Some(Tuning::second_order(zeros, poles, k)),
        }
    }

    /// As [`second_order`](Self::second_order), with one pole.
    pub(crate) fn first_order(zeros: [f64; 2], poles: [f64; 2], freq_hz: f64, rate: f64) -> Self {
        let Some(k) = prewarp(freq_hz, rate) else {
            return Self::flat(zeros[0] / poles[0]);
        };
        let map = |[c0, c1]: [f64; 2]| [c0 * k + c1, c0 * k - c1, 0.0];
        Self {
            biquad: Biquad::normalised(map(zeros), map(poles)),
            tuning: Some(Tuning::first_order(zeros, poles, k)),
        }
    }

    fn flat(gain: f64) -> Self {
        Self {
            biquad: Biquad::flat(gain),
            tuning: Some(Tuning::flat(gain)),
        }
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

    /// The section mixed with its input. The poles stay, so a change of `wet` cannot click, until
    /// nothing of it is heard and it forgets its ringing.
    pub(crate) fn mixed(self, wet: f64) -> Self {
        if wet == 1.0 {
            return self;
        }
        if wet == 0.0 && self.tuning.is_some() {
            return Self::flat(1.0);
        }
        Self {
            biquad: self.biquad.mixed(wet),
            tuning: self.tuning.map(|tuning| tuning.mixed(wet)),
        }
    }
}
