//! A filter that moves the noise of rounding to where the ear hears least of it.
//!
//! Weigh noise at each frequency by the ear's sensitivity. The error-feedback filter that leaves
//! the least of it is the linear predictor of a signal with that weight for its spectrum
//! (Wannamaker, "Psychoacoustically optimal noise shaping", 1992).

use std::f64::consts::PI;

const TAPS: usize = 16;
/// No frequency counts as less audible than this, which bounds the noise that is piled up there.
const HIGHEST_THRESHOLD_DB: f64 = 45.0;

/// The threshold of hearing in the form of Terhardt's formula. The dip is a little higher and
/// deeper than his, and the rise above it later, as for young ears.
fn threshold_db(hertz: f64) -> f64 {
    // A filter this short cannot resolve the bass, where hum and rumble also show in meters.
    let kilohertz = hertz.max(500.0) / 1000.0;
    3.64 * kilohertz.powf(-0.8) - 8.0 * (-0.5 * (kilohertz - 3.7).powi(2)).exp()
        + 3.5e-4 * kilohertz.powi(4)
}

/// The taps after the first, which is 1.
fn design(rate: u32) -> [f64; TAPS] {
    const POINTS: usize = 2048;
    let mut correlation = [0.0; TAPS + 1];
    for point in 0..POINTS {
        let share = (point as f64 + 0.5) / POINTS as f64;
        let weight = [
            threshold_db(share * f64::from(rate) / 2.0),
            HIGHEST_THRESHOLD_DB,
        ]
        .map(|level| 10f64.powf(-level / 10.0));
        for (lag, sum) in correlation.iter_mut().enumerate() {
            *sum += (weight[0] + weight[1]) * (PI * share * lag as f64).cos();
        }
    }
    // Levinson's recursion.
    let (mut taps, mut power) = ([0.0; TAPS], correlation[0]);
    for order in 0..TAPS {
        let known: f64 = (0..order)
            .map(|at| taps[at] * correlation[order - at])
            .sum();
        let (reflection, shorter) = (-(correlation[order + 1] + known) / power, taps);
        for at in 0..order {
            taps[at] += reflection * shorter[order - 1 - at];
        }
        taps[order] = reflection;
        power *= 1.0 - reflection * reflection;
    }
    taps
}

/// One channel's filter.
#[derive(Clone)]
pub(crate) struct Shaper {
    taps: [f64; TAPS],
    /// What the errors so far add to each coming sample.
    ahead: [f64; TAPS + 1],
}

impl Shaper {
    pub(crate) fn new(rate: u32) -> Self {
        Self {
            taps: design(rate),
            ahead: [0.0; TAPS + 1],
        }
    }

    /// What to add to the next sample before it is dithered.
    #[inline(always)]
    pub(crate) fn feedback(&self) -> f64 {
        self.ahead[0]
    }

    /// Takes what dither and rounding then did to it.
    #[inline(always)]
    pub(crate) fn advance(&mut self, error: f64) {
        for (at, tap) in self.taps.iter().enumerate() {
            self.ahead[at] = self.ahead[at + 1] + tap * error;
        }
    }
}
