//! A Fourier transform made for convolving on the audio thread.
//!
//! `realfft` needs up to 2.8 KB of stack and cannot be paused, and convolution has no use for
//! ordered bins. So this one runs a pass at a time, in place, and leaves its bins scrambled.
//!
//! 2N real samples are a polynomial modulo x²ᴺ + 1, which is the same as N complex ones modulo
//! xᴺ − i: the first half of the samples are the real parts, and the second the imaginary. Every
//! xᵐ − c is split into xᵐᐟ² ∓ √c, until only values are left. Multiplying those convolves,
//! with a wrap-around that overlap-save discards.
//!
//! Data is a row of *pairs*: a vector of real parts, then a vector of imaginary parts.

use std::f64::consts::{FRAC_PI_2, PI};
use std::ops::Range;

use fearless_simd::prelude::*;

use crate::dsp::aligned::Aligned;
use crate::dsp::resources::{OutOfMemory, Resources};

/// A vector of complex numbers.
pub(super) type Pair<S> = [<S as Simd>::f32s; 2];

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, values: &[f32]) -> Pair<S> {
    let (re, im) = values[..2 * S::f32s::LEN].split_at(S::f32s::LEN);
    [S::f32s::from_slice(simd, re), S::f32s::from_slice(simd, im)]
}

#[inline(always)]
pub(super) fn store<S: Simd>(pair: Pair<S>, values: &mut [f32]) {
    let (re, im) = values[..2 * S::f32s::LEN].split_at_mut(S::f32s::LEN);
    pair[0].store_slice(re);
    pair[1].store_slice(im);
}

#[inline(always)]
pub(super) fn add<S: Simd>(a: Pair<S>, b: Pair<S>) -> Pair<S> {
    [a[0] + b[0], a[1] + b[1]]
}

/// (a + w·b, a − w·b), or twice the inverse of that.
#[inline(always)]
fn butterfly<S: Simd, const INVERSE: bool>(
    a: Pair<S>,
    b: Pair<S>,
    [cos, sin]: Pair<S>,
) -> (Pair<S>, Pair<S>) {
    if INVERSE {
        let (re, im) = (a[0] - b[0], a[1] - b[1]);
        (
            [a[0] + b[0], a[1] + b[1]],
            [re.mul_add(cos, im * sin), im.mul_sub(cos, re * sin)],
        )
    } else {
        let (re, im) = (b[0].mul_sub(cos, b[1] * sin), b[1].mul_add(cos, b[0] * sin));
        ([a[0] + re, a[1] + im], [a[0] - re, a[1] - im])
    }
}

/// Each pair of the first half, with its match in the second.
#[inline(always)]
fn halves(data: &mut [f32], pair: usize) -> impl Iterator<Item = (&mut [f32], &mut [f32])> {
    let (low, high) = data.split_at_mut(data.len() / 2);
    low.chunks_exact_mut(pair).zip(high.chunks_exact_mut(pair))
}

pub(super) struct Transform {
    /// √c for each polynomial that is split, as a binary heap.
    roots: Box<[[f32; 2]]>,
    /// For each two pairs, a pair of roots for each split that falls within a vector.
    lane_roots: Aligned<f32>,
}

impl Transform {
    /// A transform of `pairs` pairs, which is a power of two, and at least 2.
    pub(super) fn new(
        resources: Resources<'_>,
        pairs: usize,
        lanes: usize,
    ) -> Result<Self, OutOfMemory> {
        let mut roots = resources.buffer(pairs)?;
        // The angle of each polynomial's c.
        let mut angles = vec![FRAC_PI_2; 2 * pairs];
        for node in 1..pairs {
            let half = angles[node] / 2.0;
            (angles[2 * node], angles[2 * node + 1]) = (half, half + PI);
            roots[node] = [half.cos() as f32, half.sin() as f32];
        }
        let splits = lanes.ilog2() as usize;
        let mut lane_roots = Aligned::new(resources, pairs * lanes * splits)?;
        for (two, table) in angles[pairs..]
            .chunks(2)
            .zip(lane_roots.chunks_mut(2 * lanes * splits))
        {
            // Interleaving puts polynomial k of n in lanes k, k + n, and so on.
            let mut angles = two.to_vec();
            for pair in table.chunks_mut(2 * lanes) {
                for (first, angle) in angles.iter().enumerate() {
                    let (sin, cos) = (angle / 2.0).sin_cos();
                    for lane in (first..lanes).step_by(angles.len()) {
                        (pair[lane], pair[lanes + lane]) = (cos as f32, sin as f32);
                    }
                }
                angles = angles
                    .iter()
                    .flat_map(|angle| [angle / 2.0, angle / 2.0 + PI])
                    .collect();
            }
        }
        Ok(Self { roots, lane_roots })
    }

    /// How many passes it takes until each polynomial is one pair.
    pub(super) fn passes(&self) -> u32 {
        self.roots.len().ilog2().div_ceil(2)
    }

    #[inline(always)]
    fn root<S: Simd>(&self, simd: S, node: usize) -> Pair<S> {
        let [cos, sin] = self.roots[node];
        [S::f32s::splat(simd, cos), S::f32s::splat(simd, sin)]
    }

    /// Does one pass, or undoes it. It splits twice, unless only one split is left.
    #[inline(always)]
    pub(super) fn pass<S: Simd, const INVERSE: bool>(&self, simd: S, pass: u32, data: &mut [f32]) {
        let (pair, length) = (2 * S::f32s::LEN, data.len() >> (2 * pass));
        for (polynomial, node) in data.chunks_exact_mut(length).zip(1 << (2 * pass)..) {
            let root = self.root(simd, node);
            let (low, high) = polynomial.split_at_mut(length / 2);
            if length == 2 * pair {
                let (a, b) = butterfly::<S, INVERSE>(load(simd, low), load(simd, high), root);
                store::<S>(a, low);
                store::<S>(b, high);
                continue;
            }
            let (low_root, high_root) = (self.root(simd, 2 * node), self.root(simd, 2 * node + 1));
            for ((first, second), (third, fourth)) in halves(low, pair).zip(halves(high, pair)) {
                let (mut a, mut b) = (load(simd, first), load(simd, second));
                let (mut c, mut d) = (load(simd, third), load(simd, fourth));
                if INVERSE {
                    (a, b) = butterfly::<S, true>(a, b, low_root);
                    (c, d) = butterfly::<S, true>(c, d, high_root);
                }
                (a, c) = butterfly::<S, INVERSE>(a, c, root);
                (b, d) = butterfly::<S, INVERSE>(b, d, root);
                if !INVERSE {
                    (a, b) = butterfly::<S, false>(a, b, low_root);
                    (c, d) = butterfly::<S, false>(c, d, high_root);
                }
                store::<S>(a, first);
                store::<S>(b, second);
                store::<S>(c, third);
                store::<S>(d, fourth);
            }
        }
    }

    /// Does the splits that come after the passes, or undoes them, on an even range of pairs.
    #[inline(always)]
    pub(super) fn split_lanes<S: Simd, const INVERSE: bool>(
        &self,
        simd: S,
        pairs: Range<usize>,
        data: &mut [f32],
    ) {
        let (pair, splits) = (2 * S::f32s::LEN, S::f32s::LEN.ilog2() as usize);
        let tables = self.lane_roots[pairs.start / 2 * pair * splits..].chunks_exact(pair * splits);
        for (two, table) in data[pairs.start * pair..pairs.end * pair]
            .chunks_exact_mut(2 * pair)
            .zip(tables)
        {
            let (mut a, mut b) = (load(simd, two), load(simd, &two[pair..]));
            for split in 0..splits {
                if INVERSE {
                    (a, b) = butterfly::<S, true>(
                        a,
                        b,
                        load(simd, &table[(splits - 1 - split) * pair..]),
                    );
                    ((a[0], b[0]), (a[1], b[1])) =
                        (a[0].deinterleave(b[0]), a[1].deinterleave(b[1]));
                } else {
                    ((a[0], b[0]), (a[1], b[1])) = (a[0].interleave(b[0]), a[1].interleave(b[1]));
                    (a, b) = butterfly::<S, false>(a, b, load(simd, &table[split * pair..]));
                }
            }
            store::<S>(a, two);
            store::<S>(b, &mut two[pair..]);
        }
    }
}
