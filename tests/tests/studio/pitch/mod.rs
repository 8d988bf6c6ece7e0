mod formants;
mod high;
mod material;
mod stretcher;

use std::f64::consts::TAU;

use crate::probe::*;

const MODES: [&str; 4] = [
    "quality=normal",
    "quality=high",
    "quality=normal formants=keep",
    "quality=high formants=keep",
];

/// The frequency near `hz`, from how far its phase moves in 100 frames.
fn frequency(samples: &[f32], hz: f64) -> f64 {
    let (early, late) = (
        component(&samples[..samples.len() - 100], hz),
        component(&samples[100..], hz),
    );
    let excess = (late / early).arg() / TAU - hz * 100.0 / RATE;
    hz + (excess - excess.round()) * RATE / 100.0
}

#[test]
fn a_tone_lands_in_tune_and_steady() {
    let (mut cents, mut ripple, mut level, mut residue) = (0f64, 0f64, 0f64, -200f64);
    for hz in [82.4, 440.0, 1234.5, 7000.0] {
        for semitones in [-12.0, -7.0, -1.0, -0.1, 0.5, 3.0, 7.0, 12.0] {
            let output = run_mono(
                &format!("pitch {semitones}"),
                &sine(hz, -6.0, SECOND * 3 / 4),
            );
            let (steady, target) = (&output[6000..30_000], hz * (semitones / 12f64).exp2());
            cents = cents.max((1200.0 * (frequency(steady, target) / target).log2()).abs());
            let cycles = ((target / 200.0).ceil().max(2.0) * RATE / target).round() as usize;
            let levels: Vec<f64> = steady
                .windows(cycles)
                .step_by(250)
                .map(|part| db(component(part, target).norm()))
                .collect();
            ripple = ripple.max(
                levels.iter().fold(f64::MIN, |a, &b| a.max(b))
                    - levels.iter().fold(f64::MAX, |a, &b| a.min(b)),
            );
            let tone = component(steady, target);
            level = level.max((db(tone.norm()) + 6.0).abs());
            let pure = signal(steady.len(), |time| {
                tone.norm() * (TAU * target * time + tone.arg()).cos()
            });
            residue = residue.max(error_db(steady, &pure));
        }
    }
    assert_under(cents, 0.1, "cents");
    assert_under(ripple, 0.2, "ripple in dB");
    assert_under(level, 0.3, "level error in dB");
    assert_under(residue, -35.0, "all but the tone, in dB");
}

#[test]
fn each_note_of_a_chord_moves() {
    let notes = [261.6, 329.6, 392.0, 523.3];
    let chord = signal(SECOND, |time| {
        notes.iter().map(|hz| 0.2 * (TAU * hz * time).sin()).sum()
    });
    for semitones in [-5.0, 4.0] {
        let output = run_mono(&format!("pitch {semitones}"), &chord);
        for hz in notes {
            let note = component(&output[6000..42_000], hz * (semitones / 12f64).exp2());
            assert_near(db(note.norm() / 0.2), 0.0, 0.5);
        }
    }
}

#[test]
fn no_shift_gives_the_input_back_after_the_latency() {
    let input = noise(1, 20_000);
    for mode in MODES {
        let output = run_mono(&format!("pitch 0 {mode}"), &input);
        assert_under(error_db(&output, &input), -120.0, mode);
    }
}

#[test]
fn spreading_the_work_adds_no_latency_to_the_window() {
    for window in [10, 60, 200] {
        let rack = baton_tests::build(&format!("pitch 3 window={window}ms"), baton_tests::STEREO);
        assert_eq!(rack.latency(), window * SECOND / 1000);
    }
}

#[test]
fn the_stereo_image_stays() {
    let left = noise(2, 20_000);
    let right: Vec<f32> = left.iter().map(|sample| -0.5 * sample).collect();
    for mode in MODES {
        let output = run(&format!("pitch 5 {mode}"), &[&left, &right]);
        let expected: Vec<f32> = output[0].iter().map(|sample| -0.5 * sample).collect();
        assert_under(error_db(&output[1], &expected), -120.0, mode);
    }
}

#[test]
fn what_would_pass_half_the_rate_is_dropped() {
    for mode in MODES {
        let input = sine(15_000.0, 0.0, SECOND / 2);
        let output = run_mono(&format!("pitch 12 {mode}"), &input);
        assert_under(db(rms(&output[6000..18_000])), -80.0, mode);
    }
}
