//! A low-frequency oscillator.

use std::f32::consts::PI;

const CYCLE: f64 = (1u128 << 64) as f64;

/// A phase that is accumulated in integers: a change of rate leaves no step, and the way that the
/// stream is cut leaves no trace.
pub(crate) struct Lfo {
    phase: u64,
    step: u64,
    step_per_hz: f64,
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
            step_per_hz: CYCLE / rate,
        }
    }

    pub(crate) fn set_rate(&mut self, hz: f64) {
        self.step = (hz * self.step_per_hz) as u64;
    }

    /// Writes the coming values, from 0 to 1, as they are `lead` cycles on.
    #[inline(always)]
    pub(crate) fn fill(&self, shape: Shape, lead: f64, values: &mut [f32]) {
        let mut phase = self
            .phase
            .wrapping_add(((lead * (1u64 << 32) as f64) as u64) << 32);
        for value in values.iter_mut() {
            *value = ((phase >> 32) as i32 as f32).abs() / (1u32 << 31) as f32;
            phase = phase.wrapping_add(self.step);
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
