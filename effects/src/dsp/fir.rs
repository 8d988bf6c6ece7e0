//! Short finite impulse responses: their design, and one vector kernel that runs them.

use std::f64::consts::PI;

use fearless_simd::prelude::*;

use super::simd::{Kernels, vectorised};

/// Samples that [`correlate`] may read, and ignore, beyond those that it needs.
pub(crate) const OVERREAD: usize = 16;

/// Sets `output[n]` to the sum of `taps[k] * input[n + k]`.
///
/// Every output goes through the same vector instructions, so none depends on how a stream is cut.
#[inline(never)]
pub(crate) fn correlate(kernels: Kernels, taps: &[f32], input: &[f32], output: &mut [f32]) {
    vectorised!(kernels, simd => correlate_with(simd, taps, input, output));
}

#[inline(always)]
fn correlate_with<S: Simd>(simd: S, taps: &[f32], input: &[f32], output: &mut [f32]) {
    let lanes = S::f32s::LEN;
    let mut done = 0;
    while output.len() - done >= 4 * lanes {
        let sums = sum_products::<S, 4>(simd, taps, &input[done..]);
        for (sum, output) in sums.iter().zip(output[done..].chunks_exact_mut(lanes)) {
            sum.store_slice(output);
        }
        done += 4 * lanes;
    }
    for output in output[done..].chunks_mut(lanes) {
        let [sum] = sum_products::<S, 1>(simd, taps, &input[done..]);
        if output.len() == lanes {
            sum.store_slice(output);
        } else {
            output.copy_from_slice(&sum.as_slice()[..output.len()]);
        }
        done += lanes;
    }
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

/// A sinc with zeros at whole `x`, under a Kaiser window that ends at `±reach`.
pub(crate) fn windowed_sinc(x: f64, reach: f64, beta: f64) -> f64 {
    if x.abs() > reach {
        return 0.0;
    }
    let sinc = if x == 0.0 {
        1.0
    } else {
        (PI * x).sin() / (PI * x)
    };
    sinc * bessel_i0(beta * (1.0 - (x / reach).powi(2)).sqrt()) / bessel_i0(beta)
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

/// Fills an even number of taps, at most 16, to read `fraction` of the way between the middle two.
///
/// Lagrange's polynomial never has a gain above 1 there, so it is safe inside a feedback loop.
pub(crate) fn lagrange(fraction: f64, taps: &mut [f32]) {
    const INVERSE_FACTORIALS: [f64; 16] = {
        let (mut table, mut k) = ([1.0; 16], 1);
        while k < 16 {
            table[k] = table[k - 1] / k as f64;
            k += 1;
        }
        table
    };
    let last = taps.len() - 1;
    let x = (last / 2) as f64 + fraction;
    let mut before = [1.0; 16];
    for k in 0..last {
        before[k + 1] = before[k] * (x - k as f64);
    }
    let mut after = 1.0;
    for (k, tap) in taps.iter_mut().enumerate().rev() {
        *tap = (before[k] * after * INVERSE_FACTORIALS[k] * INVERSE_FACTORIALS[last - k]) as f32;
        after *= k as f64 - x;
    }
}
