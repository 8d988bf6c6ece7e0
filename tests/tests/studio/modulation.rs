use std::f64::consts::{PI, TAU};

use realfft::num_complex::Complex64;

use crate::probe::*;

fn rise(cycles: f64) -> f64 {
    0.5 - 0.5 * (TAU * cycles).cos()
}

#[test]
fn tremolo_has_the_gain_of_its_shape() {
    let ones = vec![vec![1.0; SECOND]; 2];
    let output = run("tremolo rate=3Hz depth=80% spread=100%", &ones);
    for (channel, lead) in output.iter().zip([0.0, 0.5]) {
        assert_under(
            error_db(
                channel,
                &signal(SECOND, |time| 1.0 - 0.8 * rise(3.0 * time + lead)),
            ),
            -120.0,
            "sine",
        );
    }
    let triangle = run_mono("tremolo rate=1Hz depth=100% shape=triangle", &ones[0]);
    assert_under(
        error_db(&triangle, &signal(SECOND, |time| (1.0 - 2.0 * time).abs())),
        -120.0,
        "triangle",
    );
    let square = run_mono("tremolo rate=1Hz depth=100% shape=square", &ones[0]);
    assert_near(square[10_000], 1.0, 1e-6);
    assert_near(square[14_000], 0.0, 1e-6);
    assert!(
        square
            .windows(2)
            .all(|pair| (pair[0] - pair[1]).abs() < 0.001)
    );
}

#[test]
fn a_change_of_rate_leaves_no_step() {
    let output = run_mono(
        "tremolo rate=ramp(0.3s: 2Hz, 0.3s: 9Hz) depth=100%",
        &[1.0; SECOND],
    );
    let expected = signal(SECOND, |time| {
        1.0 - rise(2.0 * time.min(0.3) + 9.0 * (time - 0.3).max(0.0))
    });
    assert_under(error_db(&output, &expected), -120.0, "rate change");
}

#[test]
fn chorus_is_the_average_of_its_swept_voices() {
    let input = sine(1000.0, 0.0, SECOND);
    let output = run(
        "chorus rate=2Hz depth=4ms delay=10ms voices=3 mix=100%",
        &[&input, &input],
    );
    for (channel, lead) in output.iter().zip([0.0, 0.5]) {
        let expected = signal(SECOND, |time| {
            let delay = |voice: f64| 0.010 + 0.004 * rise(2.0 * time + (voice + lead) / 3.0);
            [0.0, 1.0, 2.0]
                .iter()
                .map(|&voice| (TAU * 1000.0 * (time - delay(voice))).sin() / 3.0)
                .sum()
        });
        assert_under(
            error_db(&channel[1000..], &expected[1000..]),
            -100.0,
            "chorus",
        );
    }
}

#[test]
fn a_still_flanger_is_a_comb() {
    for (ms, feedback) in [(1.01, 0.0), (1.01, 0.7), (0.09, -0.9)] {
        for hz in [250.0, 495.0, 990.0, 3000.0] {
            let text = format!(
                "flanger depth=0 delay={ms}ms feedback={}%",
                100.0 * feedback
            );
            let delay = Complex64::cis(-TAU * hz * ms / 1000.0);
            let expected = 0.5 + 0.5 * delay / (1.0 - feedback * delay);
            assert_near((response(&text, hz) - expected).norm(), 0.0, 1e-3);
        }
    }
}

#[test]
fn flanger_sweeps_its_delay() {
    let output = run_mono(
        "flanger rate=1Hz depth=5ms delay=1ms feedback=0% shape=triangle",
        &sine(700.0, 0.0, SECOND / 2),
    );
    let expected = signal(SECOND / 2, |time| {
        0.5 * (TAU * 700.0 * time).sin() + 0.5 * (TAU * 700.0 * (0.99 * time - 0.001)).sin()
    });
    assert_under(
        error_db(&output[100..], &expected[100..]),
        -100.0,
        "flanger",
    );
}

#[test]
fn vibrato_spans_its_depth_at_any_rate() {
    for (rate, semitones) in [(0.5, 2.0), (6.0, 0.5)] {
        let output = run_mono(
            &format!("vibrato rate={rate} depth={semitones}"),
            &sine(1000.0, 0.0, 2 * SECOND),
        );
        let rising = output
            .windows(2)
            .enumerate()
            .skip(100)
            .filter(|(_, pair)| pair[0] < 0.0 && pair[1] >= 0.0);
        let crossings: Vec<f64> = rising
            .map(|(frame, pair)| frame as f64 + f64::from(pair[0] / (pair[0] - pair[1])))
            .collect();
        let periods = || {
            crossings[..crossings.len() - 1]
                .windows(2)
                .map(|pair| pair[1] - pair[0])
        };
        let span = periods().fold(0.0, f64::max) / periods().fold(f64::MAX, f64::min);
        assert_near(12.0 * span.log2(), 2.0 * semitones, 0.01);
    }
    let input = noise(1, 2000);
    assert_under(
        error_db(&run_mono("vibrato depth=0", &input), &input),
        -140.0,
        "no vibrato",
    );
}

#[test]
fn a_still_phaser_has_the_response_of_its_all_passes() {
    for (stages, feedback) in [(2, 0.0), (5, -0.5), (12, 0.8)] {
        for hz in [200.0, 1000.0, 2400.0, 9000.0] {
            let text = format!(
                "phaser depth=0% freq=1k stages={stages} feedback={}%",
                100.0 * feedback
            );
            let s = Complex64::i() * (PI * hz / RATE).tan() / (PI * 1000.0 / RATE).tan();
            let chain = ((1.0 - s) / (1.0 + s)).powi(stages);
            let expected =
                0.5 + 0.5 * chain / (1.0 - feedback * chain * Complex64::cis(-TAU * hz / RATE));
            assert_near((response(&text, hz) - expected).norm(), 0.0, 1e-4);
        }
    }
}

#[test]
fn the_phasers_notch_passes_a_tone_when_the_sweep_does() {
    // Two octaves above the middle is two thirds of the way up a full sweep.
    let output = run_mono(
        "phaser rate=0.5Hz depth=100% freq=500 stages=2",
        &sine(2000.0, 0.0, SECOND),
    );
    let levels: Vec<f64> = output.chunks(48).map(rms).collect();
    let quietest = (0..1000)
        .min_by(|&a, &b| levels[a].total_cmp(&levels[b]))
        .unwrap();
    assert_near(quietest as f64, 1000.0 * (-2.0f64 / 3.0).acos() / PI, 1.5);
}
