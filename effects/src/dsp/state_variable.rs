//! A second-order filter whose state stays meaningful while its tuning moves.

use std::f64::consts::PI;

use super::pairs::Pair;

/// The gain of a trapezoidal integrator tuned to `freq_hz`, which stops short of half the rate.
pub(crate) fn integrator_gain(freq_hz: f64, rate: f64) -> f64 {
    (PI * (freq_hz / rate).min(0.49)).tan()
}

/// Two trapezoidal integrators, with their loop solved for the present frame (Simper's form).
#[derive(Clone, Copy, Default)]
pub(crate) struct StateVariable {
    damping: f64,
    /// The next state, from the present one and the input.
    solved: [f64; 3],
}

/// The two integrators, each for a pair of channels.
pub(crate) type Integrators = [Pair; 2];

/// Three parts that add up to the input.
pub(crate) struct Bands {
    pub(crate) low: Pair,
    pub(crate) band: Pair,
    pub(crate) high: Pair,
}

impl StateVariable {
    /// `gain` is from [`integrator_gain`], and `damping` is 1 / Q.
    pub(crate) fn new(gain: f64, damping: f64) -> Self {
        let first = 1.0 / (1.0 + gain * (gain + damping));
        Self {
            damping,
            solved: [
                2.0 * first - 1.0,
                2.0 * gain * first,
                2.0 * gain * gain * first,
            ],
        }
    }

    pub(crate) fn butterworth(freq_hz: f64, rate: f64) -> Self {
        Self::new(integrator_gain(freq_hz, rate), std::f64::consts::SQRT_2)
    }

    /// Takes one frame.
    #[inline(always)]
    pub(crate) fn split(&self, state: &mut Integrators, input: Pair) -> Bands {
        let ([a1, a2, a3], [first, second]) = (self.solved, *state);
        let error = input - second;
        *state = [a1 * first + a2 * error, (second + a2 * first) + a3 * error];
        // An integrator's output is halfway between its states.
        let (band, low) = (
            0.5 * self.damping * (first + state[0]),
            0.5 * (second + state[1]),
        );
        Bands {
            low,
            band,
            high: input - band - low,
        }
    }
}
