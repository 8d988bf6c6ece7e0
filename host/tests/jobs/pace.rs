//! `--speed`, `--tempo` and `--channels`.

use std::f64::consts::TAU;

use crate::measure::{assert_near, rms_db};
use crate::studio::{Studio, largest_difference, noise, sine};

#[test]
fn any_speed_gives_the_sine_that_a_tape_would() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 44_100, 1, &sine(997.0, 44_100, 44_100));
    for (speed, rate) in [
        (1.25, 44_100),
        (1.059_463_094_359, 44_100),
        (0.1, 8000),
        (9.999_99, 48_000),
        (2.0, 88_200),
    ] {
        studio.run(&format!(
            "baton render in.wav out.wav --force --speed {speed} --rate {rate}"
        ));
        let (got, frames) = (
            studio.samples("out.wav"),
            (f64::from(rate) / speed).round() as usize,
        );
        let want = sine(997.0 * speed, rate, frames);
        assert_eq!(got.len(), frames);
        let middle = frames / 4..frames * 3 / 4;
        assert!(
            largest_difference(&got[middle.clone()], &want[middle]) < 1e-6,
            "{speed}"
        );
    }
}

#[test]
fn speeding_up_folds_nothing_back() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 1, &sine(20_000.0, 48_000, 48_000));
    studio.run("baton render in.wav out.wav --speed 1.2345");
    assert!(rms_db(&studio.samples("out.wav")[5000..30_000]) < -120.0);
}

#[test]
fn tempo_changes_the_length_and_keeps_the_pitch() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 16_000, 1, &sine(440.0, 16_000, 32_001));
    for (flag, tempo) in [("1.25x", 1.25), ("50%", 0.5)] {
        studio.run(&format!(
            "cat in.wav | baton render - out.wav --force --tempo {flag}"
        ));
        let got = studio.samples("out.wav");
        assert_eq!(got.len() as f64, f64::round(32_001.0 / tempo));
        let along = |wave: fn(f64) -> f64| -> f64 {
            let part = got[4000..20_000].iter().zip(0..);
            part.map(|(x, n)| x * wave(TAU * 440.0 * f64::from(n) / 16e3))
                .sum()
        };
        assert_near(along(f64::sin).hypot(along(f64::cos)) / 8000.0, 0.5, 0.02);
    }
}

#[test]
fn channels_makes_a_file_mono_or_stereo() {
    let studio = Studio::new();
    let samples = noise(12_000, 0.5);
    studio.write_floats("two.wav", 8000, 2, &samples);
    studio.write_floats("six.wav", 8000, 6, &samples);
    studio.run(
        "baton render two.wav one.wav --channels 1; sox -V1 two.wav sox.wav channels 1
         baton render one.wav both.wav --channels 2
         baton render six.wav a.wav --channels 1; baton render six.wav b.wav -e 'matrix stereo; matrix mono'",
    );
    let one = studio.samples("one.wav");
    assert!(largest_difference(&one, &studio.samples("sox.wav")) < 1e-7);
    assert!(studio.samples("both.wav") == Vec::from_iter(one.iter().flat_map(|&x| [x; 2])));
    assert!(studio.samples("a.wav") == studio.samples("b.wav"));
    studio.says(1, "`matrix`", "baton render two.wav c.wav --channels 6");
    studio.says(
        0,
        "channel count to 2",
        "baton render two.wav c.wav --channels 1 -e 'pan 0'",
    );
}
