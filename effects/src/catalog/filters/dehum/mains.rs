//! The phase and pace of the mains: a Kalman filter, which every line of every channel informs.

use std::f64::consts::TAU;

/// As shares of the nominal frequency: how far off it may be at first, how far it wanders in a
/// measure, and the furthest that it is followed.
const FIRST_DRIFT: f64 = 2.3e-3;
const WANDER: f64 = 5e-5;
const MOST_DRIFT: f64 = 0.01;

/// The sum of some lines' phase errors times their weights, and the sum of the weights.
pub(super) type Vote = [f64; 2];

/// Angles are in radians of the series' base.
#[derive(Default)]
pub(super) struct Mains {
    /// The nominal angle of one measure.
    span: f64,
    /// The angle at the start of this measure, and what the measure adds beyond `span`.
    phase: f64,
    drift: f64,
    /// The variance of the phase, its covariance with the drift, and the drift's variance.
    doubt: [f64; 3],
}

impl Mains {
    pub(super) fn new(span: f64) -> Self {
        Self {
            span,
            ..Self::default()
        }
    }

    pub(super) fn reset(&mut self) {
        *self = Self::new(self.span);
    }

    /// The angle at which this measure starts, and the angle that it spans.
    pub(super) fn course(&self) -> [f64; 2] {
        [self.phase, self.span + self.drift]
    }

    /// Moves on by a measure, and says by how much that corrected the phase.
    pub(super) fn advance(&mut self, [errors, weight]: Vote) -> f64 {
        let [phase, both, drift] = match weight > 0.0 {
            true => self.doubt,
            false => [0.0, 0.0, (FIRST_DRIFT * self.span).powi(2)],
        };
        let (phase, both) = (phase + 2.0 * both + drift, both + drift);
        let kept = (1.0 + phase * weight).recip();
        let drift = drift + (WANDER * self.span).powi(2) - both * both * weight * kept;
        self.doubt = [phase * kept, both * kept, drift];
        let (shift, most) = (phase * kept * errors, MOST_DRIFT * self.span);
        self.phase = (self.phase + self.span + self.drift + shift) % TAU;
        self.drift = (self.drift + both * kept * errors).clamp(-most, most);
        shift
    }
}
