use std::f64::consts::PI;

use baton_effects::{Options, SimdLevel};
use baton_engine::Format;
use baton_host::language::RackFile;
use baton_tests::{
    STEREO, bench_rack, build_with, error_db, gain_at, impulse, music, noise, options, peak, run,
    run_in_pieces, run_text,
};
use realfft::num_complex::Complex64;

use crate::reference;

const SHAPES: [&str; 8] = [
    "peak freq=900Hz gain=+7dB q=2",
    "highpass freq=25Hz q=0.6",
    "lowshelf freq=150Hz gain=-5dB q=0.8",
    "notch freq=50Hz q=8",
    "highshelf freq=2500Hz gain=+3dB",
    "allpass freq=400Hz q=1.5",
    "lowpass freq=3500Hz q=0.9",
    "bandpass freq=700Hz q=0.05",
];

/// The complex gain of a mono rack at each frequency.
fn response(text: &str) -> impl Fn(f64) -> Complex64 + use<> {
    let samples = run_text(text, &impulse(1, 65_536, 1.0)).remove(0);
    move |freq| gain_at(&samples, freq / 48_000.0)
}

fn db(gain: Complex64) -> f64 {
    20.0 * gain.norm().log10()
}

fn refusal(text: &str) -> String {
    RackFile::parse(text)
        .unwrap()
        .build(STEREO, &Options::default())
        .expect_err("a refusal")
        .to_string()
}

#[test]
fn each_cookbook_filter_matches_the_reference_at_every_level_and_rate() {
    let input = noise(3, 3001);
    for (text, rate) in SHAPES
        .iter()
        .flat_map(|text| [8_000, 48_000, 768_000].map(|rate| (text, rate)))
    {
        let want = reference::render(text, rate, &input);
        for level in SimdLevel::available() {
            let got = run(
                &mut build_with(text, Format::new(rate, 3), &options(level, true)),
                &input,
            );
            assert!(
                error_db(&got, &want) < -130.0,
                "{text} at {rate} Hz, {level:?}: {}",
                error_db(&got, &want)
            );
        }
    }
}

#[test]
fn runs_of_every_length_match_the_reference_whichever_kernels_take_turns() {
    let input = noise(3, 1500);
    for length in 1..=70 {
        let text = SHAPES
            .iter()
            .cycle()
            .take(length)
            .copied()
            .collect::<Vec<_>>()
            .join("\n");
        let want = reference::render(&text, 48_000, &input);
        for level in SimdLevel::available() {
            let mut rack = build_with(&text, STEREO.with_channels(3), &options(level, true));
            let got = run_in_pieces(&mut rack, &input, &[300, 1, 64, 7, 65, 33, 16]);
            assert!(
                error_db(&got, &want) < -130.0,
                "{length} filters at {level:?}: {}",
                error_db(&got, &want)
            );
        }
    }
}

#[test]
fn eq512_is_within_110_db_of_the_reference_fused_or_not() {
    let (text, input) = (bench_rack("eq512"), music(2, 12_000));
    let want = reference::render(&text, 48_000, &input);
    for level in SimdLevel::available() {
        for fuse in [true, false] {
            let mut rack = build_with(&text, STEREO, &options(level, fuse));
            assert_eq!(rack.coroutines(), if fuse { 16 } else { 512 });
            assert!(
                error_db(&run(&mut rack, &input), &want) < -110.0,
                "{level:?}, fused: {fuse}"
            );
        }
    }
}

#[test]
fn a_long_run_survives_sections_whose_first_coefficient_is_zero_or_tiny() {
    let input = noise(1, 2000);
    let delayed = run_text("repeat 30 { biquad 0,1,0,1,0,0 }", &input);
    assert_eq!(delayed[0][30..], input[0][..1970]);
    let text = "lowpass 20Hz\n".repeat(32);
    let step = vec![vec![0.5; 30_000]];
    assert!(
        error_db(
            &run_text(&text, &step),
            &reference::render(&text, 48_000, &step)
        ) < -130.0
    );
}

#[test]
fn at_or_above_nyquist_a_filter_warns_and_takes_its_limit() {
    let input = noise(1, 100);
    let cases = [
        ("peak 8kHz gain=6dB", 1.0),
        ("highshelf 10kHz gain=6dB", 1.0),
        ("lowpass 20kHz", 1.0),
        ("lowshelf 9kHz gain=-20dB", 0.1),
        ("highpass 8kHz", 0.0),
    ];
    for (text, gain) in cases {
        let mut built = RackFile::parse(text)
            .unwrap()
            .build(Format::new(16_000, 1), &Options::default())
            .unwrap();
        assert_eq!(built.warnings.len(), 1, "{text}");
        assert!(
            (peak(&run(&mut built.rack, &input)[0]) - gain * peak(&input[0])).abs() < 1e-6,
            "{text}"
        );
    }
}

#[test]
fn butterworth_has_its_closed_form_magnitude_at_every_order() {
    let warped = |freq: f64| (PI * freq / 48_000.0).tan();
    for order in 1..=16 {
        for (kind, power) in [("lowpass", 2 * order), ("highpass", -2 * order)] {
            let gain = response(&format!("butterworth 1kHz type={kind} order={order}"));
            for freq in [700.0, 1000.0, 1400.0] {
                let want = -10.0 * (1.0 + (warped(freq) / warped(1000.0)).powi(power)).log10();
                assert!(
                    (db(gain(freq)) - want).abs() < 0.001,
                    "{kind} {order} at {freq}"
                );
            }
        }
    }
}

#[test]
fn linkwitz_riley_sides_are_6_db_down_and_sum_flat() {
    for order in (2..=16).step_by(2) {
        let [low, high] = ["lowpass", "highpass"]
            .map(|kind| response(&format!("linkwitzriley 2kHz type={kind} order={order}")));
        assert!((db(low(2000.0)) + 6.0206).abs() < 0.001);
        let polarity = if order % 4 == 0 { 1.0 } else { -1.0 };
        for freq in [100.0, 1700.0, 2000.0, 2500.0, 15_000.0] {
            assert!(
                db(low(freq) + polarity * high(freq)).abs() < 0.001,
                "order {order} at {freq}"
            );
        }
    }
    assert!(refusal("linkwitzriley 2kHz order=3").contains("butterworth"));
}

#[test]
fn first_order_filters_have_their_gains_at_dc_the_corner_and_nyquist() {
    let cases = [
        ("lowshelf1 500Hz gain=8dB", [8.0, 4.0, 0.0]),
        ("highshelf1 500Hz gain=-6dB", [0.0, -3.0, -6.0]),
        ("tilt 6dB freq=500Hz", [-3.0, 0.0, 3.0]),
    ];
    for (text, want) in cases {
        let got = [0.0, 500.0, 24_000.0].map(response(text)).map(db);
        assert!(
            got.iter()
                .zip(want)
                .all(|(got, want)| (got - want).abs() < 0.001),
            "{text}: {got:?}"
        );
    }
    let gain = response("dcblock 10Hz");
    assert!(db(gain(0.0)) < -100.0 && (db(gain(10.0)) + 3.0103).abs() < 0.001);
}

#[test]
fn the_linkwitz_transform_turns_one_box_into_another() {
    let moved = response("highpass 60Hz q=0.9; linkwitz freq=60Hz q=0.9 to=30Hz toq=0.55");
    let wanted = response("highpass 30Hz q=0.55");
    assert!(
        [10.0, 30.0, 60.0, 500.0]
            .iter()
            .all(|&freq| db(moved(freq) / wanted(freq)).abs() < 0.001)
    );
}

#[test]
fn raw_coefficients_follow_their_difference_equation_unless_unstable() {
    let input = noise(1, 500);
    let cases: [(&str, &[f64], &[f64]); 2] = [
        (
            "biquad 0.4,0.8,0.3,2,-0.8,0.4",
            &[0.4, 0.8, 0.3],
            &[2.0, -0.8, 0.4],
        ),
        (
            "iir b=0.2,0.6 a=2,-1.16,0.84,-0.12",
            &[0.2, 0.6],
            &[2.0, -1.16, 0.84, -0.12],
        ),
    ];
    for (text, b, a) in cases {
        let want = reference::difference_equation(b, a, &reference::widened(&input)[0]);
        assert!(
            error_db(&run_text(text, &input), &[want]) < -140.0,
            "{text}"
        );
    }
    for text in [
        "biquad 1,0,0,1,1.8,-0.9",
        "iir b=1 a=1,0,0,1.01",
        "iir b=1 a=1,-2.1,1.08",
    ] {
        assert!(refusal(text).contains("unstable"), "{text}");
    }
}

#[test]
fn a_graphic_equaliser_meets_each_slider() {
    for (bands, first, spacing) in [
        (10, -5.0, 1.0),
        (15, -8.0, 2.0 / 3.0),
        (31, -17.0, 1.0 / 3.0),
    ] {
        for pattern in [&[12.0][..], &[6.0, -6.0], &[0.0, 0.0, 9.0, 9.0, -4.0]] {
            let gains: Vec<f64> = pattern.iter().copied().cycle().take(bands).collect();
            let gain = response(&format!(
                "graphic {}",
                gains
                    .iter()
                    .map(f64::to_string)
                    .collect::<Vec<_>>()
                    .join(",")
            ));
            let centre = |band: f64| 1000.0 * (spacing * (first + band)).exp2();
            for (band, want) in gains.iter().enumerate() {
                assert!(
                    (db(gain(centre(band as f64))) - want).abs() < 0.05,
                    "band {band} of {gains:?}"
                );
                let between = db(gain(centre((band as f64 - 0.5).max(0.0))));
                assert!(
                    pattern.len() > 1 || (between - want).abs() < 2.0,
                    "{between} dB below band {band} of {bands}"
                );
            }
        }
    }
}

#[test]
fn a_curve_runs_straight_over_log_frequency_with_no_delay() {
    let text = "curve freqs=25Hz,100Hz,1kHz,4kHz gains=+6dB,-2dB,-2dB,+8dB";
    let gain = response(text);
    for (freq, want) in [
        (10.0, 6.0),
        (25.0, 6.0),
        (50.0, 2.0),
        (300.0, -2.0),
        (2000.0, 3.0),
        (20_000.0, 8.0),
    ] {
        assert!(
            (db(gain(freq)) - want).abs() < 0.1,
            "{freq}: {}",
            db(gain(freq))
        );
    }
    let samples = run_text(text, &impulse(1, 1000, 1.0)).remove(0);
    assert_eq!(samples[0], peak(&samples));
}
