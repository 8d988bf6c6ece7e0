use std::f64::consts::TAU;

use baton_tests::{music, rms_db};

use crate::probe::*;
use crate::voice::{at_level, noises, speech, sum};

/// Speech from the first frame, a pause from 1.5 s to 2.5 s, and more speech.
fn talk() -> Vec<f32> {
    let turn = |seed| speech(seed, 3 * SECOND / 2, -24.0);
    [turn(1), vec![0.0; SECOND], turn(2)].concat()
}

const PAUSE: std::ops::Range<usize> = 8 * SECOND / 5..12 * SECOND / 5;

#[test]
fn the_first_pause_is_15_db_quieter_and_speech_comes_nearer_to_the_clean() {
    let clean = talk();
    for noise_db in [-29.0, -44.0] {
        for (name, noise) in noises(clean.len(), noise_db) {
            let noisy = sum(&clean, &noise);
            let output = run_mono("denoise", &noisy);
            let quieter = rms_db(&noisy[PAUSE]) - rms_db(&output[PAUSE]);
            assert!(quieter > 15.0, "{name} at {noise_db}: {quieter} dB");
            let off = |audio: &[f32]| error_db(&audio[PAUSE.end..], &clean[PAUSE.end..]);
            let nearer = off(&noisy) - off(&output);
            assert!(nearer > 2.0, "{name} at {noise_db}: {nearer} dB");
        }
    }
}

#[test]
fn noise_alone_is_turned_down_evenly_by_the_range_and_makes_no_tones() {
    let hiss = at_level(noise(3, 3 * SECOND), -40.0);
    let output = run_mono("denoise range=12dB", &hiss);
    let (late, want) = (SECOND..5 * SECOND / 2, at_level(hiss, -52.0));
    let residual = error_db(&output[late.clone()], &want[late]);
    assert!(residual < -25.0, "{residual} dB");
}

#[test]
fn it_follows_noise_that_rises_or_that_comes_after_silence() {
    let hiss = |level_db, seconds| at_level(noise(3, seconds * SECOND), level_db);
    for before in [vec![0.0; SECOND], hiss(-90.0, 1), hiss(-50.0, 1)] {
        let output = run_mono("denoise", &[before, hiss(-40.0, 3)].concat());
        assert!(rms_db(&output[3 * SECOND..]) < -55.0);
    }
}

#[test]
fn clean_speech_and_held_notes_pass() {
    let saw = |hz: f64, vibrato: f64| {
        signal(2 * SECOND, |time| {
            let phase = hz * (time + vibrato * (TAU * (4.0 + hz / 200.0) * time).sin());
            let partials = (1..=(6000.0 / hz) as u32).map(f64::from);
            partials.map(|n| (TAU * n * phase).sin() / n).sum()
        })
    };
    let dither = at_level(noise(1, 4 * SECOND), -96.0);
    for (name, sound) in [
        ("speech", talk()),
        ("sine", sine(440.0, 0.0, 2 * SECOND)),
        ("chord", sum(&saw(110.0, 0.0), &saw(138.6, 0.0))),
        ("vibrato", sum(&saw(293.7, 2e-4), &saw(392.0, 2e-4))),
    ] {
        let input = sum(&at_level(sound, -20.0), &dither);
        let residual = error_db(&run_mono("denoise", &input), &input);
        assert!(residual < -55.0, "{name}: {residual} dB");
    }
}

#[test]
fn channels_share_their_gains() {
    let left = sum(&talk(), &at_level(noise(1, 4 * SECOND), -40.0));
    let half = |samples: &[f32]| samples.iter().map(|x| -0.5 * x).collect::<Vec<_>>();
    let output = run("denoise", &[left.clone(), half(&left)]);
    assert!(rms_db(&output[0][PAUSE]) < -55.0);
    assert!(error_db(&output[1], &half(&output[0])) < -120.0);
}

/// Otherwise the proofs would hold only for a stage that passes everything.
#[test]
fn it_acts_on_the_conformance_suites_signal_once_that_is_clipped() {
    let level = |text| rms_db(&run(text, &music(2, 24_000))[0][20_000..22_000]);
    assert!(level("gain 60; clip -20; denoise") < level("gain 60; clip -20") - 10.0);
}
