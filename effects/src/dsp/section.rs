//! Second-order sections, as state-variable filters: the bilinear transform of analogue prototypes.
//!
//! A direct form's memories are sums of samples times coefficients, so they mean something else
//! under new ones, and the filter thumps. A trapezoidal integrator's state is the analogue
//! circuit's, to which a new frequency is only a new pace.
//!
//! The eight [`Shape`]s are those of Robert Bristow-Johnson's Audio EQ Cookbook.

use std::f64::consts::PI;

use realfft::num_complex::Complex64;

use super::recurrence::Recurrence;
use super::units::db_to_gain;

/// Ringing grows in step with a gliding Q, so that a notch stays deep. After a step it builds anew.
const MOST_GROWTH: f64 = 1.01;

/// Integrators in a loop, and how much of each band is heard.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Section {
    /// How many integrators there are. With none, it is a gain.
    order: u8,
    /// Each integrator's gain.
    gain: f64,
    /// 1 / Q.
    damping: f64,
    low: f64,
    band: f64,
    high: f64,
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

impl Shape {
    /// Its zeros and poles, as polynomials in s, constant term first, centred on 1.
    pub(crate) fn prototype(self, gain_db: f64, q: f64) -> ([f64; 3], [f64; 3]) {
        let (a, width) = (db_to_gain(gain_db / 2.0), q.recip());
        let resonator = [1.0, width, 1.0];
        match self {
            Self::Peak => ([1.0, width * a, 1.0], [1.0, width / a, 1.0]),
            Self::LowShelf => ([a * a, a * a.sqrt() * width, a], [1.0, a.sqrt() * width, a]),
            Self::HighShelf => ([a, a * a.sqrt() * width, a * a], [a, a.sqrt() * width, 1.0]),
            Self::LowPass => ([1.0, 0.0, 0.0], resonator),
            Self::HighPass => ([0.0, 0.0, 1.0], resonator),
            Self::BandPass => ([0.0, width, 0.0], resonator),
            Self::Notch => ([1.0, 0.0, 1.0], resonator),
            Self::AllPass => ([1.0, -width, 1.0], resonator),
        }
    }
}

/// The analogue frequency that lands on `freq_hz`, or `None` from half the rate up.
pub(crate) fn prewarp(freq_hz: f64, rate: f64) -> Option<f64> {
    (freq_hz < rate / 2.0).then(|| (PI * freq_hz / rate).tan())
}

impl Section {
    /// From polynomials in s, constant term first, whose unit frequency is `warped`.
    pub(crate) fn analogue(zeros: [f64; 3], poles: [f64; 3], warped: f64) -> Self {
        let middle = (poles[0] * poles[2]).sqrt().recip();
        Self {
            order: 2,
            gain: warped * poles[0] * middle,
            damping: poles[1] * middle,
            low: zeros[0] / poles[0],
            band: zeros[1] * middle,
            high: zeros[2] / poles[2],
        }
    }

    /// From polynomials in 1/z, constant term first. The poles must be stable.
    pub(crate) fn digital(zeros: [f64; 3], poles: [f64; 3]) -> Self {
        let in_s = |terms: [f64; 3]| {
            let [c0, c1, c2] = terms.map(|term| term / poles[0]);
            [c0 + c1 + c2, 2.0 * (c0 - c2), c0 - c1 + c2]
        };
        // Rounding can put a pole that is only just inside the circle on it.
        let poles = in_s(poles).map(|term| term.max(f64::EPSILON));
        Self::analogue(in_s(zeros), poles, 1.0)
    }

    /// As [`digital`](Self::digital), for polynomials that were made for `ratio` times the rate.
    /// The poles keep their frequency and their Q.
    pub(crate) fn retuned(zeros: [f64; 3], poles: [f64; 3], ratio: f64) -> Self {
        let section = Self::digital(zeros, poles);
        let pole = match poles {
            [a0, a1, 0.0] => (a0 + a1) / (a0 - a1),
            _ => section.gain,
        };
        match prewarp(ratio * pole.atan(), PI) {
            _ if ratio == 1.0 => section,
            Some(moved) => Self {
                gain: section.gain * moved / pole,
                ..section
            },
            None => Self::flat(section.low),
        }
    }

    /// As [`analogue`](Self::analogue), with `freq_hz` as the unit. From half the rate up,
    /// everything that can be heard is below it, so the limit is the gain at DC.
    pub(crate) fn second_order(zeros: [f64; 3], poles: [f64; 3], freq_hz: f64, rate: f64) -> Self {
        match prewarp(freq_hz, rate) {
            Some(warped) => Self::analogue(zeros, poles, warped),
            None => Self::flat(zeros[0] / poles[0]),
        }
    }

    /// As [`second_order`](Self::second_order), with one pole.
    pub(crate) fn first_order(zeros: [f64; 2], poles: [f64; 2], freq_hz: f64, rate: f64) -> Self {
        let flat = Self::flat(zeros[0] / poles[0]);
        prewarp(freq_hz, rate).map_or(flat, |warped| Self {
            order: 1,
            gain: warped * poles[0] / poles[1],
            high: zeros[1] / poles[1],
            ..flat
        })
    }

    /// What any section comes to when it is tuned to half the rate.
    pub(crate) fn flat(level: f64) -> Self {
        Self {
            order: 0,
            gain: f64::INFINITY,
            damping: 1.0,
            low: level,
            band: level,
            high: level,
        }
    }

    pub(crate) fn cookbook(shape: Shape, freq_hz: f64, gain_db: f64, q: f64, rate: f64) -> Self {
        let (zeros, poles) = shape.prototype(gain_db, q);
        Self::second_order(zeros, poles, freq_hz, rate)
    }

    /// The section mixed with its input. The poles stay, so a change of `wet` cannot click.
    pub(crate) fn mixed(self, wet: f64) -> Self {
        if wet == 1.0 {
            return self;
        }
        let mix = |dry: f64, weight: f64| dry + wet * (weight - dry);
        Self {
            low: mix(1.0, self.low),
            band: mix(self.damping, self.band),
            high: mix(1.0, self.high),
            ..self
        }
    }

    /// The response of a section of the second order.
    pub(crate) fn gain_db(&self, freq_hz: f64, rate: f64) -> f64 {
        let s = Complex64::i() * (PI * freq_hz / rate).tan() / self.gain;
        let response =
            ((self.high * s + self.band) * s + self.low) / ((s + self.damping) * s + 1.0);
        20.0 * response.norm().log10()
    }

    pub(crate) fn order(&self) -> u8 {
        self.order
    }

    /// The values that can move: the two of the poles, and then the three bands' weights.
    pub(crate) fn to_array(self) -> [f64; 5] {
        [self.gain, self.damping, self.low, self.band, self.high]
    }

    pub(crate) fn from_array(order: u8, [gain, damping, low, band, high]: [f64; 5]) -> Self {
        Self {
            order,
            gain,
            damping,
            low,
            band,
            high,
        }
    }

    pub(crate) fn recurrence(&self) -> Recurrence {
        // The weights of the band-pass and the low-pass, once the high-pass is put in their terms.
        let (band, low) = (self.band - self.damping * self.high, self.low - self.high);
        let gain = self.gain;
        let ([kept, step, pace], [from_band, from_error]) = match self.order {
            0 => ([0.0, 0.0, 1.0], [0.0; 2]),
            1 => {
                let share = gain / (1.0 + gain);
                ([0.0, 0.0, 2.0 * share], [0.0, low * share])
            }
            _ => {
                let share = (1.0 + gain * (gain + self.damping)).recip();
                let (step, heard) = (2.0 * gain * share, (band + gain * low) * share);
                (
                    [2.0 * share - 1.0, step, gain * step],
                    [heard, gain * heard],
                )
            }
        };
        Recurrence {
            to_first: [kept, step],
            to_second: [step, pace],
            to_output: [from_band, low - from_error, self.high + from_error],
        }
    }

    /// What each integrator's ringing is scaled by on the way to `next`.
    ///
    /// A narrow filter stores Q times what is heard of it, and one near half the rate stores up to
    /// `gain` times. A wider or lower one would let that out at once.
    pub(crate) fn carried(&self, next: &Self) -> [f64; 2] {
        if next.damping == self.damping && (self.gain <= 1.0 || next.gain >= self.gain) {
            return [1.0; 2];
        }
        let fall = (next.gain.max(1.0) / self.gain.max(1.0)).min(1.0);
        // Where the two ends differ, as a low-pass's do, that much of the ringing is heard already.
        let ends = self.low.abs().max(self.high.abs()).max(f64::MIN_POSITIVE);
        let heard = ((self.low - self.high).abs() / ends).min(1.0);
        let [was, is] = [self.damping, next.damping].map(|damping| damping.max(heard));
        // A peak narrows as its gain rises, which makes its ringing louder as it is.
        let centre = |section: &Self| (section.band / section.damping).abs();
        let is_rising = centre(next) > centre(self) * (1.0 + 1e-9);
        let most = if is_rising { 1.0 } else { MOST_GROWTH };
        [was / is, was.min(1.0) / is.min(1.0)].map(|scale| fall * scale.min(most))
    }
}
