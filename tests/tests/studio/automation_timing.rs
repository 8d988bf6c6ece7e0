//! Automation lands at its time in the input, whatever latency lies before or inside its stage.

use crate::probe::*;

/// The frame at which each parameter steps.
const STEP: usize = SECOND / 4;

/// What a rack gives with `$` at its first value, stepping to its second, and at its second.
fn renders(text: &str, [from, to]: [f64; 2], input: &[f32]) -> [Vec<f32>; 3] {
    let step = format!("ramp(0.25s: {from}, 0.25s: {to})");
    [from.to_string(), step, to.to_string()]
        .map(|value| run_mono(&text.replace('$', &value), input))
}

/// By how many frames the middle of a change misses its step, from the area under it.
fn lateness(text: &str, values: [f64; 2]) -> f64 {
    let [before, moved, after] = renders(text, values, &vec![0.5; 2 * STEP]);
    let share = |at: usize| f64::from((moved[at] - after[at]) / (before[at] - after[at]));
    (STEP / 2..STEP * 3 / 2).map(share).sum::<f64>() - (STEP / 2) as f64
}

#[test]
fn a_mix_steps_on_its_frame() {
    let input = noise(1, 2 * STEP);
    for text in [
        "pitch 12 mix=$",
        "pitch 12 window=200ms mix=$",
        "saturate mix=$",
        "clip -12 oversample=3 mix=$",
        "vibrato mix=$",
        "chain mix=$ { limiter lookahead=20ms; gain -60 }",
        "parallel mix=$ { limiter; pitch 3 }",
        "oversample mix=$ { limiter -20 }",
        "feedback time=10ms mix=$ { limiter }",
        "limiter lookahead=7ms; chain { pitch 0; saturate mix=$ }",
    ] {
        let [dry, moved, wet] = renders(text, [0.0, 100.0], &input);
        let expected = [&dry[..STEP], &wet[STEP..]].concat();
        assert_under(error_db(&moved, &expected), -120.0, text);
    }
}

#[test]
fn a_step_inside_oversampling_filters_is_centred_on_its_frame() {
    for (text, values) in [
        ("saturate drive=$", [-12.0, 6.0]),
        ("saturate makeup=$ oversample=3", [0.0, -12.0]),
        ("clip $ oversample=2", [-20.0, -10.0]),
        ("clip -6 knee=$ oversample=8", [0.0, 12.0]),
        ("limiter; oversample { limiter; gain $ }", [0.0, -12.0]),
        ("oversample 3 { oversample 2 { gain $ } }", [0.0, -12.0]),
        ("oversample 2 { saturate drive=$ }", [-12.0, 6.0]),
        ("oversample 2 { saturate mix=$ }", [0.0, 100.0]),
    ] {
        assert_under(lateness(text, values).abs(), 0.6, text);
    }
}

#[test]
fn a_vibrato_starts_on_its_frame() {
    let [still, moved, _] = renders("vibrato depth=$ rate=2", [0.0, 1.0], &noise(2, 2 * STEP));
    let first = still.iter().zip(&moved).position(|(a, b)| a != b);
    assert_eq!(first, Some(STEP));
}

#[test]
fn a_shift_of_pitch_is_centred_on_its_step() {
    for window in [20, 60, 200] {
        let text = format!("pitch $ window={window}ms");
        let [_, moved, _] = renders(&text, [0.0, 12.0], &sine(1000.0, -6.0, 2 * STEP));
        let is_higher = |at: &usize| {
            let level = |hz| component(&moved[at - 96..at + 96], hz).norm();
            level(2000.0) > level(1000.0)
        };
        let change = (STEP / 2..STEP * 3 / 2).step_by(8).find(is_higher).unwrap();
        // It hears of a change once in each quarter of its window.
        let half_a_hop = f64::from(window) * 48.0 / 8.0;
        assert_near(change as f64, STEP as f64, half_a_hop + 16.0);
    }
}

#[test]
fn a_falling_ceiling_is_reached_on_its_frame_and_clips_nothing_before() {
    for (peak, margin_db) in [("sample", 0.0), ("true", -0.1)] {
        let text = format!("limiter $ lookahead=20ms peak={peak}");
        let [_, moved, _] = renders(&text, [0.0, -20.0], &vec![0.5; 2 * STEP]);
        assert_eq!(moved[STEP - 961], 0.5, "{text}");
        assert_near(moved[STEP - 480], 0.3, 0.002);
        assert_near(db(moved[STEP]), -20.0 + margin_db, 0.02);
    }
}

#[test]
fn a_limiters_release_changes_on_its_frame() {
    let input = steps(&[(0.0, 1000), (-20.0, 2 * STEP)]);
    let text = "limiter -12 release=$ lookahead=20ms";
    let [slow, moved, _] = renders(text, [10_000.0, 0.0], &input);
    let halfway = (STEP / 2..).find(|&at| moved[at] > 0.5 * (slow[at] + input[at]));
    assert_near(halfway.unwrap() as f64, STEP as f64, 2.0);
}
