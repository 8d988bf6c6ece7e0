//! The wavefront kernel, for long runs over long blocks.
//!
//! Each section works on an earlier sample than the one before it, so every lane has independent
//! work. The skew is filled and drained within the block, and adds no latency.
//!
//! Each section runs in controllable form, scaled to pass its input at a gain of one. That is four
//! fused multiplications a sample and nothing else; the product of the gains is applied afterwards.
//!
//! ```text
//! y[n] = x[n] + c1·w[n−1] + c2·w[n−2]
//! w[n] = x[n] − a1·w[n−1] − a2·w[n−2]
//! ```
//!
//! Section k lives in vector k mod 4, so a sample changes lanes only after every fourth section.
//! Lanes count down, which leaves the finished sample in lane 0.

use fearless_simd::prelude::*;

use crate::dsp::recurrence::{Memory, Recurrence};
use crate::dsp::section::Section;
use crate::dsp::simd::{Kernels, unrolled, vectorised};

/// Four vectors keep two FMA units busy through one section's latency, and fit the registers.
const VECTORS: usize = 4;
/// The steps that a sample spends in a lane. One only brings it in, so nothing waits for the shuffle.
const TURN: usize = VECTORS + 1;

/// The rows of a wavefront's table, each with a value for every section.
const C1: usize = 0;
const C2: usize = 1;
const MINUS_A1: usize = 2;
const MINUS_A2: usize = 3;
const COEFFICIENTS: usize = 4;
/// After those rows, each section in turn has a [`Translation`].
const ROWS: usize = COEFFICIENTS + size_of::<Translation>() / size_of::<f64>();

/// The factors that make `w` of a [`Memory`], those that do the reverse, and the gain so far.
type Translation = [f64; 7];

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

/// Fills the table, and says how many sections it covers. It stops at a wavefront with a section
/// that is `moving`, or where the scaling would fail.
pub(super) fn tabulate(
    lanes: usize,
    sections: &[Recurrence],
    moving: u32,
    table: &mut [f64],
) -> usize {
    let (width, padding) = (VECTORS * lanes, Section::flat(1.0).recurrence());
    let mut covered = 0;
    for (run, table) in (sections.chunks(width)).zip(table.chunks_exact_mut(ROWS * width)) {
        if (moving.trailing_zeros() as usize) < covered + run.len() {
            break;
        }
        let (coefficients, translations) = table.split_at_mut(COEFFICIENTS * width);
        let mut scale = 1.0;
        for (index, translation) in translations.as_chunks_mut().0.iter_mut().enumerate() {
            let [p, q, r, s, u, v, gain] = run.get(index).unwrap_or(&padding).to_array();
            // The integrators hold q·(w[n−1] − w[n−2]) and s·w[n−1] + older·w[n−2].
            let older = r * q - p * s;
            let [a, b, c] = match q {
                0.0 => [0.0, 1.0 / s, 0.0],
                _ => [0.5 / q, 0.5 / s, 0.5 / s],
            };
            let [a, b, c] = [a, b, c].map(|factor| factor / scale);
            *translation = [a, b, c, q * scale, s * scale, older * scale, scale * gain];
            scale *= gain;
            if !(1e-100..1e100).contains(&scale.abs()) {
                return covered;
            }
            let place = index % VECTORS * lanes + lanes - 1 - index / VECTORS;
            for (row, value) in [
                (C1, (u * q + v * s) / gain),
                (C2, (v * older - u * q) / gain),
                (MINUS_A1, 1.0 + (p - s)),
                (MINUS_A2, -(p + older)),
            ] {
                coefficients[row * width + place] = value;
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
    table: &[f64],
    memories: &mut [f64],
    samples: &mut [f64],
) {
    let width = VECTORS * lanes;
    for (table, memories) in (table.chunks_exact(ROWS * width)).zip(memories.chunks_mut(2 * width))
    {
        vectorised!(kernels, simd => sweep(simd, table, memories.as_chunks_mut().0, samples));
    }
}

#[inline(always)]
fn sweep<S: Simd>(simd: S, table: &[f64], memories: &mut [Memory], samples: &mut [f64]) {
    let (lanes, frames) = (S::f64s::LEN, samples.len());
    let (width, skew) = (VECTORS * lanes, TURN * lanes);
    let (coefficients, translations) = table[..ROWS * width].split_at(COEFFICIENTS * width);
    let translations: &[Translation] = translations.as_chunks().0;
    let zeros = [S::f64s::splat(simd, 0.0); VECTORS];
    let mut rows = [zeros; COEFFICIENTS];
    unrolled!(row in [0, 1, 2, 3] {
        unrolled!(vector in [0, 1, 2, 3] {
            let values = &coefficients[row * width + vector * lanes..][..lanes];
            rows[row][vector] = S::f64s::from_slice(simd, values);
        });
    });
    let mut front = Front {
        simd,
        rows,
        inputs: S::f64s::splat(simd, 0.0),
        outputs: zeros,
        newer: zeros,
        older: zeros,
    };
    let order = S::f64s::from_fn(simd, |lane| (lanes - 1 - lane) as f64);
    // A section is silent until its first sample comes, and only then gets its memory.
    for (turn, inputs) in samples[..skew].as_chunks::<TURN>().0.iter().enumerate() {
        let lane = order.simd_eq(turn as f64);
        front.step(inputs[0]);
        unrolled!(vector in [0, 1, 2, 3] {
            let section = turn * VECTORS + vector;
            let [first, second] = memories.get(section).copied().unwrap_or_default();
            let [a, b, c, ..] = translations[section];
            let (newer, older) = (b * second + a * first, c * second - a * first);
            front.newer[vector] = lane.select(S::f64s::splat(simd, newer), front.newer[vector]);
            front.older[vector] = lane.select(S::f64s::splat(simd, older), front.older[vector]);
            front.step(inputs[vector + 1]);
        });
    }
    // Steps that are written out rename their registers, where a loop would copy them.
    let rounds = (frames - skew) / 4;
    for round in 0..rounds {
        let samples = &mut samples[4 * round..][..skew + 4];
        unrolled!(frame in [0, 1, 2, 3] {
            samples[frame] = front.step(samples[skew + frame]);
        });
    }
    for frame in skew + 4 * rounds..frames {
        samples[frame - skew] = front.step(samples[frame]);
    }
    // It gives its memory back after its last sample, and what it then makes is never heard.
    let last = samples[frames - skew..].as_chunks_mut::<TURN>().0;
    for (turn, outputs) in last.iter_mut().enumerate().take(lanes) {
        outputs[0] = front.step(0.0);
        unrolled!(vector in [0, 1, 2, 3] {
            let (section, lane) = (turn * VECTORS + vector, lanes - 1 - turn);
            let (newer, older) = (front.newer[vector], front.older[vector]);
            let (newer, older) = (newer.as_slice()[lane], older.as_slice()[lane]);
            if let Some(memory) = memories.get_mut(section) {
                let [.., a, b, c, _] = translations[section];
                *memory = [a * (newer - older), b * newer + c * older];
            }
            outputs[vector + 1] = front.step(0.0);
        });
    }
    let [.., gain] = translations[width - 1];
    for sample in samples {
        *sample *= gain;
    }
}

struct Front<S: Simd> {
    simd: S,
    rows: [[S::f64s; VECTORS]; COEFFICIENTS],
    /// Those of the first vector.
    inputs: S::f64s,
    outputs: [S::f64s; VECTORS],
    newer: [S::f64s; VECTORS],
    older: [S::f64s; VECTORS],
}

impl<S: Simd> Front<S> {
    /// Feeds the first section, and gives what the last one made a step earlier.
    #[inline(always)]
    fn step(&mut self, input: f64) -> f64 {
        let [a, b, c, last] = self.outputs;
        let inputs = [self.inputs, a, b, c];
        self.inputs = last.slide::<1>(S::f64s::splat(self.simd, input));
        unrolled!(vector in [3, 2, 1, 0] {
            let (x, newer, older) = (inputs[vector], self.newer[vector], self.older[vector]);
            let partial = self.rows[C2][vector].mul_add(older, x);
            self.outputs[vector] = self.rows[C1][vector].mul_add(newer, partial);
            let partial = self.rows[MINUS_A2][vector].mul_add(older, x);
            self.newer[vector] = self.rows[MINUS_A1][vector].mul_add(newer, partial);
            self.older[vector] = newer;
        });
        last.as_slice()[0]
    }
}
