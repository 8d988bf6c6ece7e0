//! Stands a cubic in for a function that is costly to evaluate at every frame.

use std::ops::{Add, Mul};

/// Where in its span a function is sampled: Chebyshev's four points, and the middle, where the
/// cubic through them strays furthest.
const KNOTS: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

/// A cubic in the frames since its span began, and how well it fits.
#[derive(Clone, Copy)]
pub struct Cubic {
    /// The constant term first.
    pub terms: [f64; 4],
    /// How far it is from the function in the middle of the span.
    pub error: f64,
    /// The greatest magnitude of the function's samples.
    pub size: f64,
}

impl Cubic {
    /// The offsets at which to sample a span of `frames` frames. The last is its last frame.
    pub fn knots(frames: usize) -> [f64; 5] {
        KNOTS.map(|share| share * (frames - 1) as f64)
    }

    /// The cubic through the samples at a span's [`knots`](Self::knots).
    pub fn through(frames: usize, samples: [f64; 5]) -> Self {
        let first = samples[0];
        let size = samples.iter().fold(0.0, |most, x| x.abs().max(most));
        if samples == [first; 5] {
            let terms = [first, 0.0, 0.0, 0.0];
            return Self {
                terms,
                error: 0.0,
                size,
            };
        }
        let [_, a, middle, b, c] = samples.map(|sample| sample - first);
        let pace = ((frames - 1) as f64).recip();
        Self {
            terms: [
                first,
                (8.0 * a - 8.0 / 3.0 * b + c) * pace,
                (40.0 * b - 56.0 * a - 16.0 * c) * (pace * pace / 3.0),
                (2.0 * (a - b) + c) * (16.0 / 3.0 * pace * pace * pace),
            ],
            error: (2.0 / 3.0 * (a + b) - c / 6.0 - middle).abs(),
            size,
        }
    }

    /// The value of a cubic's [`terms`](Self::terms), in either precision, `offset` frames in.
    #[inline(always)]
    pub fn evaluate<T: Copy + Add<Output = T> + Mul<Output = T>>(terms: [T; 4], offset: T) -> T {
        let [a, b, c, d] = terms;
        a + offset * (b + offset * (c + offset * d))
    }
}
