use std::f64::consts::TAU;

use baton_tests::{music, rms_db};

use crate::probe::*;
use crate::voice::{at_level, hum, speech, sum};

const HUM_DB: f64 = -40.0;

fn hiss(seconds: usize) -> Vec<f32> {
    at_level(noise(5, seconds * SECOND), -75.0)
}

/// A pause of half a second, and then speech.
fn talk() -> Vec<f32> {
    sum(
        &[vec![0.0; SECOND / 2], speech(1, 7 * SECOND / 2, -24.0)].concat(),
        &hiss(4),
    )
}

/// What is left of the hum from a time on, with any harm to the sound, against the hum.
fn left_db(text: &str, sound: &[f32], hum: Vec<f32>, from: f64) -> f64 {
    let output = run_mono(text, &sum(sound, &at_level(hum, HUM_DB)));
    let left: Vec<f32> = output.iter().zip(sound).map(|(a, b)| a - b).collect();
    rms_db(&left[(from * RATE) as usize..]) - HUM_DB
}

#[test]
fn either_mains_goes_from_pauses_and_from_under_speech() {
    for hz in [50.0, 60.0] {
        for text in ["dehum", &format!("dehum {hz}")] {
            let buzz = hum(4 * SECOND, 30, |time| hz * time);
            assert_under(left_db(text, &hiss(4), buzz.clone(), 0.5), -40.0, text);
            assert_under(left_db(text, &talk(), buzz, 0.5), -30.0, text);
        }
    }
}

#[test]
fn it_follows_mains_that_is_off_or_that_drifts() {
    for (hz, sway) in [(49.8, 0.0), (60.2, 0.0), (50.0, 0.05)] {
        let buzz = hum(4 * SECOND, 12, |time| hz * time + sway * time.sin());
        assert_under(
            left_db("dehum", &hiss(4), buzz, 2.5),
            -30.0,
            &format!("{hz} Hz"),
        );
    }
}

#[test]
fn hum_that_starts_or_changes_is_learnt_anew() {
    for before in [0.0, 0.5, -1.0] {
        let mut buzz = hum(5 * SECOND, 8, |time| 50.0 * time);
        buzz[..2 * SECOND]
            .iter_mut()
            .for_each(|sample| *sample *= before);
        assert_under(
            left_db("dehum", &hiss(5), buzz, 4.0),
            -25.0,
            &format!("{before}"),
        );
    }
}

#[test]
fn hum_that_stops_is_not_played_back() {
    let buzz = at_level(hum(SECOND, 8, |time| 60.0 * time), HUM_DB);
    let output = run_mono("dehum", &[buzz, vec![0.0; SECOND]].concat());
    assert_eq!(peak(&output[SECOND + SECOND / 20..]), 0.0);
}

#[test]
fn speech_notes_and_test_tones_pass() {
    let chord = signal(4 * SECOND, |time| {
        let notes = [55.0, 98.0, 123.5, 196.0, 440.0];
        notes.iter().map(|hz| 0.1 * (TAU * hz * time).sin()).sum()
    });
    for (name, sound) in [
        ("speech", talk()),
        ("chord", sum(&chord, &hiss(4))),
        ("1 kHz", sum(&sine(1000.0, -10.0, 4 * SECOND), &hiss(4))),
    ] {
        assert_under(error_db(&run_mono("dehum", &sound), &sound), -50.0, name);
    }
}

#[test]
fn each_channel_has_its_own_hum() {
    let buzz = at_level(hum(SECOND, 8, |time| 50.0 * time), HUM_DB);
    let output = run("dehum", &[hiss(1), sum(&hiss(1), &buzz)]);
    for channel in output {
        assert_near(rms_db(&channel[SECOND / 2..]), -75.0, 1.0);
    }
}

/// Otherwise the proofs would hold only for a stage that passes everything.
#[test]
fn it_acts_on_the_conformance_suites_signal_once_that_is_looped() {
    let level = |last| {
        let text = format!(
            "gain ramp(0s: 0dB, 20ms: 0dB, 20ms: -120dB); delay 20ms feedback=98% mix=100%; lowpass 1k; {last}"
        );
        rms_db(&run(&text, &music(2, 24_000))[0][20_000..22_000])
    };
    assert!(level("dehum") < level("gain 0") - 6.0);
}
