//! What is hard to shift or stretch, and the measures of the damage.

use std::f64::consts::TAU;

use crate::probe::*;

/// A bass guitar's lowest note.
const LOW_E: f64 = 41.2;
const HARMONICS: u32 = 10;
pub(super) const LENGTH: usize = 2 * SECOND;
/// Off every grid.
pub(super) const ONSETS: [usize; 5] = [14_400, 29_457, 44_515, 59_572, 74_630];

pub(super) fn bass() -> Vec<f32> {
    let harmonic = |number: f64, time: f64| 0.2 * (TAU * LOW_E * number * time).sin() / number;
    signal(LENGTH, |time| {
        (1..=HARMONICS).map(|it| harmonic(it.into(), time)).sum()
    })
}

/// Bursts of noise that fall by 1/e in 10 ms.
pub(super) fn hits() -> Vec<f32> {
    let mut samples = vec![0.0; LENGTH];
    for onset in ONSETS {
        for (frame, sample) in noise(onset as u64, 9000).into_iter().enumerate() {
            samples[onset + frame] = 0.25 * sample * (frame as f32 / -480.0).exp();
        }
    }
    samples
}

pub(super) fn hits_over_bass() -> Vec<f32> {
    hits().iter().zip(bass()).map(|(a, b)| a + b).collect()
}

/// Of the bass's band: the energy away from its harmonics, moved by `ratio`, in dB against all.
pub(super) fn spurious_db(output: &[f32], ratio: f64) -> f64 {
    let steady = &output[output.len() / 6..output.len() * 5 / 6];
    let weighted = steady.iter().enumerate().map(|(frame, sample)| {
        let cosine = |turns: f64| (TAU * turns * frame as f64 / steady.len() as f64).cos();
        let blackman_harris =
            0.35875 - 0.48829 * cosine(1.0) + 0.14128 * cosine(2.0) - 0.01168 * cosine(3.0);
        sample * blackman_harris as f32
    });
    let bins = spectrum(&weighted.collect::<Vec<_>>());
    let spacing = LOW_E * ratio * steady.len() as f64 / RATE;
    let (mut stray, mut all) = (0.0, 0.0);
    for (bin, level) in bins[..(spacing * f64::from(HARMONICS + 1)) as usize]
        .iter()
        .enumerate()
    {
        let nearest = (bin as f64 / spacing).round().clamp(1.0, HARMONICS.into());
        all += level * level;
        if (bin as f64 - nearest * spacing).abs() > 4.5 {
            stray += level * level;
        }
    }
    db((stray / all).sqrt())
}

/// The energy from 40 to 2 ms before the hits, in dB against that of their first 50 ms.
pub(super) fn pre_echo_db(output: &[f32], tempo: f64) -> f64 {
    let energy = |before: usize, frames: usize| -> f64 {
        let parts =
            ONSETS.map(|onset| &output[(onset as f64 / tempo) as usize - before..][..frames]);
        parts.iter().map(|it| rms(it).powi(2) * frames as f64).sum()
    };
    db((energy(1920, 1824) / energy(96, 2496)).sqrt())
}

/// What is left of hits when the bass is filtered out.
pub(super) fn treble(output: &[f32]) -> Vec<f32> {
    run_mono("repeat 6 { highpass 2kHz }", output)
}

/// The frame of the greatest magnitude.
pub(super) fn loudest(samples: &[f32]) -> usize {
    let most = peak(samples);
    samples.iter().position(|it| it.abs() == most).unwrap()
}
