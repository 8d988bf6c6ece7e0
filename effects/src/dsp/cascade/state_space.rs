//! The time-parallel kernel, for short runs and short blocks.
//!
//! A group of sections is linear, so the next vector of outputs and the memories after it are each
//! a matrix times the vector of inputs and the present memories. A group is as many sections as
//! have their memories fit one vector. The table holds, for each input and then each memory, its
//! column of outputs and its column of next memories.

use fearless_simd::prelude::*;

use crate::dsp::recurrence::{Recurrence, tick};
use crate::dsp::simd::{settle, unrolled};

/// The vectors of each channel that are filtered together.
const STEPS: usize = 2;

/// The values that the matrices of the first `sections` sections take.
#[inline(always)]
pub(super) fn table_length(lanes: usize, sections: usize) -> usize {
    2 * lanes * (sections.div_ceil(lanes / 2) * lanes + 2 * sections)
}

/// Remakes the matrices of each group that has a stale section, by running each unit vector.
pub(super) fn tabulate(
    lanes: usize,
    sections: &[Recurrence],
    mut stale: u32,
    mut table: &mut [f64],
) {
    for group in sections.chunks(lanes / 2) {
        let matrices = table
            .split_off_mut(..table_length(lanes, group.len()))
            .expect("room for each group");
        if stale & ((1 << group.len()) - 1) != 0 {
            for (unit, columns) in matrices.chunks_exact_mut(2 * lanes).enumerate() {
                columns.fill(0.0);
                columns[unit] = 1.0;
                let (samples, memories) = columns.split_at_mut(lanes);
                samples
                    .iter_mut()
                    .for_each(|sample| *sample = tick(group, memories, *sample));
            }
            // A section's memories are spread over a vector in turn, and then the other way round.
            for pair in matrices[2 * lanes * lanes..].chunks_exact_mut(4 * lanes) {
                let (first, second) = pair.split_at_mut(2 * lanes);
                for (a, b) in first.iter_mut().zip(second).skip(1).step_by(2) {
                    std::mem::swap(a, b);
                }
            }
        }
        stale >>= group.len();
    }
}

/// Filters `N` channels in place through one group. Their `memories` are `row` apart.
#[inline(always)]
pub(super) fn run<S: Simd, const N: usize>(
    simd: S,
    group: &[Recurrence],
    matrices: &[f64],
    memories: &mut [f64],
    row: usize,
    channels: &mut [&mut [f64]; N],
) {
    let lanes = S::f64s::LEN;
    match group.len() {
        4 if lanes >= 8 => run_group::<S, N, 8>(simd, matrices, memories, row, channels),
        3 if lanes >= 8 => run_group::<S, N, 6>(simd, matrices, memories, row, channels),
        2 if lanes >= 4 => run_group::<S, N, 4>(simd, matrices, memories, row, channels),
        _ => run_group::<S, N, 2>(simd, matrices, memories, row, channels),
    }
    let whole = channels[0].len() / lanes * lanes;
    if whole < channels[0].len() {
        for (n, channel) in channels.iter_mut().enumerate() {
            finish(group, &mut memories[n * row..], &mut channel[whole..]);
        }
    }
}

/// Filters the samples that fill no vector.
#[inline(never)]
fn finish(group: &[Recurrence], memories: &mut [f64], samples: &mut [f64]) {
    for sample in samples {
        *sample = tick(group, memories, *sample);
    }
}

/// Runs one group, which has `ORDER` memories, over the whole vectors.
#[inline(always)]
fn run_group<S: Simd, const N: usize, const ORDER: usize>(
    simd: S,
    matrices: &[f64],
    memories: &mut [f64],
    row: usize,
    channels: &mut [&mut [f64]; N],
) {
    let (lanes, frames) = (S::f64s::LEN, channels[0].len());
    let mut states = [S::f64s::splat(simd, 0.0); N];
    for (n, state) in states.iter_mut().enumerate() {
        *state = S::f64s::from_slice(simd, &memories[n * row..][..lanes]);
    }
    // Loads run out before multiplications do, so each load of a matrix serves several vectors.
    let turns = frames / (STEPS * lanes);
    for start in (0..turns).map(|turn| turn * STEPS * lanes) {
        advance::<S, N, ORDER, STEPS>(simd, matrices, &mut states, channels, start);
    }
    for start in (turns * STEPS..frames / lanes).map(|step| step * lanes) {
        advance::<S, N, ORDER, 1>(simd, matrices, &mut states, channels, start);
    }
    for (n, state) in states.iter().enumerate() {
        state.store_slice(&mut memories[n * row..][..lanes]);
    }
}

/// Filters `K` vectors of each channel, from `start` on.
#[inline(always)]
fn advance<S: Simd, const N: usize, const ORDER: usize, const K: usize>(
    simd: S,
    matrices: &[f64],
    states: &mut [S::f64s; N],
    channels: &mut [&mut [f64]; N],
    start: usize,
) {
    let lanes = S::f64s::LEN;
    // Left to itself, the compiler hoists the matrices out of the loop and onto the stack.
    let matrices = &std::hint::black_box(matrices)[..2 * lanes * (lanes + ORDER)];
    let runs = channels
        .each_mut()
        .map(|channel| &mut channel[start..][..K * lanes]);
    // For each vector of each channel, the outputs and the next memories.
    let mut sums = [[[S::f64s::splat(simd, 0.0); 2]; N]; K];
    unrolled!(input in [0, 1, 2, 3, 4, 5, 6, 7] {
        if input < lanes {
            let [a, b] = columns(simd, matrices, input);
            for k in 0..K {
                for n in 0..N {
                    let (value, sum) = (S::f64s::splat(simd, runs[n][k * lanes + input]), sums[k][n]);
                    sums[k][n] = match input {
                        0 => [a * value, b * value],
                        _ => [a.mul_add(value, sum[0]), b.mul_add(value, sum[1])],
                    };
                }
            }
            settle(&mut sums);
        }
    });
    unrolled!(k in [0, 1] {
        if k < K {
            // A second sum halves the chain of dependencies from one step to the next.
            let mut swapped_sums = [S::f64s::splat(simd, 0.0); N];
            for section in 0..ORDER / 2 {
                let [a, b] = columns(simd, matrices, lanes + 2 * section);
                let [c, d] = columns(simd, matrices, lanes + 2 * section + 1);
                for n in 0..N {
                    let pair = S::f64s::from_fn(simd, |lane| states[n].as_slice()[2 * section + lane % 2]);
                    let (swapped, sum) = (pair.slide_within_blocks::<1>(pair), sums[k][n]);
                    sums[k][n] = [c.mul_add(swapped, a.mul_add(pair, sum[0])), b.mul_add(pair, sum[1])];
                    swapped_sums[n] = match section {
                        0 => d * swapped,
                        _ => d.mul_add(swapped, swapped_sums[n]),
                    };
                }
            }
            for n in 0..N {
                states[n] = sums[k][n][1] + swapped_sums[n];
            }
            settle(&mut sums);
        }
    });
    for k in 0..K {
        for n in 0..N {
            sums[k][n][0].store_slice(&mut runs[n][k * lanes..][..lanes]);
        }
    }
}

#[inline(always)]
fn columns<S: Simd>(simd: S, matrices: &[f64], unit: usize) -> [S::f64s; 2] {
    let (to_outputs, to_memories) =
        matrices[2 * unit * S::f64s::LEN..][..2 * S::f64s::LEN].split_at(S::f64s::LEN);
    [
        S::f64s::from_slice(simd, to_outputs),
        S::f64s::from_slice(simd, to_memories),
    ]
}
