//! Reads oversampled sound between its frames, by any ratio.
//!
//! The kernel is a bare Kaiser window, as in a non-uniform Fourier transform. It spends all its taps
//! on the images and none on a flat response, so the caller must undo its [droop](Interpolator::gain).

use std::f64::consts::PI;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use crate::dsp::fir::kaiser;
use crate::dsp::simd::{Kernels, SimdLevel, vectorised};

const TAPS: usize = 16;
/// The way from one frame to the next is cut into pieces, in each of which a tap is a polynomial.
const PIECES: usize = 32;
const TERMS: usize = 5;

/// Every tap's polynomial, constant term first.
#[repr(align(64))]
struct Piece([[f64; TAPS]; TERMS]);

pub(super) struct Interpolator {
    kernels: Kernels,
    beta: f64,
    pieces: Vec<Piece>,
    /// An output frame lasts `stride / unit` input frames. Positions are exact, so never drift.
    stride: i64,
    unit: i64,
    /// The input, from the next output frame's first tap on.
    history: Vec<Vec<f64>>,
    /// How far that frame lies past an input frame, in parts of `unit`.
    phase: i64,
}

impl Interpolator {
    /// For sound up to `top` cycles a frame. The first output lies `start / unit` frames into the
    /// input, which is less than a stride.
    pub(super) fn new(top: f64, [start, stride, unit]: [i64; 3], channels: usize) -> Self {
        // The main lobe ends where the first image starts.
        let beta = PI * TAPS as f64 * (1.0 - top);
        let before = TAPS / 2 - 1;
        let piece = |piece: usize| {
            let taps: [_; TAPS] = std::array::from_fn(|tap| {
                let age = before as f64 - tap as f64;
                let offset = |t| age + (piece as f64 + t) / PIECES as f64;
                fit(|t| kaiser(2.0 * offset(t) / TAPS as f64, beta))
            });
            Piece(std::array::from_fn(|power| taps.map(|tap| tap[power])))
        };
        Self {
            kernels: Kernels::new(SimdLevel::best()).expect("the CPU has its best level"),
            beta,
            pieces: (0..PIECES).map(piece).collect(),
            stride,
            unit,
            history: vec![vec![0.0; before - (start / unit) as usize]; channels],
            phase: start % unit,
        }
    }

    /// The gain at `frequency` cycles a frame, which is the window's Fourier transform.
    pub(super) fn gain(&self, frequency: f64) -> f64 {
        let root = (self.beta.powi(2) - (PI * TAPS as f64 * frequency).powi(2)).sqrt();
        TAPS as f64 * root.sinh() / root
    }

    pub(super) fn push(&mut self, channel: usize, input: &[f64]) {
        self.history[channel].extend_from_slice(input);
    }

    /// Replaces `output` with every frame that the input so far settles.
    pub(super) fn pull(&mut self, output: &mut [Vec<f64>]) {
        let starts = (self.history[0].len() + 1).saturating_sub(TAPS) as i64;
        let frames = (starts * self.unit - self.phase + self.stride - 1) / self.stride;
        for plane in &mut *output {
            plane.resize(frames as usize, 0.0);
        }
        // Two channels share the work of finding the taps.
        for (input, output) in self.history.chunks(2).zip(output.chunks_mut(2)) {
            vectorised!(self.kernels, simd => match (input, output) {
                ([a, b], [left, right]) => self.filter(simd, [a, b], [left, right]),
                (input, output) => self.filter(simd, [&input[0]], [&mut output[0]]),
            });
        }
        let end = self.phase + frames * self.stride;
        self.phase = end % self.unit;
        for history in &mut self.history {
            history.drain(..(end / self.unit) as usize);
        }
    }

    #[inline(always)]
    fn filter<S: Simd, const N: usize>(
        &self,
        simd: S,
        input: [&[f64]; N],
        output: [&mut [f64]; N],
    ) {
        let Self { stride, unit, .. } = *self;
        let (whole, part, scale) = (stride / unit, stride % unit, PIECES as f64 / unit as f64);
        let (mut at, mut phase) = (0, self.phase);
        for frame in 0..output[0].len() {
            let position = phase as f64 * scale;
            let piece = position as i32;
            let t = f64x8::splat(simd, position - f64::from(piece));
            let Piece([lower @ .., highest]) = &self.pieces[piece as usize];
            let [mut early, mut late] = halves(simd, highest);
            for term in lower.iter().rev() {
                let [first, second] = halves(simd, term);
                (early, late) = (early.mul_add(t, first), late.mul_add(t, second));
            }
            for channel in 0..N {
                let [first, second] = halves(simd, &input[channel][at..][..TAPS]);
                output[channel][frame] = early.mul_add(first, late * second).reduce_sum();
            }
            let carry = i64::from(phase + part >= unit);
            (at, phase) = (at + (whole + carry) as usize, phase + part - carry * unit);
        }
    }
}

#[inline(always)]
fn halves<S: Simd>(simd: S, taps: &[f64]) -> [f64x8<S>; 2] {
    let (first, second) = taps.split_at(TAPS / 2);
    [
        f64x8::from_slice(simd, first),
        f64x8::from_slice(simd, second),
    ]
}

/// The polynomial that meets `curve` at Chebyshev's points between 0 and 1, constant term first.
fn fit(curve: impl Fn(f64) -> f64) -> [f64; TERMS] {
    let points: [f64; TERMS] =
        std::array::from_fn(|k| 0.5 - 0.5 * (PI * (k as f64 + 0.5) / TERMS as f64).cos());
    let mut terms = points.map(curve);
    // Newton's divided differences, and then his form multiplied out.
    for order in 1..TERMS {
        for k in (order..TERMS).rev() {
            terms[k] = (terms[k] - terms[k - 1]) / (points[k] - points[k - order]);
        }
    }
    for order in (0..TERMS - 1).rev() {
        for k in order..TERMS - 1 {
            terms[k] -= points[order] * terms[k + 1];
        }
    }
    terms
}
