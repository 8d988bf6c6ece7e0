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

/// The peak at 16 times the rate, by a sinc that reaches 256 samples each way.
pub fn true_peak(samples: &[f32]) -> f64 {
    use std::f64::consts::PI;
    const REACH: usize = 256;
    let padded = [&[0.0; REACH][..], samples, &[0.0; REACH]].concat();
    let mut highest = f64::from(crate::peak(samples));
    // A peak lies near a high sample, which spares most of the work.
    let is_high = |near: &&[f32]| f64::from(crate::peak(&near[REACH - 1..=REACH])) > 0.4 * highest;
    let candidates: Vec<&[f32]> = padded.windows(2 * REACH).filter(is_high).collect();
    for phase in 1..16 {
        let tap = |index: usize| {
            let angle = PI * (index as f64 - (REACH - 1) as f64 - f64::from(phase) / 16.0);
            angle.sin() / angle * (0.5 + 0.5 * (angle / REACH as f64).cos())
        };
        let taps: Vec<f64> = (0..2 * REACH).map(tap).collect();
        for near in &candidates {
            let terms = taps.iter().zip(*near).map(|(tap, &x)| tap * f64::from(x));
            highest = highest.max(terms.sum::<f64>().abs());
        }
    }
    highest
}
