//! The spectra of a row of partitions, laid out for multiplying.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::dsp::aligned::Aligned;
use crate::dsp::fourier::pair::{Pair, load, store};
use crate::dsp::resources::{OutOfMemory, Resources};

/// For each pair of bins, that pair of every partition. A sum over the partitions then reads
/// straight through memory and stays in registers.
pub(super) struct Spectra {
    values: Aligned<f32>,
    slots: usize,
}

impl Spectra {
    pub(super) fn new(
        resources: Resources<'_>,
        size: usize,
        slots: usize,
    ) -> Result<Self, OutOfMemory> {
        Ok(Self {
            values: Aligned::new(resources, 2 * size * slots)?,
            slots,
        })
    }

    pub(super) fn slots(&self) -> usize {
        self.slots
    }

    /// All that it holds, to be cleared.
    pub(super) fn values_mut(&mut self) -> &mut Aligned<f32> {
        &mut self.values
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

    /// One pair of every partition.
    #[inline(always)]
    fn row<S: Simd>(&self, index: usize) -> &[f32] {
        let length = self.slots * 2 * S::f32s::LEN;
        &self.values[index * length..][..length]
    }

    /// The product of one pair of the `newest` input with the first partition of a response.
    #[inline(always)]
    pub(super) fn newest_product<S: Simd>(
        &self,
        simd: S,
        newest: usize,
        response: &Self,
        index: usize,
    ) -> Pair<S> {
        let input = load(simd, &self.row::<S>(index)[newest * 2 * S::f32s::LEN..]);
        Sum::new(simd)
            .add(input, load(simd, response.row::<S>(index)))
            .total()
    }

    /// Sums the products of one pair of the inputs, from the `newest` on, with the partitions of a
    /// response. Also gives the next such sum, less its [`newest_product`](Self::newest_product).
    ///
    /// Memory bounds this work, and the second sum reads no more of it.
    #[inline(always)]
    pub(super) fn two_sums<S: Simd>(
        &self,
        simd: S,
        newest: usize,
        response: &Self,
        index: usize,
    ) -> [Pair<S>; 2] {
        let pair = 2 * S::f32s::LEN;
        let (older, newer) = self.row::<S>(index).split_at(newest * pair);
        let (early, late) = response.row::<S>(index).split_at(newer.len());
        let (mut now, mut next) = (Sum::new(simd), Sum::new(simd));
        let mut later_input = [S::f32s::splat(simd, 0.0); 2];
        for (inputs, responses) in [(newer, early), (older, late)] {
            for (input, response) in inputs.chunks_exact(pair).zip(responses.chunks_exact(pair)) {
                let (input, response) = (load(simd, input), load(simd, response));
                (now, next) = (now.add(input, response), next.add(later_input, response));
                later_input = input;
            }
        }
        [now.total(), next.total()]
    }
}

/// A sum of complex products, in four parts that do not wait for each other.
struct Sum<S: Simd>([S::f32s; 4]);

impl<S: Simd> Sum<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self([S::f32s::splat(simd, 0.0); 4])
    }

    #[inline(always)]
    fn add(self, [a, b]: Pair<S>, [c, d]: Pair<S>) -> Self {
        let [ac, bd, ad, bc] = self.0;
        Self([
            a.mul_add(c, ac),
            b.mul_add(d, bd),
            a.mul_add(d, ad),
            b.mul_add(c, bc),
        ])
    }

    #[inline(always)]
    fn total(self) -> Pair<S> {
        let [ac, bd, ad, bc] = self.0;
        [ac - bd, ad + bc]
    }
}
