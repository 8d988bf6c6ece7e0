//! Something like speech, and steady noises to put under it.

use std::f64::consts::{PI, TAU};

use baton_conformance::Noise;
use baton_tests::rms_db;

use crate::probe::{RATE, gain, noise, signal};

/// Syllables of a gliding buzz through two formants, each with its own pitch, length and level.
pub(crate) fn speech(seed: u64, frames: usize, level_db: f64) -> Vec<f32> {
    let (mut dice, mut samples) = (Noise::new(seed), Vec::new());
    while samples.len() < frames {
        let (pitch, glide) = (dice.between(95.0, 190.0), dice.between(-0.25, 0.25));
        let mut formants = [dice.between(350.0, 800.0), dice.between(1000.0, 2400.0)]
            .map(|hz| (2.0 * 0.992 * (TAU * hz / RATE).cos(), [0.0; 2]));
        let (length, mut phase) = ((dice.between(0.12, 0.3) * RATE) as usize, 1.0);
        let syllable = (0..length).map(|frame| {
            let share = frame as f64 / length as f64;
            phase = phase % 1.0 + pitch * (1.0 + glide * share) / RATE;
            let mut sample = f64::from(phase >= 1.0) - pitch / RATE;
            for (feedback, past) in &mut formants {
                sample += *feedback * past[0] - 0.992 * 0.992 * past[1];
                *past = [sample, past[0]];
            }
            (sample * (PI * share).sin()) as f32
        });
        samples.extend(at_level(syllable.collect(), dice.between(-3.0, 3.0)));
        samples.extend(vec![0.0; (dice.between(0.02, 0.12) * RATE) as usize]);
    }
    samples.truncate(frames);
    at_level(samples, level_db)
}

/// The same samples at this RMS level.
pub(crate) fn at_level(samples: Vec<f32>, level_db: f64) -> Vec<f32> {
    let factor = gain(level_db - rms_db(&samples)) as f32;
    samples.iter().map(|sample| factor * sample).collect()
}

pub(crate) fn sum(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

/// Mains hum, whose harmonics fall by 6 dB an octave. `cycles` gives its phase at each time.
pub(crate) fn hum(frames: usize, harmonics: u32, cycles: impl Fn(f64) -> f64) -> Vec<f32> {
    signal(frames, |time| {
        let (phase, numbers) = (TAU * cycles(time), (1..=harmonics).map(f64::from));
        numbers.map(|n| (n * (phase + n)).sin() / n).sum()
    })
}

/// Hiss, a fan's rumble, and hum with hiss.
pub(crate) fn noises(frames: usize, level_db: f64) -> [(&'static str, Vec<f32>); 3] {
    let (hiss, mut low) = (noise(7, frames), 0.0);
    let rumble = hiss.iter().map(|sample| {
        low += 0.04 * (sample - low);
        low
    });
    let hum = sum(&hum(frames, 5, |time| 50.0 * time), &hiss);
    [
        ("hiss", hiss.clone()),
        ("rumble", rumble.collect()),
        ("hum", hum),
    ]
    .map(|(name, samples)| (name, at_level(samples, level_db)))
}
