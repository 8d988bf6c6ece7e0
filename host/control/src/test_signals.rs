//! What tests play, and how they listen.

use std::f64::consts::TAU;

pub(crate) const RATE: u32 = 48_000;

/// 100 Hz at −12 dBFS.
pub(crate) fn hum(frame: u64) -> f32 {
    (0.251 * (TAU * 100.0 * frame as f64 / f64::from(RATE)).sin()) as f32
}

/// The peak, in dBFS, of what a 48 kHz signal holds above 1 kHz, by a windowed-sinc high-pass.
pub(crate) fn treble_db(signal: &[f32]) -> f64 {
    const HALF: usize = 256;
    let low_pass = (0..=2 * HALF).map(|tap| {
        let (offset, cutoff) = (tap as f64 - HALF as f64, 2.0 * 750.0 / f64::from(RATE));
        let (angle, phase) = (
            TAU / 2.0 * cutoff * offset,
            TAU / 2.0 * offset / HALF as f64,
        );
        let window = 0.35875
            + 0.48829 * phase.cos()
            + 0.14128 * (2.0 * phase).cos()
            + 0.01168 * (3.0 * phase).cos();
        cutoff
            * window
            * if tap == HALF {
                1.0
            } else {
                angle.sin() / angle
            }
    });
    let low_pass: Vec<f64> = low_pass.collect();
    let treble = signal.windows(low_pass.len()).step_by(3).map(|window| {
        let bass: f64 = window
            .iter()
            .zip(&low_pass)
            .map(|(&x, h)| f64::from(x) * h)
            .sum();
        (f64::from(window[HALF]) - bass).abs()
    });
    20.0 * treble.fold(1e-20, f64::max).log10()
}
