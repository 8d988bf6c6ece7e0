//! Samples that need no rounding get no dither, and shaped dither is as quiet as SoX's.

use crate::studio::{Studio, doubles, sine};

fn render(studio: &Studio, flags: &str) -> Vec<f64> {
    studio.run(&format!(
        "baton render in.wav out.wav --force --tail none {flags}"
    ));
    studio.samples("out.wav")
}

#[test]
fn whatever_only_moves_samples_about_adds_nothing() {
    let studio = Studio::new();
    type Sample = fn(&[f64], usize) -> f64;
    let cases: [(&str, Sample); 8] = [
        ("matrix from=2,2", |input, at| input[at | 1]),
        ("matrix swap", |input, at| input[at ^ 1]),
        ("polarity", |input, at| -input[at]),
        ("pan -100%", |input, at| input[at] * (1 - at % 2) as f64),
        ("gain -200dB", |_, _| 0.0),
        ("delay 7samples mix=100%", |input, at| {
            at.checked_sub(14).map_or(0.0, |at| input[at])
        }),
        ("parallel { chain { }; gain 0 }", |input, at| {
            2.0 * input[at]
        }),
        ("limiter bypass; lowpass 1k bypass", |input, at| input[at]),
    ];
    for (from, to) in [("u8", "u8"), ("s16", "s16"), ("s16", "s24"), ("s24", "s24")] {
        studio.run(&format!(
            "baton render white in.wav --force --duration 0.1 --format {from}"
        ));
        let input = studio.samples("in.wav");
        for (rack, sample) in cases {
            let expected: Vec<_> = (0..input.len()).map(|at| sample(&input, at)).collect();
            assert!(
                render(&studio, &format!("--format {to} -e '{rack}'")) == expected,
                "{rack} to {to}"
            );
        }
    }
}

#[test]
fn a_channel_is_dithered_from_its_first_inexact_sample_on() {
    let studio = Studio::new();
    studio.run("baton render white in.wav --channels 3 --duration 1 --format s16");
    let input = studio.samples("in.wav");
    let rack = "-e 'channels 2 { gain ramp(0.25s: 0dB, 0.25s: -1dB, 0.5s: -1dB, 0.5s: 0dB) }'";
    let output = render(&studio, rack);
    let error_power = |channel: usize, frames: std::ops::Range<usize>| {
        let count = frames.len() as f64;
        let errors = frames
            .map(|frame| 32768.0 * (output[3 * frame + channel] - input[3 * frame + channel]));
        errors.map(|error| error * error).sum::<f64>() / count
    };
    assert_eq!(
        [
            error_power(0, 0..48_000),
            error_power(1, 0..11_000),
            error_power(2, 0..48_000)
        ],
        [0.0; 3]
    );
    assert!((error_power(1, 25_000..48_000) - 0.25).abs() < 0.02);
    assert!(render(&studio, &format!("{rack} --block 37 --jobs 1")) == output);
}

#[test]
fn shaped_dither_is_within_3_db_of_sox_where_the_ear_is_keenest() {
    let studio = Studio::new();
    for rate in [44_100, 48_000] {
        studio.write_floats("in.wav", rate, 1, &sine(100.0, rate, 50_000));
        studio.run(
            "baton render in.wav ours.wav --format s16 --dither shaped --force
             baton render in.wav flat.wav --format s16 --force
             sox -V1 -R in.wav -b 16 theirs.wav dither -s",
        );
        let [ours, flat, theirs] = ["ours", "flat", "theirs"].map(|name| {
            let band = format!("sox -V1 -m -v 1 {name}.wav -v -1 in.wav -t f64 - sinc 2k-5k");
            let error = doubles(&studio.run(&band));
            10.0 * error.iter().map(|x| x * x).sum::<f64>().log10()
        });
        assert!(
            ours < theirs + 3.0 && ours < flat - 15.0,
            "{ours} {theirs} {flat}"
        );
    }
}
