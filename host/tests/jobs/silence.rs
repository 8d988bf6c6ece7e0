//! `--trim-silence` and `--max-pause`.

use crate::measure::{assert_near, talk};
use crate::studio::{Studio, noise, sine};

const RATE: u32 = 16_000;

/// Pauses and talk in turn, each of so many seconds, over noise.
fn recording(turns: &[f64], peak: f64, noise_peak: f64) -> Vec<f64> {
    let turn = |(index, &seconds): (usize, &f64)| talk(RATE, seconds, peak * (index % 2) as f64);
    let clean: Vec<f64> = turns.iter().enumerate().flat_map(turn).collect();
    let hiss = noise(clean.len(), noise_peak);
    clean.iter().zip(hiss).map(|(a, b)| a + b).collect()
}

fn render(studio: &Studio, input: &[f64], flags: &str) -> Vec<f64> {
    studio.write_floats("in.wav", RATE, 1, input);
    studio.run(&format!(
        "cat in.wav | baton render - out.wav --force {flags}"
    ));
    studio.samples("out.wav")
}

fn seconds(samples: &[f64]) -> f64 {
    samples.len() as f64 / f64::from(RATE)
}

/// Whether every sample of this stretch of the input is in the output, in one piece.
fn keeps(output: &[f64], input: &[f64], from: f64, to: f64) -> bool {
    let part = &input[(from * f64::from(RATE)) as usize..(to * f64::from(RATE)) as usize];
    (output.windows(part.len()))
        .any(|found| found.iter().zip(part).all(|(a, b)| *a as f32 == *b as f32))
}

#[test]
fn pauses_are_found_at_any_level_and_no_word_is_clipped() {
    let studio = Studio::new();
    for (peak, noise_peak) in [(0.9, 0.0), (0.9, 0.001), (0.9, 0.04), (0.002, 0.000_02)] {
        let input = recording(&[1.5, 2.0, 3.0, 1.0, 0.4, 1.0, 2.0], peak, noise_peak);
        let got = render(&studio, &input, "--trim-silence --max-pause 0.6");
        assert_near(seconds(&got), 5.1, 0.2);
        assert!(
            keeps(&got, &input, 1.5, 3.7) && keeps(&got, &input, 6.3, 8.9),
            "{peak} {noise_peak}"
        );

        assert_near(
            seconds(&render(&studio, &input, "--trim-silence")),
            7.5,
            0.2,
        );
        assert_near(
            seconds(&render(&studio, &input, "--max-pause 1")),
            7.4,
            0.15,
        );
    }
}

#[test]
fn each_speaker_has_a_noise_of_their_own() {
    let studio = Studio::new();
    let turns = [0.0, 2.0, 3.0, 2.0];
    let input = [
        recording(&turns, 0.9, 0.02),
        recording(&turns, 0.03, 0.0005),
    ]
    .concat();
    let got = render(&studio, &input, "--max-pause 0.5");
    assert_near(seconds(&got), 9.0, 0.15);
    assert!(keeps(&got, &input, 5.0, 9.0) && keeps(&got, &input, 12.0, 14.0));
}

#[test]
fn a_soft_held_note_is_no_pause_unless_a_level_says_so() {
    let studio = Studio::new();
    let note = sine(330.0, RATE, 6 * RATE as usize)
        .into_iter()
        .map(|x| x * 0.02);
    let input = Vec::from_iter(note.chain(talk(RATE, 2.0, 0.9)));
    assert_near(
        seconds(&render(&studio, &input, "--trim-silence")),
        8.0,
        0.0,
    );
    assert_near(
        seconds(&render(&studio, &input, "--trim-silence --silence -35dB")),
        2.1,
        0.06,
    );
}

#[test]
fn a_cut_makes_no_click() {
    let studio = Studio::new();
    let hum = sine(47.0, RATE, 5 * RATE as usize);
    let clean = recording(&[0.0, 1.0, 3.0, 1.0], 0.9, 0.0);
    let input = Vec::from_iter(clean.iter().zip(hum).map(|(x, hum)| x + 0.02 * hum + 0.05));
    let got = render(&studio, &input, "--max-pause 0.49 --silence -35dB");
    assert_near(seconds(&got), 2.49, 0.05);
    // A plain splice would jump by up to 0.02.
    let steps = got[17_000..23_000]
        .windows(2)
        .map(|pair| (pair[1] - pair[0]).abs());
    assert!(steps.fold(0.0, f64::max) < 0.001);
}

#[test]
fn silence_is_judged_after_the_rack() {
    let studio = Studio::new();
    let input = recording(&[0.0, 1.0, 4.0, 1.0], 0.9, 0.0);
    // The echo splits the pause into 1 s and 2 s, and follows the end after 1 s.
    let got = render(
        &studio,
        &input,
        "--max-pause 0.5 -e 'delay 2s feedback=0% mix=50%'",
    );
    assert_near(seconds(&got), 5.5, 0.05);
}

#[test]
fn nothing_but_silence_is_an_error() {
    let studio = Studio::new();
    for input in [vec![], vec![0.0; 16_000], noise(16_000, 1e-4)] {
        studio.write_floats("in.wav", RATE, 1, &input);
        studio.says(
            1,
            "all silence",
            "baton render in.wav out.wav --trim-silence",
        );
    }
    studio.write_floats("in.wav", RATE, 1, &talk(RATE, 1.0, 0.01));
    studio.says(
        1,
        "lower --silence",
        "baton render in.wav out.wav --max-pause 1 --silence -20dB",
    );
    assert_eq!(studio.files(), ["in.wav"]);
}
