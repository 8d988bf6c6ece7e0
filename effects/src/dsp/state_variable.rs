//! A second-order filter whose state stays meaningful while its tuning moves.

use std::f64::consts::PI;

/// The gain of a trapezoidal integrator tuned to `freq_hz`, which stops short of half the rate.
pub(crate) fn integrator_gain(freq_hz: f64, rate: f64) -> f64 {
    (PI * (freq_hz / rate).min(0.49)).tan()
}

/// Two trapezoidal integrators, with their loop solved for the present frame (Simper's form).
#[derive(Clone, Copy, Default)]
pub(crate) struct StateVariable {
    damping: f64,
    solved: [f64; 3],
}

/// The two integrators, each for a pair of channels.
pub(crate) type Integrators = [[f64; 2]; 2];

/// Three parts that add up to the input.
pub(crate) struct Bands {
    pub(crate) low: f64,
    pub(crate) band: f64,
    pub(crate) high: f64,
}

impl StateVariable {
    /// `gain` is from [`integrator_gain`], and `damping` is 1 / Q.
    pub(crate) fn new(gain: f64, damping: f64) -> Self {
        let first = 1.0 / (1.0 + gain * (gain + damping));
        Self {
            damping,
            solved: [first, gain * first, gain * gain * first],
        }
    }

    pub(crate) fn butterworth(freq_hz: f64, rate: f64) -> Self {
        Self::new(integrator_gain(freq_hz, rate), std::f64::consts::SQRT_2)
    }

    /// One sample of one side of a pair.
    #[inline(always)]
    pub(crate) fn split(
        &self,
        [first, second]: &mut Integrators,
        side: usize,
        input: f64,
    ) -> Bands {
        let ([a1, a2, a3], error) = (self.solved, input - second[side]);
        let band = a1 * first[side] + a2 * error;
        let low = second[side] + a2 * first[side] + a3 * error;
        (first[side], second[side]) = (2.0 * band - first[side], 2.0 * low - second[side]);
        let band = self.damping * band;
        Bands {
            low,
            band,
            high: input - band - low,
        }
    }
}
