//! Short finite impulse responses: their design, and one vector kernel that runs them.

use std::f64::consts::PI;

use fearless_simd::{f32x8, prelude::*};

use super::simd::{Kernels, vectorised};

/// Samples that [`correlate`] may read, and ignore, beyond those that it needs.
pub(crate) const OVERREAD: usize = 16;

/// Sets `output[n]` to the sum of `taps[k] * input[n + k]`.
pub(crate) fn correlate(kernels: Kernels, taps: &[f32], input: &[f32], output: &mut [f32]) {
    output.fill(0.0);
    correlate_onto(kernels, taps, input, output);
}

/// Adds to `output` what [`correlate`] would set it to.
#[inline(never)]
pub(crate) fn correlate_onto(kernels: Kernels, taps: &[f32], input: &[f32], output: &mut [f32]) {
    vectorised!(kernels, simd => {
        let done = add_vectors::<_, 8>(simd, taps, input, output, 0);
        let done = add_vectors::<_, 2>(simd, taps, input, output, done);
        add_rest(simd, taps, &input[done..], &mut output[done..]);
    });
}

/// Works `N` vectors at a time from `done` on, and says how far that got.
#[inline(always)]
fn add_vectors<S: Simd, const N: usize>(
    simd: S,
    taps: &[f32],
    input: &[f32],
    output: &mut [f32],
    mut done: usize,
) -> usize {
    let lanes = S::f32s::LEN;
    for output in output[done..].chunks_exact_mut(N * lanes) {
        let sums = sum_products::<S, N>(simd, taps, &input[done..]);
        for (&sum, output) in sums.iter().zip(output.chunks_exact_mut(lanes)) {
            (S::f32s::from_slice(simd, output) + sum).store_slice(output);
        }
        done += N * lanes;
    }
    done
}

#[inline(always)]
fn add_rest<S: Simd>(simd: S, taps: &[f32], input: &[f32], output: &mut [f32]) {
    // For so few frames, as in a short loop, a vector does better along the taps.
    if output.len() <= 2 {
        for (index, output) in output.iter_mut().enumerate() {
            *output += dot_product(simd, taps, &input[index..][..taps.len()]);
        }
        return;
    }
    for (index, output) in output.chunks_mut(S::f32s::LEN).enumerate() {
        let [sums] = sum_products::<S, 1>(simd, taps, &input[index * S::f32s::LEN..]);
        for (output, sum) in output.iter_mut().zip(sums.as_slice()) {
            *output += sum;
        }
    }
}

#[inline(always)]
pub(crate) fn dot_product<S: Simd>(simd: S, taps: &[f32], input: &[f32]) -> f32 {
    let (taps, input) = (
        taps.chunks_exact(S::f32s::LEN),
        input.chunks_exact(S::f32s::LEN),
    );
    let rest = taps.remainder().iter().zip(input.remainder());
    let mut sums = S::f32s::splat(simd, 0.0);
    for (taps, input) in taps.zip(input) {
        sums = S::f32s::from_slice(simd, taps).mul_add(S::f32s::from_slice(simd, input), sums);
    }
    sums.reduce_sum() + rest.map(|(tap, sample)| tap * sample).sum::<f32>()
}

#[inline(always)]
fn sum_products<S: Simd, const N: usize>(simd: S, taps: &[f32], input: &[f32]) -> [S::f32s; N] {
    let lanes = S::f32s::LEN;
    let input = &input[..taps.len() - 1 + N * lanes];
    let mut sums = [S::f32s::splat(simd, 0.0); N];
    for (&tap, window) in taps.iter().zip(input.windows(N * lanes)) {
        for (sum, samples) in sums.iter_mut().zip(window.chunks_exact(lanes)) {
            *sum = S::f32s::from_slice(simd, samples).mul_add(tap, *sum);
        }
    }
    sums
}

/// Each vector's sum in a lane of its own: far cheaper than eight sums one at a time.
#[inline(always)]
pub(crate) fn sum_each<S: Simd>(mut vectors: [f32x8<S>; 8]) -> f32x8<S> {
    for count in [4, 2, 1] {
        for index in 0..count {
            let (even, odd) = vectors[2 * index].deinterleave(vectors[2 * index + 1]);
            vectors[index] = even + odd;
        }
    }
    vectors[0]
}

/// A sinc with zeros at whole `x`, under a Kaiser window that ends at `±reach`.
pub fn windowed_sinc(x: f64, reach: f64, beta: f64) -> f64 {
    if x.abs() > reach {
        return 0.0;
    }
    let sinc = if x == 0.0 {
        1.0
    } else {
        (PI * x).sin() / (PI * x)
    };
    sinc * kaiser(x / reach, beta) / bessel_i0(beta)
}

/// Kaiser's window from −1 to 1, unscaled: it is 1 at its ends.
pub(crate) fn kaiser(x: f64, beta: f64) -> f64 {
    bessel_i0(beta * (1.0 - x.powi(2)).sqrt())
}

fn bessel_i0(x: f64) -> f64 {
    let (mut sum, mut term, mut k) = (1.0, 1.0, 0.0);
    while term > 1e-17 * sum {
        k += 1.0;
        term *= (x / (2.0 * k)).powi(2);
        sum += term;
    }
    sum
}

/// The most taps that [`lagrange`] fills.
pub(crate) const MOST_TAPS: usize = 32;

/// Fills an even number of taps to read `fraction` of the way between the middle two.
///
/// Lagrange's polynomial never has a gain above 1 there, so it is safe inside a feedback loop.
pub(crate) fn lagrange(fraction: f64, taps: &mut [f32]) {
    const INVERSE_FACTORIALS: [f64; MOST_TAPS] = {
        let (mut table, mut k) = ([1.0; MOST_TAPS], 1);
        while k < MOST_TAPS {
            table[k] = table[k - 1] / k as f64;
            k += 1;
        }
        table
    };
    let last = taps.len() - 1;
    let x = (last / 2) as f64 + fraction;
    let mut before = [1.0; MOST_TAPS];
    for k in 0..last {
        before[k + 1] = before[k] * (x - k as f64);
    }
    let mut after = 1.0;
    for (k, tap) in taps.iter_mut().enumerate().rev() {
        *tap = (before[k] * after * INVERSE_FACTORIALS[k] * INVERSE_FACTORIALS[last - k]) as f32;
        after *= k as f64 - x;
    }
}
