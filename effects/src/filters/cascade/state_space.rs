//! The time-parallel kernel, for short runs and short blocks.
//!
//! A group of sections is linear, so the next vector of outputs and the memories after it are each
//! a matrix times the vector of inputs and the present memories. A group is as many sections as
//! have their memories fit one vector. The table holds, for each input and then each memory, its
//! column of outputs and its column of next memories.

use fearless_simd::prelude::*;

use super::tick;
use crate::filters::design::Biquad;

/// The values that the matrices of the first `sections` sections take.
#[inline(always)]
pub(super) fn table_length(lanes: usize, sections: usize) -> usize {
    2 * lanes * (sections.div_ceil(lanes / 2) * lanes + 2 * sections)
}

/// Remakes the matrices of each group that has a stale section, by running each unit vector.
pub(super) fn tabulate(lanes: usize, sections: &[Biquad], mut stale: u32, mut table: &mut [f64]) {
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
        }
        stale >>= group.len();
    }
}

/// Filters `N` channels in place.
#[inline(always)]
pub(super) fn run<S: Simd, const N: usize>(
    simd: S,
    sections: &[Biquad],
    mut table: &[f64],
    mut rows: [&mut [f64]; N],
    mut channels: [&mut [f64]; N],
) {
    let lanes = S::f64s::LEN;
    for (index, group) in sections.chunks(lanes / 2).enumerate() {
        let matrices = table
            .split_off(..table_length(lanes, group.len()))
            .expect("matrices for each group");
        let (rows, channels, at) = (&mut rows, &mut channels, index * lanes);
        match group.len() {
            4 if lanes >= 8 => run_group::<S, N, 8>(simd, matrices, rows, at, channels),
            3 if lanes >= 8 => run_group::<S, N, 6>(simd, matrices, rows, at, channels),
            2 if lanes >= 4 => run_group::<S, N, 4>(simd, matrices, rows, at, channels),
            _ => run_group::<S, N, 2>(simd, matrices, rows, at, channels),
        }
    }
    let whole = channels[0].len() / lanes * lanes;
    if whole < channels[0].len() {
        for (channel, row) in channels.iter_mut().zip(rows) {
            for sample in &mut channel[whole..] {
                *sample = tick(sections, row, *sample);
            }
        }
    }
}

/// Runs one group, whose `ORDER` memories are at `at` in each row, over the whole vectors.
#[inline(always)]
fn run_group<S: Simd, const N: usize, const ORDER: usize>(
    simd: S,
    matrices: &[f64],
    rows: &mut [&mut [f64]; N],
    at: usize,
    channels: &mut [&mut [f64]; N],
) {
    let lanes = S::f64s::LEN;
    let matrices = &matrices[..2 * lanes * (lanes + ORDER)];
    let zero = S::f64s::splat(simd, 0.0);
    let frames = channels[0].len();
    let mut memories = [zero; N];
    for n in 0..N {
        assert!(channels[n].len() == frames);
        memories[n] = S::f64s::from_slice(simd, &rows[n][at..][..lanes]);
    }
    for start in (0..frames / lanes).map(|step| step * lanes) {
        // Odd memories go to a sum of their own, which halves the chain from one step to the next.
        let (mut outputs, mut next, mut next_odd) = ([zero; N], [zero; N], [zero; N]);
        for unit in 0..lanes + ORDER {
            let to_outputs = S::f64s::from_slice(simd, &matrices[2 * unit * lanes..][..lanes]);
            let to_next = S::f64s::from_slice(simd, &matrices[(2 * unit + 1) * lanes..][..lanes]);
            for n in 0..N {
                let value = if unit < lanes {
                    channels[n][start..][..lanes][unit]
                } else {
                    memories[n].as_slice()[unit - lanes]
                };
                let value = S::f64s::splat(simd, value);
                outputs[n] = if unit == 0 {
                    to_outputs * value
                } else {
                    to_outputs.mul_add(value, outputs[n])
                };
                if unit == 0 {
                    next[n] = to_next * value;
                } else if ORDER == 2 || unit < lanes || unit % 2 == 0 {
                    next[n] = to_next.mul_add(value, next[n]);
                } else if unit == lanes + 1 {
                    next_odd[n] = to_next * value;
                } else {
                    next_odd[n] = to_next.mul_add(value, next_odd[n]);
                }
            }
        }
        for n in 0..N {
            memories[n] = if ORDER == 2 {
                next[n]
            } else {
                next[n] + next_odd[n]
            };
            outputs[n].store_slice(&mut channels[n][start..][..lanes]);
        }
    }
    for n in 0..N {
        memories[n].store_slice(&mut rows[n][at..][..lanes]);
    }
}
