//! Turns the gain that each frame needs into a smooth curve that is never above it.

use crate::dsp::track::Along;
use crate::spec::{Problem, Setup};

/// A gain reduction of 100%, as an integer. Integer sums do not drift, so rest is exactly 0.
const FULL: f64 = (1 << 28) as f64;

/// A running minimum, then a release, then two running means.
///
/// The minimum spans at least as many frames as the means do together, so each term of the mean
/// is low enough for the frame that is [`delay`](Self::delay) old.
pub(super) struct Lookahead {
    minimum: RunningMinimum,
    /// One minus the gain, before the means.
    reduction: f64,
    /// What each of the two means has summed, for each frame of its window.
    terms: Box<[[i64; 2]]>,
    sums: [i64; 2],
    next: usize,
}

impl Lookahead {
    /// The gain falls over about `attack` frames, and stays down for `hold` more after a peak.
    pub(super) fn new(setup: &mut Setup<'_>, attack: usize, hold: usize) -> Result<Self, Problem> {
        let half = attack / 2 + 1;
        Ok(Self {
            minimum: RunningMinimum {
                slots: setup.buffer(2 * half + hold)?,
                next: 0,
                recent: [0; 2],
            },
            reduction: 0.0,
            terms: setup.buffer(half)?,
            sums: [0; 2],
            next: 0,
        })
    }

    /// By how many frames the audio must lag.
    pub(super) fn delay(&self) -> usize {
        2 * (self.terms.len() - 1)
    }

    /// Whether the gain is 1, and stays so until a frame needs less. Frames may be skipped till then.
    pub(super) fn is_at_rest(&self) -> bool {
        self.sums[1] == 0
    }

    /// Replaces each needed gain by the gain to apply. `release` is a one-pole's pace.
    #[inline(never)]
    pub(super) fn smooth<const MOVES: bool>(
        &mut self,
        mut gains: &mut [f32],
        release: Along<f64, MOVES>,
    ) {
        self.minimum.apply(gains);
        let scale = 1.0 / (FULL * (self.terms.len() as f64).powi(2));
        let (mut reduction, [mut first, mut second]) = (self.reduction, self.sums);
        let mut frame = 0;
        while !gains.is_empty() {
            let terms = &mut self.terms[self.next..];
            let (run, rest) = gains.split_at_mut(terms.len().min(gains.len()));
            for (gain, terms) in run.iter_mut().zip(terms) {
                let (needed, released) = (
                    1.0 - f64::from(*gain),
                    reduction * (1.0 - release.at(frame)),
                );
                frame += 1;
                reduction = if needed > released { needed } else { released };
                let term = to_integer(reduction * FULL);
                first += term - terms[0];
                second += first - terms[1];
                *terms = [term, first];
                *gain = (1.0 - second as f64 * scale) as f32;
            }
            self.next += run.len();
            if self.next == self.terms.len() {
                self.next = 0;
            }
            gains = rest;
        }
        (self.reduction, self.sums) = (reduction, [first, second]);
    }

    pub(super) fn reset(&mut self) {
        self.minimum.reset();
        self.terms.fill([0; 2]);
        (self.reduction, self.sums, self.next) = (0.0, [0; 2], 0);
    }
}

/// Rounds a small positive number, without the range checks of `as`.
#[inline(always)]
fn to_integer(value: f64) -> i64 {
    const NO_FRACTION: f64 = (1u64 << 52) as f64;
    (value + NO_FRACTION).to_bits() as i64 - NO_FRACTION.to_bits() as i64
}

/// The van Herk and Gil-Werman method, in two halves so that no frame does a whole window's work:
/// while one half is filled, the other is swept. Positive floats are compared by their bits.
struct RunningMinimum {
    /// In the half being filled: before `next`, this round's values, and from it on, the least of
    /// the last round's from there to the half's end.
    slots: Box<[u32]>,
    next: usize,
    /// The least of this half's values in this round, and of the other half's.
    recent: [u32; 2],
}

impl RunningMinimum {
    const UNITY: u32 = 1f32.to_bits();

    fn apply(&mut self, mut values: &mut [f32]) {
        let (length, middle) = (self.slots.len(), self.slots.len() / 2);
        while !values.is_empty() {
            let (first, second) = self.slots.split_at_mut(middle);
            let (own, other, at) = match self.next.checked_sub(middle) {
                None => (first, second, self.next),
                Some(at) => (second, first, at),
            };
            let (run, rest) = values.split_at_mut(values.len().min(own.len() - at));
            let [mut recent, between] = self.recent;
            for (value, slot) in run.iter_mut().zip(&mut own[at..]) {
                recent = recent.min(value.to_bits());
                let older = std::mem::replace(slot, value.to_bits());
                *value = f32::from_bits(recent.min(between).min(older));
            }
            let unswept = other.len().saturating_sub(at);
            let mut least = Self::UNITY;
            for slot in other[..unswept].iter_mut().rev().take(run.len() + 1) {
                least = least.min(*slot);
                *slot = least;
            }
            self.next += run.len();
            self.recent[0] = recent;
            if self.next == middle || self.next == length {
                (self.next, self.recent) = (self.next % length, [Self::UNITY, recent]);
            }
            values = rest;
        }
    }

    fn reset(&mut self) {
        self.slots.fill(Self::UNITY);
        (self.next, self.recent) = (0, [Self::UNITY; 2]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_running_minimum_is_the_least_of_its_window() {
        let input: Vec<f32> = (0..300)
            .map(|n| f64::from(n * n).sin().abs() as f32)
            .collect();
        for (length, piece) in (2..40).flat_map(|length| [1, 3, 300].map(|piece| (length, piece))) {
            let slots = vec![0; length].into();
            let mut minimum = RunningMinimum {
                slots,
                next: 0,
                recent: [0; 2],
            };
            minimum.reset();
            let mut output = input.clone();
            output.chunks_mut(piece).for_each(|run| minimum.apply(run));
            for (frame, &got) in output.iter().enumerate() {
                let window = input[frame.saturating_sub(length)..=frame].iter();
                assert_eq!(
                    got,
                    window.copied().fold(1.0, f32::min),
                    "{length} by {piece}"
                );
            }
        }
    }
}
