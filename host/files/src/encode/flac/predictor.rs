//! Predicts each sample from those before it.

use std::f64::consts::PI;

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
        let mut sums = [0u64; 5];
        for five in samples.windows(5) {
            let [e, d, c, b, a] = [five[0], five[1], five[2], five[3], five[4]];
            let errors = [
                a,
                a - b,
                a - 2 * b + c,
                a - d + 3 * (c - b),
                a + e - 4 * (b + d) + 6 * c,
            ];
            for (sum, error) in sums.iter_mut().zip(errors) {
                *sum += u64::from(error.unsigned_abs());
            }
        }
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
        let windowed: Vec<f64> = samples.iter().zip(window).map(|(x, w)| x * w).collect();
        let lags: [f64; MAX_ORDER + 1] =
            std::array::from_fn(|lag| dot(&windowed, &windowed[lag..]));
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
        let order = self.weights.len();
        let scale = f64::from(1 << self.shift);
        let mut shortfalls: Vec<f64> = samples[order..]
            .iter()
            .map(|sample| -sample * scale)
            .collect();
        for (age, &weight) in self.weights.iter().enumerate() {
            for (sum, past) in shortfalls.iter_mut().zip(&samples[order - 1 - age..]) {
                *sum += f64::from(weight) * past;
            }
        }
        let mut all = 0;
        let fold = |&shortfall: &f64| {
            let error = -(shortfall as i64 >> self.shift);
            let folded = (error << 1 ^ error >> 63) as u64;
            all |= folded;
            folded as u32
        };
        let errors = shortfalls.iter().map(fold).collect();
        (all < 1 << 31).then_some(errors)
    }
}

/// A Tukey window: flat, with a cosine taper over each outer quarter.
pub(super) fn window(length: usize) -> Vec<f64> {
    let from_edge = |n: usize| (n.min(length - 1 - n) as f64 + 0.5) / length as f64;
    (0..length)
        .map(|n| (2.0 * PI * from_edge(n).min(0.25)).sin().powi(2))
        .collect()
}

/// Over the length of `b`, in eight running sums so that it vectorises.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a[..b.len()].as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.into_iter()
        .chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b))
        .sum()
}
