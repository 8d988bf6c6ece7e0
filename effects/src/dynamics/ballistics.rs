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
//! Write `held` as `slow + excess`, where `slow` is x through a plain one-pole at r. Then
//! `excess[n] = max(x[n] − slow[n], r·excess[n−1])`, and all three recurrences are prefix scans.

use fearless_simd::prelude::*;

use crate::dsp::simd::{Kernels, vectorised};

/// A pole's powers from the first up, one for each lane of the widest vector.
#[derive(Clone, Copy, Default)]
struct Powers([f64; 8]);

impl Powers {
    fn new(pole: f64) -> Self {
        let mut power = 1.0;
        Self(std::array::from_fn(|_| {
            power *= pole;
            power
        }))
    }
}

/// Runs `y[n] = pole·y[n−1] + x[n]` across the lanes, or with `MAX` the greater of the two terms.
struct Scan<S: Simd, const MAX: bool> {
    simd: S,
    powers: S::f64s,
    /// The pole to the power 1, 2 and 4, in all but that many low lanes.
    steps: [S::f64s; 3],
    /// The last output, in every lane.
    last: S::f64s,
}

impl<S: Simd, const MAX: bool> Scan<S, MAX> {
    #[inline(always)]
    fn new(simd: S, Powers(powers): &Powers, last: f64) -> Self {
        let (lanes, zero) = (
            S::f64s::from_fn(simd, |lane| lane as f64),
            S::f64s::splat(simd, 0.0),
        );
        let mut steps = [zero; 3];
        for (step, distance) in steps.iter_mut().zip([1, 2, 4]) {
            *step = lanes
                .simd_ge(distance as f64)
                .select(S::f64s::splat(simd, powers[distance - 1]), zero);
        }
        Self {
            simd,
            powers: S::f64s::from_slice(simd, &powers[..S::f64s::LEN]),
            steps,
            last: S::f64s::splat(simd, last),
        }
    }

    #[inline(always)]
    fn join(earlier: S::f64s, decay: S::f64s, now: S::f64s) -> S::f64s {
        if MAX {
            (earlier * decay).max(now)
        } else {
            earlier.mul_add(decay, now)
        }
    }

    #[inline(always)]
    fn next(&mut self, mut x: S::f64s) -> S::f64s {
        let lanes = S::f64s::LEN;
        x = Self::join(x.rotate_elements_right::<1>(), self.steps[0], x);
        if lanes > 2 {
            x = Self::join(x.rotate_elements_right::<2>(), self.steps[1], x);
        }
        if lanes > 4 {
            x = Self::join(x.rotate_elements_right::<4>(), self.steps[2], x);
        }
        x = Self::join(self.last, self.powers, x);
        self.last = S::f64s::splat(self.simd, x.as_slice()[lanes - 1]);
        x
    }
}

/// Smooths a signal that is never negative. It runs in f64, since f32 stalls on a long release.
#[derive(Clone, Copy, Default)]
pub(super) struct Ballistics {
    attack: Powers,
    release: Powers,
    /// `slow`, `excess` and `out` at the last frame.
    state: [f64; 3],
}

impl Ballistics {
    pub(super) fn set_attack(&mut self, pole: f64) {
        self.attack = Powers::new(pole);
    }

    pub(super) fn set_release(&mut self, pole: f64) {
        self.release = Powers::new(pole);
    }

    pub(super) fn reset(&mut self) {
        self.state = [0.0; 3];
    }

    /// Smooths `values` in place, from inside a kernel.
    #[inline(always)]
    pub(super) fn smooth<S: Simd>(&mut self, simd: S, values: &mut [f32]) {
        let (lanes, count) = (S::f32s::LEN, values.len() / S::f32s::LEN);
        if count > 0 {
            let mut slow = Scan::<S, false>::new(simd, &self.release, self.state[0]);
            let mut excess = Scan::<S, true>::new(simd, &self.release, self.state[1]);
            let mut out = Scan::<S, false>::new(simd, &self.attack, self.state[2]);
            let (release_gain, attack_gain) = (1.0 - self.release.0[0], 1.0 - self.attack.0[0]);
            let [mut x, mut slowed, mut held] = [[S::f64s::splat(simd, 0.0); 2]; 3];
            // Each scan runs a vector behind the last, so that none waits for another.
            for turn in 0..count + 2 {
                if turn >= 2 {
                    let early = out.next(held[0] * attack_gain);
                    early
                        .narrow(out.next(held[1] * attack_gain))
                        .store_slice(&mut values[(turn - 2) * lanes..][..lanes]);
                }
                if (1..=count).contains(&turn) {
                    held = [
                        slowed[0] + excess.next(x[0] - slowed[0]),
                        slowed[1] + excess.next(x[1] - slowed[1]),
                    ];
                }
                if turn < count {
                    x = S::f32s::from_slice(simd, &values[turn * lanes..][..lanes])
                        .widen()
                        .into();
                    slowed = [
                        slow.next(x[0] * release_gain),
                        slow.next(x[1] * release_gain),
                    ];
                }
            }
            self.state = [
                slow.last.as_slice()[0],
                excess.last.as_slice()[0],
                out.last.as_slice()[0],
            ];
        }
        for value in &mut values[count * lanes..] {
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
        let (x, attack, release) = (f64::from(x), self.attack.0[0], self.release.0[0]);
        let [slow, excess, out] = &mut self.state;
        *slow = release * *slow + (1.0 - release) * x;
        *excess = (release * *excess).max(x - *slow);
        *out = attack * *out + (1.0 - attack) * (*slow + *excess);
        *out as f32
    }
}
