//! Test signals, and measurements of them.

use std::f64::consts::TAU;

use baton_host::probe::Noise;
use realfft::num_complex::Complex64;

/// Planar samples.
pub type Audio = Vec<Vec<f32>>;

/// White noise that peaks at 0.5, different in each channel.
pub fn noise(channels: usize, frames: usize) -> Audio {
    (0..channels)
        .map(|channel| Noise::new(channel as u64).samples(frames, 0.5))
        .collect()
}

/// Dull noise that swells and fades, so that dynamics have work to do.
pub fn music(channels: usize, frames: usize) -> Audio {
    let mut audio = noise(channels, frames);
    for channel in &mut audio {
        let mut low = 0.0;
        for (frame, sample) in channel.iter_mut().enumerate() {
            low += 0.05 * (*sample - low);
            *sample = (2.0 * low + 0.2 * *sample) * (0.55 + 0.45 * (frame as f32 / 700.0).sin());
        }
    }
    audio
}

/// A sine at `cycles_per_frame`, the same in each channel.
pub fn sine(channels: usize, frames: usize, cycles_per_frame: f64, peak: f64) -> Audio {
    vec![
        (0..frames)
            .map(|frame| (peak * (TAU * cycles_per_frame * frame as f64).sin()) as f32)
            .collect();
        channels
    ]
}

/// One sample of `height` at frame 0 of each channel.
pub fn impulse(channels: usize, frames: usize, height: f32) -> Audio {
    vec![
        (0..frames)
            .map(|frame| if frame == 0 { height } else { 0.0 })
            .collect();
        channels
    ]
}

/// The greatest magnitude.
pub fn peak(samples: &[f32]) -> f32 {
    samples
        .iter()
        .fold(0.0, |most, sample| most.max(sample.abs()))
}

/// The RMS level, in dB.
pub fn rms_db(samples: &[f32]) -> f64 {
    10.0 * (samples
        .iter()
        .map(|&sample| f64::from(sample).powi(2))
        .sum::<f64>()
        / samples.len() as f64)
        .log10()
}

/// The RMS of the difference, in dB relative to that of `want`. Equal signals give −∞.
pub fn error_db<T: Copy + Into<f64>>(got: &Audio, want: &[Vec<T>]) -> f64 {
    assert!(
        got.iter().map(Vec::len).eq(want.iter().map(Vec::len)),
        "the shapes differ"
    );
    let (mut error, mut power) = (0.0, f64::MIN_POSITIVE);
    for (&got, &want) in got.iter().flatten().zip(want.iter().flatten()) {
        error += (f64::from(got) - want.into()).powi(2);
        power += want.into().powi(2);
    }
    10.0 * (error / power).log10()
}

/// An impulse response's complex gain at `cycles_per_frame`.
pub fn gain_at(response: &[f32], cycles_per_frame: f64) -> Complex64 {
    let delay = Complex64::cis(-TAU * cycles_per_frame);
    response.iter().rev().fold(Complex64::ZERO, |sum, &sample| {
        sum * delay + f64::from(sample)
    })
}
