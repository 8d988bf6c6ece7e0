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
//! a long release.

use fearless_simd::prelude::*;

use crate::dsp::simd::{Kernels, vectorised};

/// The lanes of the widest vector.
const MOST_LANES: usize = 16;

#[derive(Clone, Copy, Default)]
struct Pole {
    /// To the powers 1, 2, 4, 8 and 16.
    squares: [f64; 5],
    /// To each power from the first up.
    powers: [f32; MOST_LANES],
}

impl Pole {
    fn new(pole: f64) -> Self {
        let mut powers = [pole; MOST_LANES];
        for done in [1, 2, 4, 8] {
            for lane in 0..done {
                powers[done + lane] = powers[done - 1] * powers[lane];
            }
        }
        Self {
            squares: [1, 2, 4, 8, 16].map(|power| powers[power - 1]),
            powers: powers.map(|power| power as f32),
        }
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
    attack: Pole,
    release: Pole,
    /// `held` and `out` at the last frame.
    state: [f64; 2],
}

impl Ballistics {
    pub(super) fn set_attack(&mut self, pole: f64) {
        self.attack = Pole::new(pole);
    }

    pub(super) fn set_release(&mut self, pole: f64) {
        self.release = Pole::new(pole);
    }

    pub(super) fn reset(&mut self) {
        self.state = [0.0; 2];
    }

    /// Smooths `values` in place, from inside a kernel.
    #[inline(always)]
    pub(super) fn smooth<S: Simd>(&mut self, simd: S, values: &mut [f32]) {
        let lanes = S::f32s::LEN;
        let (whole, rest) = values.split_at_mut(values.len() / lanes * lanes);
        if !whole.is_empty() {
            // Two short loops overlap their iterations better than one long one.
            let [mut held, mut out] = self.state;
            let release = Scan::new(simd, &self.release);
            for vector in whole.chunks_exact_mut(lanes) {
                let x = S::f32s::from_slice(simd, vector);
                release.hold(x, &mut held).store_slice(vector);
            }
            let attack = Scan::new(simd, &self.attack);
            for vector in whole.chunks_exact_mut(lanes) {
                let x = S::f32s::from_slice(simd, vector);
                attack.lag(x, &mut out).store_slice(vector);
            }
            self.state = [held, out];
        }
        for value in rest {
            *value = self.tick(*value);
        }
    }

    /// [`smooth`](Self::smooth) as a kernel of its own, which is compiled only once for each level.
    #[inline(never)]
    pub(super) fn follow(&mut self, kernels: Kernels, values: &mut [f32]) {
        vectorised!(kernels, simd => self.smooth(simd, values));
    }

    #[inline(always)]
    fn tick(&mut self, x: f32) -> f32 {
        let (x, attack, release) = (
            f64::from(x),
            self.attack.squares[0],
            self.release.squares[0],
        );
        let [held, out] = &mut self.state;
        *held = x.max(release * *held + (1.0 - release) * x);
        *out = attack * *out + (1.0 - attack) * *held;
        *out as f32
    }
}
