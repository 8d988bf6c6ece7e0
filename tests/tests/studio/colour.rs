use crate::probe::*;

#[test]
fn the_default_saturation_does_not_alias() {
    assert_under(aliasing_db("saturate drive=18dB"), -95.0, "aliasing");
    assert!(aliasing_db("saturate drive=18dB oversample=1") > -30.0);
}

#[test]
fn each_curve_is_its_formula() {
    let input = signal(2000, |time| 6.0 * (time * RATE / 1000.0 - 1.0));
    let cubic: fn(f64) -> f64 = |x| {
        if x.abs() > 1.5 {
            x.signum()
        } else {
            x - 4.0 * x.powi(3) / 27.0
        }
    };
    for (name, curve) in [
        ("cubic", cubic),
        ("tanh", f64::tanh),
        ("soft", |x| x / x.hypot(1.0)),
        ("fold", f64::sin),
    ] {
        let output = run_mono(
            &format!("saturate drive=6 makeup=-3 curve={name} oversample=1"),
            &input,
        );
        for (&input, &output) in input.iter().zip(&output) {
            assert_near(
                output,
                gain(-3.0) * curve(gain(6.0) * f64::from(input)),
                1e-5,
            );
        }
    }
}

#[test]
fn oversampled_saturation_lines_up_with_its_input() {
    let input = sine(200.0, -6.0, 9600);
    let expected: Vec<f32> = input
        .iter()
        .map(|sample| (gain(12.0) as f32 * sample).tanh())
        .collect();
    for factor in [2, 3, 4, 16] {
        let output = run_mono(&format!("saturate drive=12 oversample={factor}"), &input);
        assert_under(
            error_db(&output[500..9000], &expected[500..9000]),
            -85.0,
            "against tanh",
        );
    }
}

#[test]
fn only_the_tube_has_even_harmonics_and_it_has_no_offset() {
    let bins = |curve| {
        spectrum(
            &run_mono(
                &format!("saturate 12 curve={curve}"),
                &sine(1000.0, -6.0, SECOND),
            )[40_000..][..480],
        )
    };
    let (tube, tanh) = (bins("tube"), bins("tanh"));
    assert!(db(tube[20]) > -30.0 && db(tube[0]) < -100.0 && db(tanh[20]) < -120.0);
}

#[test]
fn clip_is_exact_under_its_knee_and_never_over_its_ceiling() {
    let input = signal(4000, |time| time * RATE / 2000.0 - 1.0);
    let ceiling = gain(-6.0);
    for (&input, &output) in input.iter().zip(&run_mono("clip -6dB", &input)) {
        assert!(db(output) <= -6.0);
        assert_near(output, f64::from(input).clamp(-ceiling, ceiling), 1e-7);
    }
    let rounded = run_mono("clip -6dB knee=6dB", &input);
    assert_eq!(rounded[1500..2500], input[1500..2500]);
    assert_near(peak(&rounded), ceiling, 1e-7);
    assert!(
        rounded
            .windows(3)
            .all(|near| (near[0] - 2.0 * near[1] + near[2]).abs() < 1e-6)
    );
    assert!(aliasing_db("clip -12dB oversample=16") < aliasing_db("clip -12dB") - 35.0);
}

#[test]
fn bitcrush_rounds_to_its_grid_and_holds() {
    let input = noise(1, SECOND);
    for (bits, steps) in [(1, 1.0), (4, 8.0), (24, 8_388_608.0f32)] {
        let expected: Vec<f32> = input
            .iter()
            .map(|sample| (sample * steps).round_ties_even() / steps)
            .collect();
        assert_eq!(run_mono(&format!("bitcrush {bits}"), &input), expected);
    }
    let held = run_mono("bitcrush bits=24 rate=8kHz", &input);
    assert!(
        held.iter()
            .enumerate()
            .all(|(frame, sample)| (sample - input[frame / 6 * 6]).abs() < 1e-7)
    );
    let uneven = run_mono("bitcrush bits=24 rate=11025", &input);
    assert_eq!(uneven.chunk_by(|a, b| a == b).count(), 11_025);
}
