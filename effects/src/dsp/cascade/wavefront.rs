//! The wavefront kernel, for long runs over long blocks.
//!
//! Sections 2k and 2k + 1 work on sample n − k, so every lane has independent work. (A skew for each
//! section would need more registers than AVX2 has.) The skew is filled and drained within the
//! block, and adds no latency.
//!
//! Each section is scaled to make its b0 one, which
//! leaves four multiplications a sample; the product of the b0s is applied afterwards.
//!
//! Section k lives in vector k mod 4, so a sample changes lanes only after every fourth section.
//! Lanes count down, which leaves the finished sample in lane 0.

use fearless_simd::prelude::*;

use super::form::Form;
use crate::dsp::biquad::Biquad;
use crate::dsp::simd::{Kernels, vectorised};

/// Four vectors keep two FMA units busy through one section's latency, and fit the registers.
const VECTORS: usize = 4;
const COUPLES: usize = VECTORS / 2;

/// The rows of a wavefront's table, each with a value for every section.
const B1: usize = 0;
const B2: usize = 1;
const MINUS_A1: usize = 2;
const MINUS_A2: usize = 3;
/// The product of the b0s up to and including the section.
const SCALE: usize = 4;
/// Two rows for one channel's memories, divided by that product, while it runs.
const MEMORIES: usize = 5;
const ROWS: usize = 7;

/// How many wavefronts a run fills. One that is half empty is no faster than the other kernel.
fn count(lanes: usize, sections: usize) -> usize {
    let width = VECTORS * lanes;
    (sections + width / 2 - 1) / width
}

pub(super) fn table_length(lanes: usize, sections: usize) -> usize {
    count(lanes, sections) * ROWS * VECTORS * lanes
}

/// Whether a block is long enough to repay filling and draining.
#[inline(always)]
pub(super) fn pays_off(lanes: usize, frames: usize) -> bool {
    frames >= 2 * VECTORS * lanes
}

/// Where a section is in each row.
fn place(lanes: usize, section: usize) -> usize {
    section % VECTORS * lanes + lanes - 1 - section / VECTORS
}

/// Fills the table, and says how many sections it covers. It stops at one that is not in direct
/// form, or where the scaling would fail.
pub(super) fn tabulate(lanes: usize, sections: &[Form], table: &mut [f64]) -> usize {
    let width = VECTORS * lanes;
    let mut covered = 0;
    for (run, table) in sections
        .chunks(width)
        .zip(table.chunks_exact_mut(ROWS * width))
    {
        let mut scale = 1.0;
        for index in 0..width {
            let padding = Form::Direct(Biquad::flat(1.0));
            let &Form::Direct(Biquad { b0, b1, b2, a1, a2 }) = run.get(index).unwrap_or(&padding)
            else {
                return covered;
            };
            scale *= b0;
            if !(1e-100..1e100).contains(&scale.abs()) {
                return covered;
            }
            for (row, value) in [
                (B1, b1 / b0),
                (B2, b2 / b0),
                (MINUS_A1, -a1),
                (MINUS_A2, -a2),
                (SCALE, scale),
            ] {
                table[row * width + place(lanes, index)] = value;
            }
        }
        covered += run.len();
    }
    covered
}

/// Filters one channel in place, through as many sections as it has memories for.
#[inline(never)]
pub(super) fn run(
    kernels: Kernels,
    lanes: usize,
    table: &mut [f64],
    memories: &mut [f64],
    samples: &mut [f64],
) {
    let width = VECTORS * lanes;
    for (table, memories) in table
        .chunks_exact_mut(ROWS * width)
        .zip(memories.chunks_mut(2 * width))
    {
        let (coefficients, scaled) = table.split_at_mut(MEMORIES * width);
        let (scales, memories) = (
            &coefficients[SCALE * width..],
            memories.as_chunks_mut::<2>().0,
        );
        scaled.fill(0.0);
        for (section, memory) in memories.iter().enumerate() {
            let at = place(lanes, section);
            [scaled[at], scaled[width + at]] = memory.map(|value| value / scales[at]);
        }
        vectorised!(kernels, simd => sweep(simd, coefficients, scaled, samples));
        for (section, memory) in memories.iter_mut().enumerate() {
            let at = place(lanes, section);
            *memory = [scaled[at], scaled[width + at]].map(|value| value * scales[at]);
        }
    }
}

#[inline(always)]
fn sweep<S: Simd>(simd: S, table: &[f64], memories: &mut [f64], samples: &mut [f64]) {
    let (lanes, frames) = (S::f64s::LEN, samples.len());
    let skew = COUPLES * lanes - 1;
    let mut front = Front::load(simd, table, memories);
    for (step, &input) in samples[..skew].iter().enumerate() {
        front.step(input, Edge::Filling(step));
    }
    for step in skew..frames {
        samples[step - skew] = front.step(samples[step], Edge::None);
    }
    for (step, output) in samples[frames - skew..].iter_mut().enumerate() {
        *output = front.step(0.0, Edge::Draining(step));
    }
    front.store(memories);
    let gain = front.row(SCALE, VECTORS - 1).as_slice()[0];
    for sample in samples {
        *sample *= gain;
    }
}

/// Which couples of sections have no sample at this step, and so must keep their memories.
#[derive(Clone, Copy)]
enum Edge {
    None,
    /// Those after this one.
    Filling(usize),
    /// Those up to and including this one.
    Draining(usize),
}

struct Front<'a, S: Simd> {
    simd: S,
    table: &'a [f64],
    outputs: [S::f64s; COUPLES],
    first: [S::f64s; VECTORS],
    second: [S::f64s; VECTORS],
}

impl<'a, S: Simd> Front<'a, S> {
    #[inline(always)]
    fn load(simd: S, table: &'a [f64], memories: &[f64]) -> Self {
        let zeros = [S::f64s::splat(simd, 0.0); VECTORS];
        let table = &table[..MEMORIES * VECTORS * S::f64s::LEN];
        let mut front = Self {
            simd,
            table,
            outputs: [zeros[0]; COUPLES],
            first: zeros,
            second: zeros,
        };
        for vector in 0..VECTORS {
            front.first[vector] = S::f64s::from_slice(simd, &memories[Self::span(0, vector)]);
            front.second[vector] = S::f64s::from_slice(simd, &memories[Self::span(1, vector)]);
        }
        front
    }

    #[inline(always)]
    fn store(&self, memories: &mut [f64]) {
        for vector in 0..VECTORS {
            self.first[vector].store_slice(&mut memories[Self::span(0, vector)]);
            self.second[vector].store_slice(&mut memories[Self::span(1, vector)]);
        }
    }

    #[inline(always)]
    fn span(row: usize, vector: usize) -> std::ops::Range<usize> {
        let start = (row * VECTORS + vector) * S::f64s::LEN;
        start..start + S::f64s::LEN
    }

    #[inline(always)]
    fn row(&self, row: usize, vector: usize) -> S::f64s {
        S::f64s::from_slice(self.simd, &self.table[Self::span(row, vector)])
    }

    /// Feeds the first section, and gives the last one's output.
    #[inline(always)]
    fn step(&mut self, input: f64, edge: Edge) -> f64 {
        let entering = self.outputs[1].slide::<1>(S::f64s::splat(self.simd, input));
        self.outputs[1] = self.couple(1, self.outputs[0], edge);
        self.outputs[0] = self.couple(0, entering, edge);
        self.outputs[1].as_slice()[0]
    }

    #[inline(always)]
    fn couple(&mut self, couple: usize, x: S::f64s, edge: Edge) -> S::f64s {
        let lags = S::i64s::from_fn(self.simd, |lane| {
            ((S::f64s::LEN - 1 - lane) * COUPLES) as i64
        });
        let idle = match edge {
            Edge::None => None,
            Edge::Filling(step) => Some(lags.simd_gt(step as i64 - couple as i64)),
            Edge::Draining(step) => Some(lags.simd_le(step as i64 - couple as i64)),
        };
        let between = self.section(2 * couple, x, idle);
        self.section(2 * couple + 1, between, idle)
    }

    #[inline(always)]
    fn section(&mut self, vector: usize, x: S::f64s, idle: Option<S::mask64s>) -> S::f64s {
        let y = x + self.first[vector];
        let first = self
            .row(MINUS_A1, vector)
            .mul_add(y, self.row(B1, vector).mul_add(x, self.second[vector]));
        let second = self
            .row(MINUS_A2, vector)
            .mul_add(y, self.row(B2, vector) * x);
        (self.first[vector], self.second[vector]) = match idle {
            Some(idle) => (
                idle.select(self.first[vector], first),
                idle.select(self.second[vector], second),
            ),
            None => (first, second),
        };
        y
    }
}
