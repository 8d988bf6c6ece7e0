//! Test signals as input.

use std::f64::consts::TAU;

use realfft::RealFftPlanner;

use crate::studio::{Studio, largest_difference, sine};

fn generate(studio: &Studio, arguments: &str) -> Vec<f64> {
    studio.run(&format!("baton render {arguments} out.wav --force"));
    studio.samples("out.wav")
}

#[test]
fn tones_and_the_impulse_follow_their_formulas() {
    let studio = Studio::new();
    let got = generate(
        &studio,
        "sine:1.5kHz --rate 44100 --channels 1 --duration 1 --level -6.0206dB",
    );
    assert!(largest_difference(&got, &sine(1500.0, 44_100, 44_100)) < 1e-6);

    let got = generate(
        &studio,
        "sweep:20Hz,20kHz --channels 1 --duration 2 --level 0",
    );
    let growth = 1000f64.ln() / 2.0;
    let phase = |n: i32| TAU * 20.0 * (growth * f64::from(n) / 48_000.0).exp_m1() / growth;
    assert!(
        largest_difference(
            &got,
            &(0..96_000).map(|n| phase(n).sin()).collect::<Vec<_>>()
        ) < 1e-4
    );

    assert_eq!(
        generate(&studio, "impulse --duration 3samples"),
        [1.0, 1.0, 0.0, 0.0, 0.0, 0.0]
    );
}

#[test]
fn noise_has_its_level_and_slope_and_unrelated_channels() {
    const FRAMES: usize = 1 << 19;
    let studio = Studio::new();
    for (name, rate, db_per_octave) in [
        ("white", 48_000, 3.01),
        ("pink", 48_000, 0.0),
        ("pink", 8000, 0.0),
    ] {
        let got = generate(
            &studio,
            &format!("{name} --rate {rate} --duration {FRAMES}samples --level -20"),
        );
        let power = got.iter().map(|x| x * x).sum::<f64>() / got.len() as f64;
        assert!(
            (10.0 * power.log10() + 23.01).abs() < 0.3,
            "{name}: {power}"
        );
        let product = got.chunks(2).map(|frame| frame[0] * frame[1]).sum::<f64>() / FRAMES as f64;
        assert!((product / power).abs() < 0.05);

        let fft = RealFftPlanner::new().plan_fft_forward(FRAMES);
        let mut bins = fft.make_output_vec();
        fft.process(
            &mut got.iter().step_by(2).copied().collect::<Vec<_>>(),
            &mut bins,
        )
        .unwrap();
        let octave_db = |octave: usize| {
            let power: f64 = bins[512 << octave..1024 << octave]
                .iter()
                .map(|bin| bin.norm_sqr())
                .sum();
            10.0 * power.log10() - db_per_octave * octave as f64
        };
        assert!(
            (0..9).all(|octave| (octave_db(octave) - octave_db(5)).abs() < 0.5),
            "{name} at {rate}"
        );
    }
}

#[test]
fn an_existing_file_wins_over_a_signal() {
    let studio = Studio::new();
    studio.write_floats("pink", 48_000, 1, &[0.25]);
    assert_eq!(generate(&studio, "pink"), [0.25]);
}
