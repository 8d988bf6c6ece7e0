use crate::{item, run};

#[test]
fn delay_repeats_exactly() {
    let mut input = vec![vec![0.0; 5000]];
    input[0][0] = 1.0;
    let delay = item("delay", &[("time", 10.0), ("feedback", 50.0)]);
    for (frame, &sample) in run(delay, &input).0[0].iter().enumerate() {
        let level = 0.5f32.powi((frame as i32 / 480).max(1));
        assert_eq!(sample, if frame % 480 == 0 { level } else { 0.0 });
    }
}

#[test]
fn a_fractional_delay_shifts_a_sine_by_its_time() {
    let sine = |frame: f64| (frame * 0.7).sin() as f32;
    let input = [(0..5000).map(|frame| sine(frame.into())).collect()];
    let delay = item("delay", &[("time", 1.01), ("mix", 100.0)]);
    for (frame, sample) in run(delay, &input).0[0].iter().enumerate().skip(100) {
        assert!((sample - sine(frame as f64 - 48.48)).abs() < 1e-6);
    }
}
