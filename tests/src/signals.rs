//! Test signals, and measurements of them.

use std::f64::consts::TAU;

use baton_conformance::Audio;
use realfft::num_complex::Complex64;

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

/// The RMS level, in dB.
pub fn rms_db(samples: &[f32]) -> f64 {
    10.0 * (samples
        .iter()
        .map(|&sample| f64::from(sample).powi(2))
        .sum::<f64>()
        / samples.len() as f64)
        .log10()
}

/// An impulse response's complex gain at `cycles_per_frame`.
pub fn gain_at(response: &[f32], cycles_per_frame: f64) -> Complex64 {
    let delay = Complex64::cis(-TAU * cycles_per_frame);
    response.iter().rev().fold(Complex64::ZERO, |sum, &sample| {
        sum * delay + f64::from(sample)
    })
}
