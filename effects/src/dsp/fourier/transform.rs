//! A complex transform that works in place and leaves its bins scrambled.
//!
//! N values are a polynomial modulo xᴺ − c. Every xᵐ − c is split into xᵐᐟ² ∓ √c, or likewise
//! into three, until only its values at the roots of c are left. The way back multiplies by N.
//!
//! The data is a row of [pairs](super::pair).

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use fearless_simd::prelude::*;

use super::pair::{Pair, add, load, rotate, splat, store, subtract};
use crate::dsp::aligned::Aligned;
use crate::dsp::resources::{OutOfMemory, Resources};
use crate::dsp::schedule::Task;

/// One trip through the data.
#[derive(Clone, Copy)]
pub(crate) struct Pass {
    /// How many pairs one unit of work joins.
    radix: u32,
    /// How many pairs apart they are. It is 0 in the last pass, which splits within vectors.
    stride: u32,
    first_root: u32,
}

impl Pass {
    /// Whether it works within each run of this many pairs.
    pub(crate) fn stays_within(self, pairs: usize) -> bool {
        (self.radix * self.stride) as usize <= pairs
    }

    /// Its work on these pairs, which it stays within.
    pub(crate) fn task(self, pairs: Range<usize>) -> Task<Self> {
        let radix = self.radix as usize;
        let cycles = radix as f64 * if self.stride == 0 { 14.0 } else { 6.0 };
        Task::new(self, pairs.start / radix..pairs.end / radix, cycles)
    }
}

/// Unless `FUSED`, every SIMD level gives the same bits.
pub(crate) struct Transform<const FUSED: bool> {
    passes: Box<[Pass]>,
    /// What each polynomial's split turns by, pass after pass.
    roots: Box<[[[f32; 2]; 3]]>,
    /// For each two pairs, a pair of roots for each split that falls within a vector.
    lane_roots: Aligned<f32>,
}

fn root(angle: f64) -> [f32; 2] {
    let (sin, cos) = angle.sin_cos();
    [cos as f32, sin as f32]
}

/// The angle of each c, once every polynomial is split in this many.
fn split(angles: &[f64], parts: u32) -> Vec<f64> {
    let roots =
        |&angle: &f64| (0..parts).map(move |k| (angle + TAU * f64::from(k)) / f64::from(parts));
    angles.iter().flat_map(roots).collect()
}

impl<const FUSED: bool> Transform<FUSED> {
    /// A transform of `size` values, with c at this `angle`. The size is a multiple of 32, with no
    /// prime factor above 3.
    pub(crate) fn new(
        resources: Resources<'_>,
        size: usize,
        angle: f64,
    ) -> Result<Self, OutOfMemory> {
        let lanes = resources.kernels.f32_lanes();
        let splits = lanes.ilog2() as usize;
        let mut lane_roots = Aligned::new(resources, size * splits)?;
        resources.reserve(size / lanes * size_of::<[[f32; 2]; 3]>() / 2)?;
        let (mut passes, mut roots, mut angles) = (Vec::new(), Vec::new(), vec![angle]);
        let mut stride = (size / lanes) as u32;
        while stride > 1 {
            let radix = match stride {
                _ if stride.is_multiple_of(3) => 3,
                _ if stride.ilog2() % 2 == 1 => 2,
                _ => 4,
            };
            stride /= radix;
            passes.push(Pass {
                radix,
                stride,
                first_root: roots.len() as u32,
            });
            roots.extend(angles.iter().map(|angle| match radix {
                3 => [angle / 3.0, 2.0 * angle / 3.0, 0.0].map(root),
                _ => [angle / 2.0, angle / 4.0, angle / 4.0 + PI / 2.0].map(root),
            }));
            angles = match radix {
                4 => split(&split(&angles, 2), 2),
                _ => split(&angles, radix),
            };
        }
        passes.push(Pass {
            radix: 2,
            stride: 0,
            first_root: 0,
        });
        for (two, table) in angles
            .chunks(2)
            .zip(lane_roots.chunks_mut(2 * lanes * splits))
        {
            // Interleaving puts polynomial k of n in lanes k, k + n, and so on.
            let mut angles = two.to_vec();
            for pair in table.chunks_mut(2 * lanes) {
                for (first, angle) in angles.iter().enumerate() {
                    let [cos, sin] = root(angle / 2.0);
                    for lane in (first..lanes).step_by(angles.len()) {
                        (pair[lane], pair[lanes + lane]) = (cos, sin);
                    }
                }
                angles = split(&angles, 2);
            }
        }
        Ok(Self {
            passes: passes.into(),
            roots: roots.into(),
            lane_roots,
        })
    }

    /// In the order of the way there.
    pub(crate) fn passes(&self) -> impl DoubleEndedIterator<Item = Pass> + Clone {
        self.passes.iter().copied()
    }

    /// The whole way there, at once.
    #[inline(always)]
    pub(crate) fn forward<S: Simd>(&self, simd: S, data: &mut [f32]) {
        let pairs = data.len() / (2 * S::f32s::LEN);
        for pass in self.passes() {
            self.run::<S, false>(simd, pass, 0..pairs / pass.radix as usize, data);
        }
    }

    /// Does these units of a pass's [task](Pass::task), or undoes them.
    #[inline(always)]
    pub(crate) fn run<S: Simd, const BACK: bool>(
        &self,
        simd: S,
        pass: Pass,
        units: Range<usize>,
        data: &mut [f32],
    ) {
        let roots = &self.roots[pass.first_root as usize..];
        match (pass.radix, pass.stride as usize) {
            (_, 0) => self.split_lanes::<S, BACK>(simd, units, data),
            // A constant stride spares the shortest polynomials their bookkeeping.
            (4, 1) => Self::split_pairs::<S, BACK, 4>(simd, roots, 1, units, data),
            (4, stride) => Self::split_pairs::<S, BACK, 4>(simd, roots, stride, units, data),
            (3, stride) => Self::split_pairs::<S, BACK, 3>(simd, roots, stride, units, data),
            (_, stride) => Self::split_pairs::<S, BACK, 2>(simd, roots, stride, units, data),
        }
    }

    #[inline(always)]
    fn split_pairs<S: Simd, const BACK: bool, const RADIX: usize>(
        simd: S,
        roots: &[[[f32; 2]; 3]],
        stride: usize,
        units: Range<usize>,
        data: &mut [f32],
    ) {
        let pair = 2 * S::f32s::LEN;
        let (mut polynomial, mut first) = (units.start / stride, units.start % stride);
        let mut left = units.len();
        while left > 0 {
            let (count, leg) = (left.min(stride - first), stride * pair);
            let (a, rest) = data[polynomial * RADIX * leg..][..RADIX * leg].split_at_mut(leg);
            let (b, rest) = rest.split_at_mut(leg);
            let legs = pairs::<S>(a, first, count).zip(pairs::<S>(b, first, count));
            let [one, two, three] = roots[polynomial];
            let (one, two, three) = (splat(simd, one), splat(simd, two), splat(simd, three));
            match RADIX {
                2 => {
                    for (a, b) in legs {
                        let (x, y) = Self::halve::<S, BACK>(load(simd, a), load(simd, b), one);
                        store::<S>(x, a);
                        store::<S>(y, b);
                    }
                }
                3 => {
                    for ((a, b), c) in legs.zip(pairs::<S>(rest, first, count)) {
                        let values = [load(simd, a), load(simd, b), load(simd, c)];
                        let [x, y, z] = Self::trisect::<S, BACK>(values, one, two);
                        store::<S>(x, a);
                        store::<S>(y, b);
                        store::<S>(z, c);
                    }
                }
                _ => {
                    let (c, d) = rest.split_at_mut(leg);
                    let others = pairs::<S>(c, first, count).zip(pairs::<S>(d, first, count));
                    for ((a, b), (c, d)) in legs.zip(others) {
                        let values = [load(simd, a), load(simd, b), load(simd, c), load(simd, d)];
                        let [w, x, y, z] = Self::quarter::<S, BACK>(values, one, two, three);
                        store::<S>(w, a);
                        store::<S>(x, b);
                        store::<S>(y, c);
                        store::<S>(z, d);
                    }
                }
            }
            (polynomial, first, left) = (polynomial + 1, 0, left - count);
        }
    }

    #[inline(always)]
    fn split_lanes<S: Simd, const BACK: bool>(
        &self,
        simd: S,
        twos: Range<usize>,
        data: &mut [f32],
    ) {
        let (pair, splits) = (2 * S::f32s::LEN, S::f32s::LEN.ilog2() as usize);
        let tables = self.lane_roots[twos.start * pair * splits..].chunks_exact(pair * splits);
        let twos = data[twos.start * 2 * pair..twos.end * 2 * pair].chunks_exact_mut(2 * pair);
        for (two, table) in twos.zip(tables) {
            let (mut a, mut b) = (load(simd, two), load(simd, &two[pair..]));
            for split in 0..splits {
                if BACK {
                    let root = load(simd, &table[(splits - 1 - split) * pair..]);
                    (a, b) = Self::halve::<S, true>(a, b, root);
                    ((a[0], b[0]), (a[1], b[1])) =
                        (a[0].deinterleave(b[0]), a[1].deinterleave(b[1]));
                } else {
                    ((a[0], b[0]), (a[1], b[1])) = (a[0].interleave(b[0]), a[1].interleave(b[1]));
                    (a, b) = Self::halve::<S, false>(a, b, load(simd, &table[split * pair..]));
                }
            }
            store::<S>(a, two);
            store::<S>(b, &mut two[pair..]);
        }
    }

    /// (a + root·b, a − root·b), or twice the inverse of that.
    #[inline(always)]
    fn halve<S: Simd, const BACK: bool>(
        a: Pair<S>,
        b: Pair<S>,
        root: Pair<S>,
    ) -> (Pair<S>, Pair<S>) {
        if BACK {
            (
                add::<S>(a, b),
                rotate::<S, true, FUSED>(subtract::<S>(a, b), root),
            )
        } else {
            let b = rotate::<S, false, FUSED>(b, root);
            (add::<S>(a, b), subtract::<S>(a, b))
        }
    }

    /// Halves, and halves each half.
    #[inline(always)]
    fn quarter<S: Simd, const BACK: bool>(
        [mut a, mut b, mut c, mut d]: [Pair<S>; 4],
        root: Pair<S>,
        low_root: Pair<S>,
        high_root: Pair<S>,
    ) -> [Pair<S>; 4] {
        if BACK {
            (a, b) = Self::halve::<S, true>(a, b, low_root);
            (c, d) = Self::halve::<S, true>(c, d, high_root);
        }
        (a, c) = Self::halve::<S, BACK>(a, c, root);
        (b, d) = Self::halve::<S, BACK>(b, d, root);
        if !BACK {
            (a, b) = Self::halve::<S, false>(a, b, low_root);
            (c, d) = Self::halve::<S, false>(c, d, high_root);
        }
        [a, b, c, d]
    }

    /// a + x·b + x²·c at `root` and at each third of a turn on, or three times the inverse of that.
    #[inline(always)]
    fn trisect<S: Simd, const BACK: bool>(
        [a, mut b, mut c]: [Pair<S>; 3],
        root: Pair<S>,
        square: Pair<S>,
    ) -> [Pair<S>; 3] {
        const SIN_THIRD: f32 = 0.866_025_4;
        if !BACK {
            (b, c) = (
                rotate::<S, false, FUSED>(b, root),
                rotate::<S, false, FUSED>(c, square),
            );
        }
        let (sum, difference) = (add::<S>(b, c), subtract::<S>(b, c));
        let middle = [a[0] - sum[0] * 0.5, a[1] - sum[1] * 0.5];
        let across = [difference[1] * -SIN_THIRD, difference[0] * SIN_THIRD];
        (b, c) = (add::<S>(middle, across), subtract::<S>(middle, across));
        if BACK {
            (b, c) = (
                rotate::<S, true, FUSED>(c, root),
                rotate::<S, true, FUSED>(b, square),
            );
        }
        [add::<S>(a, sum), b, c]
    }
}

#[inline(always)]
fn pairs<S: Simd>(
    data: &mut [f32],
    first: usize,
    count: usize,
) -> std::slice::ChunksExactMut<'_, f32> {
    let pair = 2 * S::f32s::LEN;
    data[first * pair..][..count * pair].chunks_exact_mut(pair)
}
