//! The spectra of a row of partitions, laid out for multiplying.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::transform::{load, store};
use crate::dsp::aligned::Aligned;
use crate::plan::{Problem, Setup};

/// For each pair of bins, that pair of every partition. A sum over the partitions then reads
/// straight through memory and stays in registers.
pub(super) struct Spectra {
    values: Aligned<f32>,
    slots: usize,
}

impl Spectra {
    pub(super) fn new(setup: &mut Setup<'_>, size: usize, slots: usize) -> Result<Self, Problem> {
        Ok(Self {
            values: Aligned::new(setup, 2 * size * slots)?,
            slots,
        })
    }

    pub(super) fn slots(&self) -> usize {
        self.slots
    }

    pub(super) fn clear(&mut self) {
        self.values.fill(0.0);
    }

    /// Stores these pairs of a spectrum as the partition in `slot`.
    #[inline(always)]
    pub(super) fn file<S: Simd>(
        &mut self,
        simd: S,
        slot: usize,
        pairs: Range<usize>,
        spectrum: &[f32],
    ) {
        let (pair, values) = (2 * S::f32s::LEN, &mut *self.values);
        for index in pairs {
            store::<S>(
                load(simd, &spectrum[index * pair..]),
                &mut values[(index * self.slots + slot) * pair..],
            );
        }
    }

    /// Sums the products of these inputs, from the `newest` on, with the partitions of a response.
    /// The sum is added to these pairs of `spectrum`, or replaces them.
    #[inline(always)]
    pub(super) fn multiply<S: Simd>(
        &self,
        simd: S,
        newest: usize,
        response: &Self,
        pairs: Range<usize>,
        spectrum: &mut [f32],
        add: bool,
    ) {
        let (pair, zero) = (2 * S::f32s::LEN, S::f32s::splat(simd, 0.0));
        let (row, inputs, responses) = (self.slots * pair, &*self.values, &*response.values);
        for index in pairs {
            let (older, newer) = inputs[index * row..][..row].split_at(newest * pair);
            let (early, late) = responses[index * row..][..row].split_at(newer.len());
            let bins = &mut spectrum[index * pair..];
            let [re, im] = if add { load(simd, bins) } else { [zero; 2] };
            let mut sums = [re, zero, im, zero];
            for (inputs, responses) in [(newer, early), (older, late)] {
                for (input, response) in inputs.chunks_exact(pair).zip(responses.chunks_exact(pair))
                {
                    let ([a, b], [c, d]) = (load(simd, input), load(simd, response));
                    sums = [
                        a.mul_add(c, sums[0]),
                        b.mul_add(d, sums[1]),
                        a.mul_add(d, sums[2]),
                        b.mul_add(c, sums[3]),
                    ];
                }
            }
            store::<S>([sums[0] - sums[1], sums[2] + sums[3]], bins);
        }
    }
}
