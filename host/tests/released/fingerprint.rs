//! A few numbers that stand for a sound, and the sound that racks are given.

use std::fmt;

/// How far a number may stray, as a share of the level. A projection strays by about the RMS of the
/// difference, so rounding and faster kernels pass, and a change of −50 dB does not.
const TOLERANCE: f64 = 1e-3;

/// White noise from −1 to 1. It is not baton's own, which could change.
pub(crate) fn noise(seed: u64) -> impl Iterator<Item = f64> {
    (seed << 32..).map(|count| {
        let mixed = count.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mixed = (mixed ^ (mixed >> 31)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        (mixed ^ (mixed >> 29)).wrapping_mul(0x94D0_49BB_1331_11EB) as i64 as f64 / 2_f64.powi(63)
    })
}

/// A second of interleaved stereo at 48 kHz: noise with strong bass, in bursts that fall by 60 dB.
pub(crate) fn programme() -> Vec<f32> {
    let mut lows = [0.0; 2];
    let shape = |(index, white): (usize, f64)| {
        let low = &mut lows[index % 2];
        *low += 0.01 * (white - *low);
        let age = (index / 2 % 9600) as f64 / 9600.0;
        ((0.4 * white + 3.0 * *low) * 1e-3_f64.powf(age)) as f32
    };
    noise(0).take(96_000).enumerate().map(shape).collect()
}

pub(crate) struct Fingerprint {
    shape: String,
    /// The RMS level, then projections on four noises.
    numbers: Vec<f64>,
}

impl Fingerprint {
    pub(crate) fn of(interleaved: &[f32], channels: usize, rate: u32) -> Self {
        let samples = || interleaved.iter().copied().map(f64::from);
        let scale = (interleaved.len() as f64).sqrt();
        let project = |seed| samples().zip(noise(seed)).map(|(x, y)| x * y).sum::<f64>();
        let norm = samples().map(|x| x * x).sum::<f64>().sqrt();
        let numbers = [norm].into_iter().chain((1..=4).map(project));
        Self {
            shape: format!("{}x{channels}@{rate}", interleaved.len() / channels),
            numbers: numbers.map(|number| number / scale).collect(),
        }
    }

    pub(crate) fn matches(&self, recorded: &str) -> bool {
        let (shape, numbers) = recorded.split_once(' ').unwrap();
        let numbers: Vec<f64> = numbers.split(' ').map(|n| n.parse().unwrap()).collect();
        let is_near = |at: usize| (self.numbers[at] - numbers[at]).abs() < TOLERANCE * numbers[0];
        shape == self.shape && (0..self.numbers.len()).all(is_near)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shape)?;
        (self.numbers.iter()).try_for_each(|number| write!(f, " {number:.4e}"))
    }
}
