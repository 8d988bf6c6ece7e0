//! The time-parallel kernel, for short runs and short blocks.
//!
//! A group of sections is linear, so the next vector of outputs and the memories after it are each
//! a matrix times the vector of inputs and the present memories. A group is as many sections as
//! have their memories fit one vector. The table holds, for each input and then each memory, its
//! column of outputs and its column of next memories.

use fearless_simd::prelude::*;

use super::form::{Form, tick};

/// The values that the matrices of the first `sections` sections take.
#[inline(always)]
pub(super) fn table_length(lanes: usize, sections: usize) -> usize {
    2 * lanes * (sections.div_ceil(lanes / 2) * lanes + 2 * sections)
}

/// Remakes the matrices of each group that has a stale section, by running each unit vector.
pub(super) fn tabulate(lanes: usize, sections: &[Form], mut stale: u32, mut table: &mut [f64]) {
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
    sections: &[Form],
    mut table: &[f64],
    mut rows: [&mut [f64]; N],
    channels: &mut [&mut [f64]; N],
) {
    let lanes = S::f64s::LEN;
    for (index, group) in sections.chunks(lanes / 2).enumerate() {
        let matrices = table
            .split_off(..table_length(lanes, group.len()))
            .expect("matrices for each group");
        let (rows, channels, at) = (&mut rows, &mut *channels, index * lanes);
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
#[expect(
    clippy::needless_range_loop,
    reason = "counted loops unroll into registers"
)]
fn run_group<S: Simd, const N: usize, const ORDER: usize>(
    simd: S,
    matrices: &[f64],
    rows: &mut [&mut [f64]; N],
    at: usize,
    channels: &mut [&mut [f64]; N],
) {
    let lanes = S::f64s::LEN;
    let zero = S::f64s::splat(simd, 0.0);
    let frames = channels[0].len();
    let mut memories = [zero; N];
    for n in 0..N {
        assert!(channels[n].len() == frames);
        memories[n] = S::f64s::from_slice(simd, &rows[n][at..][..lanes]);
    }
    for start in (0..frames / lanes).map(|step| step * lanes) {
        // Left to itself, the compiler hoists the matrices out of the loop and onto the stack.
        let matrices = &std::hint::black_box(matrices)[..2 * lanes * (lanes + ORDER)];
        // For each channel, the outputs and the next memories.
        let mut sums = [[zero; 2]; N];
        for input in 0..lanes {
            let columns = columns(simd, matrices, input);
            for n in 0..N {
                add_product(
                    simd,
                    &mut sums[n],
                    columns,
                    channels[n][start..][..lanes][input],
                    input == 0,
                );
            }
        }
        // A second sum halves the chain of dependencies from one step to the next.
        let mut odd_sums = [[zero; 2]; N];
        for section in 0..ORDER / 2 {
            let (even, odd) = (
                columns(simd, matrices, lanes + 2 * section),
                columns(simd, matrices, lanes + 2 * section + 1),
            );
            for n in 0..N {
                add_product(
                    simd,
                    &mut sums[n],
                    even,
                    memories[n].as_slice()[2 * section],
                    false,
                );
                add_product(
                    simd,
                    &mut odd_sums[n],
                    odd,
                    memories[n].as_slice()[2 * section + 1],
                    section == 0,
                );
            }
        }
        for n in 0..N {
            (sums[n][0] + odd_sums[n][0]).store_slice(&mut channels[n][start..][..lanes]);
            memories[n] = sums[n][1] + odd_sums[n][1];
        }
    }
    for n in 0..N {
        memories[n].store_slice(&mut rows[n][at..][..lanes]);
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

#[inline(always)]
fn add_product<S: Simd>(
    simd: S,
    sums: &mut [S::f64s; 2],
    [a, b]: [S::f64s; 2],
    value: f64,
    first: bool,
) {
    let value = S::f64s::splat(simd, value);
    *sums = if first {
        [a * value, b * value]
    } else {
        [a.mul_add(value, sums[0]), b.mul_add(value, sums[1])]
    };
}
