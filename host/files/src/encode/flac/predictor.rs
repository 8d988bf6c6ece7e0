//! Predicts each sample from those before it.

use std::f64::consts::PI;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use crate::quantizer::ROUNDER;
use crate::simd::vectorised;

/// The most that FLAC's streamable subset allows at every rate.
const MAX_ORDER: usize = 12;

/// The prediction is the weighted sum of the latest samples, shifted right.
pub(super) struct Predictor {
    /// The latest sample's weight first.
    pub(super) weights: Vec<i32>,
    pub(super) shift: u32,
    /// The bits in a weight, or `None` for one of the polynomials that decoders know.
    pub(super) precision: Option<u32>,
}

impl Predictor {
    /// The best of the polynomials of order 0 to 4, and the sum of its errors' magnitudes.
    pub(super) fn polynomial(samples: &[i32]) -> (Self, u64) {
        const WEIGHTS: [&[i32]; 5] = [&[], &[1], &[2, -1], &[3, -3, 1], &[4, -6, 4, -1]];
        let sums = vectorised!(_ => difference_sums(samples));
        let order = (0..5).min_by_key(|&order| sums[order]).unwrap_or(0);
        let predictor = Self {
            weights: WEIGHTS[order].into(),
            shift: 0,
            precision: None,
        };
        (predictor, sums[order])
    }

    /// A least-squares fit by the Levinson-Durbin recursion, of the order that pays best.
    pub(super) fn fitted(samples: &[f64], window: &[f64], depth: u32) -> Option<Self> {
        if samples.len() <= 2 * MAX_ORDER {
            return None;
        }
        let precision = if depth <= 17 { 12 } else { 15 };
        let lags = vectorised!(simd => autocorrelation(simd, samples, window));
        let (mut weights, mut error) = (Vec::<f64>::new(), lags[0]);
        let mut best = (f64::INFINITY, Vec::new());
        for order in 1..=MAX_ORDER {
            let explained: f64 = weights
                .iter()
                .zip(lags[..order].iter().rev())
                .map(|(w, r)| w * r)
                .sum();
            let reflection = (lags[order] - explained) / error;
            let mirrored = weights.iter().zip(weights.iter().rev());
            weights = mirrored
                .map(|(w, mirror)| w - reflection * mirror)
                .chain([reflection])
                .collect();
            error *= 1.0 - reflection * reflection;
            if error.is_nan() || error <= 0.0 {
                break;
            }
            let bits = samples.len() as f64 * error.log2() / 2.0
                + (order as u32 * (depth + precision)) as f64;
            if bits < best.0 {
                best = (bits, weights.clone());
            }
        }
        Self::quantised(&best.1, precision)
    }

    fn quantised(weights: &[f64], precision: u32) -> Option<Self> {
        let limit = f64::from((1 << (precision - 1)) - 1);
        let largest = weights.iter().map(|weight| weight.abs()).reduce(f64::max)?;
        let shift = (limit / largest).log2().floor().clamp(0.0, 15.0) as u32;
        // Each weight's rounding error is carried into the next.
        let mut exact = 0.0;
        let round = |weight: &f64| {
            exact += weight * f64::from(1 << shift);
            let rounded = exact.round().clamp(-limit, limit);
            exact -= rounded;
            rounded as i32
        };
        Some(Self {
            weights: weights.iter().map(round).collect(),
            shift,
            precision: Some(precision),
        })
    }

    /// The errors after the first `weights.len()` samples, with the sign in the lowest bit, or
    /// `None` if one is too large for FLAC. The sums are integers under 2⁴⁴, so `f64` is exact.
    pub(super) fn errors(&self, samples: &[f64]) -> Option<Vec<u32>> {
        vectorised!(simd => self.errors_by(simd, samples))
    }

    #[inline(always)]
    fn errors_by<S: Simd>(&self, simd: S, samples: &[f64]) -> Option<Vec<u32>> {
        const RUN: usize = 32;
        /// With this, rounding the error to nearest is rounding the prediction down.
        const BIAS: f64 = 0.5 - 1.0 / 65536.0;
        let (order, scale) = (self.weights.len(), -1.0 / f64::from(1 << self.shift));
        let weights: Vec<f64> = (self.weights.iter().rev())
            .map(|&weight| f64::from(weight) * scale)
            .collect();
        let count = samples.len() - order;
        let mut exact = vec![0.0; count];
        let (runs, rest) = exact.as_chunks_mut::<RUN>();
        for (index, run) in runs.iter_mut().enumerate() {
            let samples = &samples[index * RUN..][..order + RUN];
            let mut sums = [f64x8::splat(simd, 0.0); RUN / 8];
            for (sum, samples) in sums.iter_mut().zip(samples[order..].chunks_exact(8)) {
                *sum = f64x8::from_slice(simd, samples);
            }
            for (&weight, past) in weights.iter().zip(samples.windows(RUN)) {
                for (sum, past) in sums.iter_mut().zip(past.chunks_exact(8)) {
                    *sum = f64x8::from_slice(simd, past).mul_add(weight, *sum);
                }
            }
            for (sum, run) in sums.iter().zip(run.chunks_exact_mut(8)) {
                sum.store_slice(run);
            }
        }
        let windows = samples[count - rest.len()..].windows(order + 1);
        for (error, window) in rest.iter_mut().zip(windows) {
            let terms = weights
                .iter()
                .zip(window)
                .map(|(weight, past)| weight * past);
            *error = window[order] + terms.sum::<f64>();
        }
        let (mut errors, mut all) = (vec![0; count], 0);
        for (out, error) in errors.iter_mut().zip(exact) {
            let error = (error + BIAS + ROUNDER).to_bits() as i64 - ROUNDER.to_bits() as i64;
            let folded = (error << 1 ^ error >> 63) as u64;
            all |= folded;
            *out = folded as u32;
        }
        (all < 1 << 31).then_some(errors)
    }
}

/// The sums of the magnitudes of the samples, and of their first four differences.
#[inline(always)]
fn difference_sums(samples: &[i32]) -> [u64; 5] {
    let mut sums = [0; 5];
    let Some(count) = samples.len().checked_sub(4) else {
        return sums;
    };
    let [e, d, c, b, a] = [0, 1, 2, 3, 4].map(|start| &samples[start..][..count]);
    for n in 0..count {
        let (a, b, c, d, e) = (a[n], b[n], c[n], d[n], e[n]);
        let differences = [
            a,
            a - b,
            a - 2 * b + c,
            a - d + 3 * (c - b),
            a + e - 4 * (b + d) + 6 * c,
        ];
        for (sum, difference) in sums.iter_mut().zip(differences) {
            *sum += u64::from(difference.unsigned_abs());
        }
    }
    sums
}

/// A Tukey window: flat, with a cosine taper over each outer quarter.
pub(super) fn window(length: usize) -> Vec<f64> {
    let from_edge = |n: usize| (n.min(length - 1 - n) as f64 + 0.5) / length as f64;
    (0..length)
        .map(|n| (2.0 * PI * from_edge(n).min(0.25)).sin().powi(2))
        .collect()
}

/// Of the windowed samples, from lag 0 on. It has eight running sums and no fused multiply at any
/// SIMD level, so that every CPU writes the same file.
#[inline(always)]
fn autocorrelation<S: Simd>(simd: S, samples: &[f64], window: &[f64]) -> [f64; MAX_ORDER + 2] {
    /// Lags whose sums fit in registers together.
    const GROUP: usize = MAX_ORDER / 2 + 1;
    let length = samples.len().next_multiple_of(8);
    let mut windowed = vec![0.0; length + 2 * GROUP];
    for (out, (sample, weight)) in windowed.iter_mut().zip(samples.iter().zip(window)) {
        *out = sample * weight;
    }
    let mut lags = [0.0; MAX_ORDER + 2];
    for first in [0, GROUP] {
        let mut sums = [f64x8::splat(simd, 0.0); GROUP];
        for at in (0..length).step_by(8) {
            let early = f64x8::from_slice(simd, &windowed[at..][..8]);
            let late = &windowed[at + first..][..GROUP + 7];
            for (lag, sum) in sums.iter_mut().enumerate() {
                *sum += early * f64x8::from_slice(simd, &late[lag..][..8]);
            }
        }
        for (lag, sum) in lags[first..].iter_mut().zip(sums) {
            *lag = sum.as_slice().iter().sum();
        }
    }
    lags
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A decoder works in integers, so one error that is off by one spoils the rest of its block.
    #[test]
    fn errors_are_those_of_integer_arithmetic_at_every_order_and_shift() {
        let mut state = 1u64;
        let mut random = |bits: u32| {
            state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            state as i64 >> (64 - bits)
        };
        let mut refusals = 0;
        for (order, shift) in (0..=MAX_ORDER).flat_map(|order| (0..16).map(move |s| (order, s))) {
            for depth in [3, 16, 25] {
                let samples: Vec<i64> = (0..order + 77).map(|_| random(depth)).collect();
                let weights: Vec<i32> = (0..order).map(|_| random(15) as i32).collect();
                let error = |window: &[i64]| {
                    let terms = window[..order].iter().rev().zip(&weights);
                    let sum: i64 = terms.map(|(past, &weight)| past * i64::from(weight)).sum();
                    let error = window[order] - (sum >> shift);
                    let folded = if error < 0 { -2 * error - 1 } else { 2 * error };
                    (folded < 1 << 31).then_some(folded as u32)
                };
                let want: Option<Vec<u32>> = samples.windows(order + 1).map(error).collect();
                refusals += usize::from(want.is_none());
                let floats: Vec<f64> = samples.iter().map(|&sample| sample as f64).collect();
                let predictor = Predictor {
                    weights,
                    shift,
                    precision: Some(15),
                };
                assert_eq!(
                    predictor.errors(&floats),
                    want,
                    "order {order}, shift {shift}"
                );
            }
        }
        assert!((1..200).contains(&refusals));
    }
}
