//! The spectra of a row of partitions, laid out for multiplying.

use std::ops::Range;

use fearless_simd::prelude::*;
use num_complex::Complex32;

use crate::dsp::aligned::Aligned;
use crate::plan::{Problem, Setup};

/// For each vector-wide group of bins, for each partition, the real parts and then the imaginary.
/// A sum over partitions then reads straight through memory and stays in registers.
pub(super) struct Spectra {
    values: Aligned<f32>,
    slots: usize,
}

impl Spectra {
    pub(super) fn new(
        setup: &mut Setup<'_>,
        groups: usize,
        lanes: usize,
        slots: usize,
    ) -> Result<Self, Problem> {
        Ok(Self {
            values: Aligned::new(setup, groups * slots * 2 * lanes)?,
            slots,
        })
    }

    pub(super) fn slots(&self) -> usize {
        self.slots
    }

    pub(super) fn clear(&mut self) {
        self.values.fill(0.0);
    }

    /// Stores these groups of a spectrum as the partition in `slot`.
    #[inline(always)]
    pub(super) fn file<S: Simd>(
        &mut self,
        simd: S,
        slot: usize,
        groups: Range<usize>,
        spectrum: &[Complex32],
    ) {
        let (lanes, values) = (S::f32s::LEN, &mut *self.values);
        for group in groups {
            let (low, high) = load::<S>(simd, &bytemuck::cast_slice(spectrum)[2 * group * lanes..]);
            store::<S>(
                low.deinterleave(high),
                &mut values[2 * (group * self.slots + slot) * lanes..],
            );
        }
    }

    /// Sums the products of these inputs, from the `newest` on, with the partitions of a response.
    /// The sum is added to these groups of `spectrum`, or replaces them.
    #[inline(always)]
    pub(super) fn multiply<S: Simd>(
        &self,
        simd: S,
        newest: usize,
        response: &Self,
        groups: Range<usize>,
        spectrum: &mut [Complex32],
        add: bool,
    ) {
        let pair = 2 * S::f32s::LEN;
        let (row, inputs, responses) = (self.slots * pair, &*self.values, &*response.values);
        for group in groups {
            let (older, newer) = inputs[group * row..][..row].split_at(newest * pair);
            let (early, late) = responses[group * row..][..row].split_at(newer.len());
            let mut sums = [S::f32s::splat(simd, 0.0); 4];
            for (inputs, responses) in [(newer, early), (older, late)] {
                for (input, response) in inputs.chunks_exact(pair).zip(responses.chunks_exact(pair))
                {
                    let ((a, b), (c, d)) = (load(simd, input), load(simd, response));
                    sums = [
                        a.mul_add(c, sums[0]),
                        b.mul_add(d, sums[1]),
                        a.mul_add(d, sums[2]),
                        b.mul_add(c, sums[3]),
                    ];
                }
            }
            let bins = &mut bytemuck::cast_slice_mut(spectrum)[group * pair..];
            let (mut low, mut high) = (sums[0] - sums[1]).interleave(sums[2] + sums[3]);
            if add {
                let before = load(simd, bins);
                (low, high) = (low + before.0, high + before.1);
            }
            store::<S>((low, high), bins);
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32]) -> (S::f32s, S::f32s) {
    let (first, second) = values[..2 * S::f32s::LEN].split_at(S::f32s::LEN);
    (
        S::f32s::from_slice(simd, first),
        S::f32s::from_slice(simd, second),
    )
}

#[inline(always)]
fn store<S: Simd>(vectors: (S::f32s, S::f32s), values: &mut [f32]) {
    let (first, second) = values[..2 * S::f32s::LEN].split_at_mut(S::f32s::LEN);
    vectors.0.store_slice(first);
    vectors.1.store_slice(second);
}
