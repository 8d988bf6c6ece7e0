//! `formants=keep`, on a vowel whose envelope is known.

use std::f64::consts::TAU;

use crate::probe::*;

/// The frequency and bandwidth of each resonance of an "ah".
const FORMANTS: [(f64, f64); 4] = [
    (700.0, 130.0),
    (1220.0, 120.0),
    (2600.0, 160.0),
    (3500.0, 250.0),
];

fn envelope(hz: f64) -> f64 {
    let resonance = |(centre, width): (f64, f64)| {
        (1.0 - (hz / centre).powi(2))
            .hypot(hz * width / (centre * centre))
            .recip()
    };
    FORMANTS.map(resonance).iter().product::<f64>() / (hz / 300.0).hypot(1.0)
}

fn harmonics(pitch: f64, top: f64) -> impl Iterator<Item = f64> {
    (1..=(top / pitch) as u32).map(move |number| pitch * f64::from(number))
}

/// With a little breath, which the envelope must not follow between the harmonics.
fn vowel(pitch: f64) -> Vec<f32> {
    let partials: Vec<_> = harmonics(pitch, 8000.0)
        .map(|hz| (hz, envelope(hz)))
        .collect();
    let voice = signal(SECOND / 2, |time| {
        partials
            .iter()
            .map(|(hz, level)| 0.02 * level * (TAU * hz * time).sin())
            .sum()
    });
    let breath = noise(1, voice.len());
    voice
        .iter()
        .zip(breath)
        .map(|(voice, breath)| voice + 2e-4 * breath)
        .collect()
}

/// The standard deviation, in dB, of the harmonics from the envelope.
fn misfit_db(output: &[f32], pitch: f64, top: f64) -> f64 {
    let error = |hz| db(component(&output[6000..18_000], hz).norm() / envelope(hz));
    let errors: Vec<f64> = harmonics(pitch, top).map(error).collect();
    let mean = errors.iter().sum::<f64>() / errors.len() as f64;
    let squares = errors.iter().map(|error| (error - mean).powi(2));
    (squares.sum::<f64>() / errors.len() as f64).sqrt()
}

#[test]
fn a_vowel_keeps_its_envelope_and_its_level() {
    for pitch in [110.0, 220.0] {
        let input = vowel(pitch);
        for semitones in [-7.0, 4.0, 12.0] {
            let ratio = (semitones / 12f64).exp2();
            for quality in ["normal", "high"] {
                let [moved, kept] = ["shift", "keep"].map(|formants| {
                    let text = format!("pitch {semitones} quality={quality} formants={formants}");
                    run_mono(&text, &input)
                });
                // Above this the input has little but breath to move.
                let misfit = |output| misfit_db(output, pitch * ratio, 3600.0 * ratio.min(1.0));
                assert!(misfit(&moved) > 6.0, "{}", misfit(&moved));
                assert_under(misfit(&kept), 2.5, "misfit in dB");
                assert_near(db(rms(&kept) / rms(&input)), 0.0, 0.6);
            }
        }
    }
}

#[test]
fn a_lone_tone_is_not_lost_outside_its_own_envelope() {
    for quality in ["normal", "high"] {
        for (semitones, hz) in [(-12, 220.0), (12, 880.0)] {
            let text = format!("pitch {semitones} quality={quality} formants=keep");
            let output = run_mono(&text, &sine(440.0, -6.0, SECOND / 2));
            assert_near(db(component(&output[6000..18_000], hz).norm()), -6.0, 1.2);
        }
    }
}
