//! A section as a state-variable filter, which is how it runs while it moves.
//!
//! A biquad's memories are sums of samples times coefficients, so they mean something else under
//! new ones, and the filter thumps. A trapezoidal integrator's state is the analogue circuit's, to
//! which a new frequency is only a new pace.

use super::biquad::Memory;

/// Ringing grows in step with a gliding Q, so that a notch stays deep. After a step it builds anew.
const MOST_GROWTH: f64 = 1.01;

/// Integrators in a loop, and how much of each band is heard. Their [`Memory`] is the band-pass
/// integrator's state, then the low-pass one's.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Tuning {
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

/// A [`Tuning`] with its loop solved for the present frame (Simper's form).
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Solved {
    to_states: [f64; 3],
    to_output: [f64; 3],
}

impl Tuning {
    /// From polynomials in s, constant term first, whose unit frequency is `warped`.
    pub(crate) fn second_order(zeros: [f64; 3], poles: [f64; 3], warped: f64) -> Self {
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

    pub(crate) fn first_order(zeros: [f64; 2], poles: [f64; 2], warped: f64) -> Self {
        Self {
            order: 1,
            gain: warped * poles[0] / poles[1],
            high: zeros[1] / poles[1],
            ..Self::flat(zeros[0] / poles[0])
        }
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

    pub(crate) fn mixed(self, wet: f64) -> Self {
        let mix = |dry: f64, weight: f64| dry + wet * (weight - dry);
        Self {
            low: mix(1.0, self.low),
            band: mix(self.damping, self.band),
            high: mix(1.0, self.high),
            ..self
        }
    }

    /// The weights of the band-pass and low-pass outputs, once the high-pass is put in their terms.
    fn taps(&self) -> [f64; 2] {
        [self.band - self.damping * self.high, self.low - self.high]
    }

    /// One plus the gain round the loop within a frame.
    fn loop_gain(&self) -> f64 {
        1.0 + self.gain * (self.gain + self.damping)
    }

    pub(crate) fn solved(&self) -> Solved {
        let (gain, [band, low]) = (self.gain, self.taps());
        let (to_states, [from_band, from_error]) = match self.order {
            0 => ([0.0, 0.0, 1.0], [0.0; 2]),
            1 => {
                let share = gain / (1.0 + gain);
                ([0.0, 0.0, 2.0 * share], [0.0, low * share])
            }
            _ => {
                let share = self.loop_gain().recip();
                let (step, heard) = (2.0 * gain * share, (band + gain * low) * share);
                (
                    [2.0 * share - 1.0, step, gain * step],
                    [heard, gain * heard],
                )
            }
        };
        Solved {
            to_states,
            to_output: [from_band, self.low, self.high + from_error],
        }
    }

    /// The biquad's memories that ring on as these integrators would.
    pub(crate) fn to_direct(self, [first, second]: Memory) -> Memory {
        let [band, low] = self.taps();
        if self.order < 2 {
            return [low * second / (1.0 + self.gain), 0.0];
        }
        let level = band * first + low * second;
        let slope = self.gain * (low * first + (self.damping * low - band) * second);
        [slope + level, slope - level].map(|memory| memory / self.loop_gain())
    }

    /// The reverse of [`to_direct`](Self::to_direct). What cannot be heard, such as the ringing of a
    /// peak of 0 dB, has left no trace in a biquad, and comes back as 0.
    pub(crate) fn to_integrators(self, [first, second]: Memory) -> Memory {
        // Least squares, with a floor that keeps rounding from being taken for sound.
        let floor = 1e-14 * (self.low.powi(2) + self.high.powi(2)) + 1e-60;
        let [a, b] = self.taps();
        match self.order {
            0 => [0.0; 2],
            1 => [0.0, first * (1.0 + self.gain) * b / (b * b + floor)],
            _ => {
                let c = self.damping * b - a;
                let level = 0.5 * self.loop_gain() * (first - second);
                let slope = 0.5 * self.loop_gain() * (first + second) / self.gain;
                let det = a * c - b * b;
                let divisor = det * det + floor * (a * a + 2.0 * b * b + c * c + floor);
                [
                    det * (c * level - b * slope) + floor * (a * level + b * slope),
                    det * (a * slope - b * level) + floor * (b * level + c * slope),
                ]
                .map(|state| state / divisor)
            }
        }
    }

    /// What each integrator's ringing is scaled by on the way to `next`, unless it stays as it is.
    ///
    /// A narrow filter stores Q times what is heard of it, and one near half the rate stores up to
    /// `gain` times. A wider or lower one would let that out at once.
    pub(crate) fn carried(&self, next: &Self) -> Option<[f64; 2]> {
        if next.damping == self.damping && (self.gain <= 1.0 || next.gain >= self.gain) {
            return None;
        }
        let fall = (next.gain.max(1.0) / self.gain.max(1.0)).min(1.0);
        // Where the two ends differ, as a low-pass's do, that much of the ringing is heard already.
        let ends = self.low.abs().max(self.high.abs()).max(f64::MIN_POSITIVE);
        let heard = ((self.low - self.high).abs() / ends).min(1.0);
        let [was, is] = [self.damping, next.damping].map(|damping| damping.max(heard));
        // A peak narrows as its gain rises, which makes its ringing louder as it is.
        let centre = |tuning: &Self| (tuning.band / tuning.damping).abs();
        let is_rising = centre(next) > centre(self) * (1.0 + 1e-9);
        let most = if is_rising { 1.0 } else { MOST_GROWTH };
        Some([was / is, was.min(1.0) / is.min(1.0)].map(|scale| fall * scale.min(most)))
    }
}

/// Scales the integrators' ringing by what is [carried](Tuning::carried).
pub(crate) fn carry(scales: [f64; 2], [first, second]: Memory, input: f64) -> Memory {
    // Ringing aside, the low-pass integrator lies between 0, for treble, and the input, for bass.
    // A step leaves that part alone. A glide takes it for bass, and so stays linear.
    let calm = second.max(input.min(0.0)).min(input.max(0.0));
    let suddenness = 1.0 - scales[1].min(1.0).powi(4);
    let centre = input + suddenness * (calm - input);
    [scales[0] * first, centre + scales[1] * (second - centre)]
}

impl Solved {
    #[inline(always)]
    pub(crate) fn tick(&self, state: &mut Memory, input: f64) -> f64 {
        let ([a1, a2, a3], [c1, c2, c3]) = (self.to_states, self.to_output);
        let [first, second] = *state;
        let error = input - second;
        *state = [a1 * first + a2 * error, (second + a2 * first) + a3 * error];
        (c1 * first + c2 * second) + c3 * error
    }
}
