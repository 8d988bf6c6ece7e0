use std::f64::consts::TAU;

use baton_effects::Options;
use baton_engine::{Format, Tail};
use realfft::num_complex::Complex64;

use crate::probe::*;

#[test]
fn delay_repeats_exactly() {
    let output = run_mono("delay time=10ms feedback=50%", &impulse(5000));
    for (frame, &sample) in output.iter().enumerate() {
        let level = 0.5f32.powi((frame as i32 / 480).max(1));
        assert_eq!(sample, if frame % 480 == 0 { level } else { 0.0 });
    }
}

#[test]
fn whole_samples_are_exact_and_are_not_latency() {
    let input = noise(1, 3000);
    for frames in [0, 1, 2, 7, 255, 256, 1001] {
        let text = format!("delay time={frames}samples mix=100%");
        let mut rack = build_as(&text, Format::new(44_100, 1), &Options::default());
        assert_eq!(rack.latency(), 0);
        assert_eq!(
            rack.tail(),
            (frames > 0).then_some(Tail::finite(frames as u64, frames as u64))
        );
        assert_eq!(
            feed(&mut rack, &[&input])[0][frames..],
            input[..3000 - frames]
        );
    }
    assert_eq!(run_mono("delay time=0 feedback=90%", &input), input);
}

#[test]
fn a_fractional_loop_has_the_response_of_a_comb() {
    for (frames, hz, tolerance) in [
        (48.48, 5000.0, 1e-5),
        (8.5, 10_000.0, 1e-3),
        (2.3, 2000.0, 1e-3),
        (1.5, 300.0, 1e-3),
    ] {
        let delay = Complex64::cis(-TAU * hz / RATE * frames);
        let actual = response(
            &format!("delay time={frames}samples feedback=-50% mix=100%"),
            hz,
        );
        assert_under(
            (actual - delay / (1.0 + 0.5 * delay)).norm(),
            tolerance,
            "comb error",
        );
    }
    assert_near(
        db(response("delay time=100.5samples mix=100%", 16_000.0).norm()),
        0.0,
        0.1,
    );
    let short = response("delay time=0.25samples mix=100%", 500.0);
    assert_near(-short.arg() / TAU * RATE / 500.0, 0.25, 1e-3);
}

#[test]
fn full_feedback_never_grows() {
    for frames in [0.5, 1.5, 3.25, 8.5, 20.7] {
        let text = format!("delay time={frames}samples feedback=100% mix=100%");
        assert!(peak(&run_mono(&text, &impulse(2 * SECOND))) <= 1.0);
        assert_eq!(build(&text, 1).tail().unwrap().length, None);
    }
}

#[test]
fn the_declared_tail_covers_the_echoes() {
    let mut rack = build("delay time=5ms feedback=-80% mix=100%", 1);
    let length = rack.tail().unwrap().length.unwrap() as usize;
    let output = feed(&mut rack, &[impulse(2 * length)]).remove(0);
    assert!(db(peak(&output[length + 1..])) < -96.0 && db(peak(&output[length * 3 / 4..])) > -96.0);
}

#[test]
fn ping_pong_alternates_sides() {
    for input in [vec![impulse(400)], vec![impulse(400); 2]] {
        let output = run(
            "delay time=100samples feedback=50% mix=100% mode=pingpong",
            &input,
        );
        let repeats = |side: usize| [100, 200, 300].map(|frame| output[side][frame]);
        assert_eq!(
            (repeats(0), repeats(1)),
            ([1.0, 0.0, 0.25], [0.0, 0.5, 0.0])
        );
    }
}

#[test]
fn a_moving_time_bends_the_pitch() {
    let output = run_mono(
        "delay time=ramp(0s: 0ms, 1s: 100ms) mix=100%",
        &sine(1000.0, 0.0, SECOND / 2),
    );
    assert_under(
        error_db(&output[2000..], &sine(900.0, 0.0, SECOND / 2)[2000..]),
        -110.0,
        "glide",
    );
}
