//! A low-frequency oscillator.

use std::f32::consts::PI;

use baton_engine::Course;

use super::angle::nearest_whole;
use super::track::{TIGHT_TOLERANCE, Track};

const CYCLE: f64 = (1u128 << 64) as f64;

/// A phase that is accumulated in integers: a change of rate leaves no step, and the way that the
/// stream is cut leaves no trace.
pub(crate) struct Lfo {
    /// While the rate moves, this stays where the motion began, and `step` is 0.
    phase: u64,
    step: u64,
    rate: f64,
    /// In cycles a frame.
    speed: Track<f64>,
    /// The cycles by which every second channel leads.
    spread: Track<f64>,
}

/// The outline of a cycle. Each starts at 0, its lowest, and reaches 1 halfway.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Sine,
    Triangle,
    /// With edges that take a sixteenth of a cycle each, so that they do not click.
    Square,
}

impl Shape {
    pub(crate) fn named(word: &str) -> Self {
        match word {
            "triangle" => Self::Triangle,
            "square" => Self::Square,
            _ => Self::Sine,
        }
    }
}

impl Lfo {
    pub(crate) fn new(rate: f64) -> Self {
        Self {
            phase: 0,
            step: 0,
            rate,
            speed: Track::default(),
            spread: Track::default(),
        }
    }

    /// Follows a rate in hertz.
    pub(crate) fn follow_rate(&mut self, course: &Course<'_>) -> bool {
        if self.speed.moves() {
            let cycles = self.speed.sum_until(course.start(), 0);
            self.phase = self.phase.wrapping_add((cycles.fract() * CYCLE) as u64);
        }
        let is_close = (self.speed).follow_within(TIGHT_TOLERANCE, course, &|hz| hz / self.rate);
        self.step = u64::from(!self.speed.moves()) * (self.speed.first() * CYCLE) as u64;
        is_close
    }

    /// Follows a spread in percent, of which 100 is opposite.
    pub(crate) fn follow_spread(&mut self, course: &Course<'_>) -> bool {
        (self.spread).follow_within(TIGHT_TOLERANCE, course, &|percent| percent / 200.0)
    }

    /// Whether the channels are out of step.
    pub(crate) fn is_spread(&self) -> bool {
        self.spread.moves() || self.spread.first() != 0.0
    }

    /// Writes the values from `position` on, from 0 to 1, for a channel's voice. A channel's
    /// `voices` are spaced evenly round the cycle, and the spread is a share of that spacing.
    #[inline(always)]
    pub(crate) fn fill(
        &self,
        shape: Shape,
        position: u64,
        channel: usize,
        [voice, voices]: [usize; 2],
        values: &mut [f32],
    ) {
        let (side, share) = ((channel % 2) as f64, 1.0 / voices as f64);
        let lead = |spread: f64| (voice as f64 + side * spread) * share;
        if self.speed.moves() || self.spread.moves() {
            let (start, step) = (self.phase as f64 / CYCLE, self.step as f64 / CYCLE);
            let (speed, spread) = (self.speed, self.spread.along::<true>(position));
            for (frame, value) in values.iter_mut().enumerate() {
                let turned = match speed.moves() {
                    true => speed.sum_until(position, frame),
                    false => step * f64::from(frame as i32),
                };
                let cycles = start + turned + lead(spread.at(frame));
                *value = (2.0 * (cycles - nearest_whole(cycles))).abs() as f32;
            }
        } else {
            let lead = (lead(self.spread.first()) * (1u64 << 32) as f64) as u64;
            let mut phase = self.phase.wrapping_add(lead << 32);
            for value in values.iter_mut() {
                *value = ((phase >> 32) as i32 as f32).abs() / (1u32 << 31) as f32;
                phase = phase.wrapping_add(self.step);
            }
        }
        let steepness = match shape {
            Shape::Triangle => return,
            Shape::Sine => 1.0,
            Shape::Square => 8.0,
        };
        for value in values {
            let angle = PI * (steepness * (*value - 0.5)).clamp(-0.5, 0.5);
            *value = (0.5 + 0.5 * sine(angle)).clamp(0.0, 1.0);
        }
    }

    pub(crate) fn advance(&mut self, frames: usize) {
        self.phase = self
            .phase
            .wrapping_add(self.step.wrapping_mul(frames as u64));
    }

    /// Goes to where it would be after this many frames at its present rate.
    pub(crate) fn seek(&mut self, frames: f64) {
        self.phase = ((frames * self.speed.first()).rem_euclid(1.0) * CYCLE) as u64;
    }

    pub(crate) fn reset(&mut self) {
        self.phase = 0;
    }
}

/// The sine of an angle within ±π/2, by a series that vectorises.
#[inline(always)]
pub(crate) fn sine(angle: f32) -> f32 {
    let square = angle * angle;
    let mut sum = -1.0 / 39_916_800.0;
    for term in [1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0] {
        sum = sum * square + term;
    }
    angle * sum
}
