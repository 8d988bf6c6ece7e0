//! Filters of trapezoidal integrators, for effects that need their bands apart.

use std::f64::consts::{PI, SQRT_2};

use super::pairs::Pair;

/// The gain of a trapezoidal integrator tuned to `freq_hz`, which stops short of half the rate.
pub(crate) fn integrator_gain(freq_hz: f64, rate: f64) -> f64 {
    (PI * (freq_hz / rate).min(0.49)).tan()
}

/// The gain from its present input of a one-pole low-pass made of such an integrator.
pub(crate) fn one_pole_speed(freq_hz: f64, rate: f64) -> f64 {
    let gain = integrator_gain(freq_hz, rate);
    gain / (1.0 + gain)
}

/// The two integrators, each for a pair of channels.
pub(crate) type Integrators = [Pair; 2];

/// What is left of the input without its lows.
pub(crate) struct Bands {
    pub(crate) band: Pair,
    pub(crate) high: Pair,
}

/// Takes one frame through a Butterworth filter in Simper's form, at an [`integrator_gain`].
#[inline(always)]
pub(crate) fn split(gain: f64, state: &mut Integrators, input: Pair) -> Bands {
    let share = 2.0 / (1.0 + gain * (gain + SQRT_2));
    let (kept, step, [first, second]) = (share - 1.0, gain * share, *state);
    let error = input - second;
    *state = [
        kept * first + step * error,
        (second + step * first) + gain * step * error,
    ];
    // An integrator's output is halfway between its states.
    let (band, low) = (0.5 * SQRT_2 * (first + state[0]), 0.5 * (second + state[1]));
    Bands {
        band,
        high: input - band - low,
    }
}
