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

    /// Runs `y[n] = join(pole·y[n−1], x[n])` across the lanes, from `y[−1]` in each lane of `last`.
    #[inline(always)]
    fn scan<S: Simd, const MAX: bool>(
        &self,
        simd: S,
        mut x: S::f64s,
        last: &mut S::f64s,
    ) -> S::f64s {
        let lanes = S::f64s::LEN;
        x = join::<S, MAX>(
            x.shift_elements_right::<1>(0.0),
            S::f64s::splat(simd, self.0[0]),
            x,
        );
        if lanes > 2 {
            x = join::<S, MAX>(
                x.shift_elements_right::<2>(0.0),
                S::f64s::splat(simd, self.0[1]),
                x,
            );
        }
        if lanes > 4 {
            x = join::<S, MAX>(
                x.shift_elements_right::<4>(0.0),
                S::f64s::splat(simd, self.0[3]),
                x,
            );
        }
        x = join::<S, MAX>(*last, S::f64s::from_slice(simd, &self.0[..lanes]), x);
        *last = S::f64s::splat(simd, x.as_slice()[lanes - 1]);
        x
    }
}

#[inline(always)]
fn join<S: Simd, const MAX: bool>(earlier: S::f64s, decay: S::f64s, now: S::f64s) -> S::f64s {
    if MAX {
        (earlier * decay).max(now)
    } else {
        earlier.mul_add(decay, now)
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

/// The state of [`Ballistics`] while it is in registers.
struct Running<S: Simd>([S::f64s; 3]);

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
        let mut vectors = values.chunks_exact_mut(S::f32s::LEN);
        let mut running = self.begin(simd);
        for vector in &mut vectors {
            self.step(simd, S::f32s::from_slice(simd, vector), &mut running)
                .store_slice(vector);
        }
        self.end(running);
        for value in vectors.into_remainder() {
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

    #[inline(always)]
    fn begin<S: Simd>(&self, simd: S) -> Running<S> {
        let [slow, excess, out] = self.state;
        Running([
            S::f64s::splat(simd, slow),
            S::f64s::splat(simd, excess),
            S::f64s::splat(simd, out),
        ])
    }

    #[inline(always)]
    fn step<S: Simd>(&self, simd: S, x: S::f32s, running: &mut Running<S>) -> S::f32s {
        let (early, late) = x.widen();
        let early = self.half_step(simd, early, running);
        early.narrow(self.half_step(simd, late, running))
    }

    #[inline(always)]
    fn half_step<S: Simd>(
        &self,
        simd: S,
        x: S::f64s,
        Running([slow, excess, out]): &mut Running<S>,
    ) -> S::f64s {
        let slow = self
            .release
            .scan::<S, false>(simd, x * (1.0 - self.release.0[0]), slow);
        let excess = self.release.scan::<S, true>(simd, x - slow, excess);
        self.attack
            .scan::<S, false>(simd, (slow + excess) * (1.0 - self.attack.0[0]), out)
    }

    #[inline(always)]
    fn end<S: Simd>(&mut self, Running([slow, excess, out]): Running<S>) {
        self.state = [slow.as_slice()[0], excess.as_slice()[0], out.as_slice()[0]];
    }
}
