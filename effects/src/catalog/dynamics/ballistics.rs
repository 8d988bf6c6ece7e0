//! Attack and release, for a whole vector of frames at once.
//!
//! This is the smooth decoupled peak detector of Giannoulis, Massberg and Reiss ("Digital Dynamic
//! Range Compressor Design", JAES 2012), with release pole r and attack pole a:
//!
//! ```text
//! held[n] = max(x[n], r·held[n−1] + (1−r)·x[n])
//! out[n]  = a·out[n−1] + (1−a)·held[n]
//! ```
//!
//! Any number of steps of the first is still `max(peak, rⁿ·held + sum)`, so both are prefix scans.
//! Within a vector they run in f32. What carries over to the next is f64, since f32 would stall on
//! a long release. A pole that moves runs a frame at a time.

use baton_engine::Course;
use fearless_simd::prelude::*;

use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::track::{Track, along};
use crate::dsp::units::pace;

/// The lanes of the widest vector.
pub(super) const MOST_LANES: usize = 16;

#[derive(Clone, Copy, Default)]
pub(super) struct Pole {
    /// To the powers 1, 2, 4, 8 and 16.
    squares: [f64; 5],
    /// To each power from the first up.
    powers: [f32; MOST_LANES],
    /// One minus the pole.
    pace: Track<f64>,
}

impl Pole {
    fn new(pace: Track<f64>) -> Self {
        let mut powers = [1.0 - pace.first(); MOST_LANES];
        for done in [1, 2, 4, 8] {
            for lane in 0..done {
                powers[done + lane] = powers[done - 1] * powers[lane];
            }
        }
        Self {
            squares: [1, 2, 4, 8, 16].map(|power| powers[power - 1]),
            powers: powers.map(|power| power as f32),
            pace,
        }
    }

    /// Follows a time constant in milliseconds.
    pub(super) fn follow(&mut self, course: &Course<'_>, rate: f64) -> bool {
        let is_close = self.pace.follow(course, |ms| pace(ms, rate));
        *self = Self::new(self.pace);
        is_close
    }

    /// Parts `values` into those that can be scanned, and the rest with their position.
    #[inline(always)]
    fn part<'a, S: Simd>(
        &self,
        position: u64,
        values: &'a mut [f32],
    ) -> (&'a mut [f32], u64, &'a mut [f32]) {
        let whole = usize::from(!self.pace.moves()) * (values.len() / S::f32s::LEN * S::f32s::LEN);
        let (scanned, rest) = values.split_at_mut(whole);
        (scanned, position + whole as u64, rest)
    }

    /// Replaces each value by the state that `step` makes of it and of the one-pole's next output.
    #[inline(never)]
    fn tick(
        &self,
        position: u64,
        values: &mut [f32],
        mut state: f64,
        step: impl Fn(f64, f64) -> f64,
    ) -> f64 {
        along!(position, pace = self.pace => {
            for (frame, value) in values.iter_mut().enumerate() {
                let (x, pace) = (f64::from(*value), pace.at(frame));
                state = step(x, (1.0 - pace) * state + pace * x);
                *value = state as f32;
            }
        });
        state
    }
}

/// A pole, spread over a vector.
struct Scan<S: Simd> {
    /// The input's share, which is 1 − pole.
    gain: f32,
    /// The pole to the power 1, 2, 4 and 8, in all but that many low lanes.
    steps: [S::f32s; 4],
    /// What is left of the state at each lane, and after the whole vector.
    powers: S::f32s,
    across: f64,
}

impl<S: Simd> Scan<S> {
    #[inline(always)]
    fn new(simd: S, pole: &Pole) -> Self {
        let lanes = S::f32s::from_fn(simd, |lane| lane as f32);
        let zero = S::f32s::splat(simd, 0.0);
        let mut steps = [zero; 4];
        for (step, distance) in steps.iter_mut().zip([1, 2, 4, 8]) {
            *step = lanes
                .simd_ge(distance as f32)
                .select(S::f32s::splat(simd, pole.powers[distance - 1]), zero);
        }
        Self {
            gain: (1.0 - pole.squares[0]) as f32,
            steps,
            powers: S::f32s::from_slice(simd, &pole.powers[..S::f32s::LEN]),
            across: pole.squares[S::f32s::LEN.ilog2() as usize],
        }
    }

    /// Each lane, plus what is left of the lane `DISTANCE` before it in `earlier`.
    #[inline(always)]
    fn step<const DISTANCE: usize>(&self, earlier: S::f32s, now: S::f32s) -> S::f32s {
        if DISTANCE >= S::f32s::LEN {
            return now;
        }
        earlier
            .rotate_elements_right::<DISTANCE>()
            .mul_add(self.steps[DISTANCE.ilog2() as usize], now)
    }

    /// The same step for the `peak` and the `sum` of `held`.
    #[inline(always)]
    fn hold_step<const DISTANCE: usize>(&self, [peak, sum]: [S::f32s; 2]) -> [S::f32s; 2] {
        [
            peak.max(self.step::<DISTANCE>(peak, sum)),
            self.step::<DISTANCE>(sum, sum),
        ]
    }

    /// The next values of `held`.
    #[inline(always)]
    fn hold(&self, x: S::f32s, state: &mut f64) -> S::f32s {
        let mut parts = self.hold_step::<1>([x, x * self.gain]);
        parts = self.hold_step::<2>(parts);
        parts = self.hold_step::<4>(parts);
        let [peak, sum] = self.hold_step::<8>(parts);
        let held = peak.max(self.powers.mul_add(*state as f32, sum));
        let (peak, decayed) = (last::<S>(peak), self.across * *state + last::<S>(sum));
        *state = if peak > decayed { peak } else { decayed };
        held
    }

    /// The next values of `out`.
    #[inline(always)]
    fn lag(&self, held: S::f32s, state: &mut f64) -> S::f32s {
        let mut sum = held * self.gain;
        sum = self.step::<1>(sum, sum);
        sum = self.step::<2>(sum, sum);
        sum = self.step::<4>(sum, sum);
        sum = self.step::<8>(sum, sum);
        let out = self.powers.mul_add(*state as f32, sum);
        *state = self.across * *state + last::<S>(sum);
        out
    }
}

#[inline(always)]
fn last<S: Simd>(vector: S::f32s) -> f64 {
    f64::from(vector.as_slice()[S::f32s::LEN - 1])
}

/// Smooths a signal that is never negative.
#[derive(Clone, Copy, Default)]
pub(super) struct Ballistics {
    pub(super) attack: Pole,
    pub(super) release: Pole,
    /// `held` and `out` at the last frame.
    state: [f64; 2],
}

impl Ballistics {
    /// With time constants, in milliseconds, that stay as they are.
    pub(super) fn fixed(attack: f64, release: f64, rate: f64) -> Self {
        let [attack, release] =
            [attack, release].map(|ms| Pole::new(Track::steady(pace(ms, rate))));
        Self {
            attack,
            release,
            state: [0.0; 2],
        }
    }

    pub(super) fn reset(&mut self) {
        self.state = [0.0; 2];
    }

    #[inline(always)]
    fn smooth<S: Simd>(&mut self, simd: S, position: u64, values: &mut [f32]) {
        // Two short loops overlap their iterations better than one long one.
        let [mut held, mut out] = self.state;
        let (scanned, at, rest) = self.release.part::<S>(position, values);
        let release = Scan::new(simd, &self.release);
        for vector in scanned.chunks_exact_mut(S::f32s::LEN) {
            let x = S::f32s::from_slice(simd, vector);
            release.hold(x, &mut held).store_slice(vector);
        }
        if !rest.is_empty() {
            held = (self.release).tick(at, rest, held, |x, next| if x > next { x } else { next });
        }
        let (scanned, at, rest) = self.attack.part::<S>(position, values);
        let attack = Scan::new(simd, &self.attack);
        for vector in scanned.chunks_exact_mut(S::f32s::LEN) {
            let x = S::f32s::from_slice(simd, vector);
            attack.lag(x, &mut out).store_slice(vector);
        }
        if !rest.is_empty() {
            out = self.attack.tick(at, rest, out, |_, next| next);
        }
        self.state = [held, out];
    }

    #[inline(always)]
    pub(super) fn moves(&self) -> bool {
        self.attack.pace.moves() | self.release.pace.moves()
    }

    /// Smooths vectors that follow one another, while neither pole [moves](Self::moves).
    #[inline(always)]
    pub(super) fn smooth_vectors<S: Simd>(&mut self, simd: S, vectors: &mut [S::f32s]) {
        let (release, attack) = (
            Scan::new(simd, &self.release),
            Scan::new(simd, &self.attack),
        );
        for vector in &mut *vectors {
            *vector = release.hold(*vector, &mut self.state[0]);
        }
        for vector in vectors {
            *vector = attack.lag(*vector, &mut self.state[1]);
        }
    }

    /// Smooths `values`, which start at `position`, in place.
    #[inline(never)]
    pub(super) fn run(&mut self, kernels: Kernels, position: u64, values: &mut [f32]) {
        vectorised!(kernels, simd => self.smooth(simd, position, values));
    }
}
