//! The biquads while their parameters move.

use std::f64::consts::PI;

use baton_effects::Options;
use baton_engine::Format;

use crate::probe::*;

/// Bass, a tone at 200 Hz and some hiss, within ±1.
fn programme(frames: usize) -> Vec<f32> {
    let parts = [
        sine(45.0, -9.0, frames),
        sine(200.0, -9.0, frames),
        noise(1, frames).iter().map(|hiss| 0.25 * hiss).collect(),
    ];
    (0..frames)
        .map(|frame| parts.iter().map(|part| part[frame]).sum())
        .collect()
}

/// Each filter with `$` for one of its parameters, and two values for that.
const MOVES: &[(&str, f64, f64)] = &[
    ("lowpass $", 40.0, 20_000.0),
    ("lowpass $", 40.0, 23_990.0),
    ("lowpass $", 40.0, 30_000.0),
    ("highpass $", 40.0, 20_000.0),
    ("highpass $", 40.0, 30_000.0),
    ("bandpass $ bw=2", 40.0, 23_000.0),
    ("notch $", 40.0, 20_000.0),
    ("allpass $", 40.0, 20_000.0),
    ("peak $ gain=-12", 40.0, 20_000.0),
    ("lowshelf $ gain=12", 40.0, 20_000.0),
    ("highshelf $ gain=-12", 40.0, 20_000.0),
    ("lowpass $ design=matched", 40.0, 30_000.0),
    ("notch $ design=matched", 40.0, 20_000.0),
    ("peak $ gain=-12 design=matched", 40.0, 30_000.0),
    ("highshelf 15k gain=$ design=matched", -24.0, 24.0),
    ("butterworth $ order=8", 40.0, 20_000.0),
    ("butterworth $ order=5 type=highpass", 40.0, 20_000.0),
    ("linkwitzriley $ order=8 type=highpass", 40.0, 20_000.0),
    ("lowshelf1 $ gain=-12", 40.0, 23_990.0),
    ("tilt gain=6 freq=$", 40.0, 20_000.0),
    ("dcblock $", 1.0, 200.0),
    ("linkwitz freq=60 to=$", 50.0, 3000.0),
    ("linkwitz freq=200 to=200 toq=$ q=0.7", 0.1, 2.0),
    ("lowpass 200 q=$", 0.01, 2.0),
    ("highpass 200 q=$", 0.01, 2.0),
    ("bandpass 200 q=$", 0.1, 30.0),
    ("notch 200 q=$", 0.5, 30.0),
    ("allpass 200 q=$", 0.01, 30.0),
    ("peak 200 gain=-12 q=$", 0.5, 30.0),
    ("peak 200 q=4 gain=$", -60.0, 0.0),
    ("peak 20 q=8 gain=$", -24.0, 24.0),
    ("lowshelf 200 gain=$", -40.0, 0.0),
    ("highshelf 5k gain=$", -40.0, 0.0),
    ("highshelf1 5k gain=$", -40.0, 0.0),
    ("svf 200 mode=bandpass q=$", 0.1, 30.0),
    ("svf 200 mode=notch q=$", 0.5, 30.0),
    ("svf $ mode=highpass", 40.0, 23_990.0),
];

/// Holds each move, made both ways by `render`, to the louder of its two ends at rest.
fn assert_no_thump(render: impl Fn(&str, f64, f64, &[f32]) -> Vec<f32>) {
    let (input, mut thumps) = (programme(SECOND / 2), Vec::new());
    for &(text, a, b) in MOVES {
        let at_rest = |value: f64| peak(&run_mono(&text.replace('$', &value.to_string()), &input));
        let loudest = at_rest(a).max(at_rest(b)).max(peak(&input));
        for (from, to) in [(a, b), (b, a)] {
            let over = db(peak(&render(text, from, to, &input)) / loudest);
            if over > 6.0 {
                thumps.push(format!("{text} from {from} to {to}: {over:.1} dB"));
            }
        }
    }
    assert!(thumps.is_empty(), "{thumps:#?}");
}

#[test]
fn an_automated_step_does_not_thump() {
    assert_no_thump(|text, from, to, input| {
        let steps = [0.3, 0.3012, 0.3025].map(|time| {
            let step = format!("ramp({time}s: {from}, {time}s: {to})");
            run_mono(&text.replace('$', &step), input)
        });
        steps.concat()
    });
}

#[test]
fn a_square_lfo_does_not_thump() {
    assert_no_thump(|text, from, to, input| {
        let lfo = format!("lfo({from}..{to} rate=8 shape=square)");
        run_mono(&text.replace('$', &lfo), input)
    });
}

/// A live move of the parameter at `$`, within a fused run.
fn glide(text: &str, from: f64, to: f64, input: &[f32], block: usize) -> Vec<f32> {
    let name = text
        .split_once("=$")
        .map_or("freq", |(before, _)| before.rsplit(' ').next().unwrap());
    let filter = text.replace('$', &from.to_string());
    let text = format!("repeat 20 {{ peak 1k gain=0.01 }}; it: {filter}; peak 2k gain=0.01");
    let format = Format::new(48_000, 1).with_block(block);
    let mut rack = build_as(&text, format, &Options::default());
    let (before, after) = input.split_at(SECOND * 3 / 10);
    let before = feed(&mut rack, &[before]).remove(0);
    rack.handle().set("it", name, to).unwrap();
    [before, feed(&mut rack, &[after]).remove(0)].concat()
}

#[test]
fn a_live_glide_does_not_thump_or_depend_on_the_block_size() {
    assert_no_thump(|text, from, to, input| {
        let output = glide(text, from, to, input, 1024);
        let by_frames = glide(text, from, to, input, 1);
        assert_under(error_db(&output, &by_frames), -120.0, text);
        output
    });
}

/// Zavalishin's state-variable filter, as its low, band and high outputs.
fn state_variable(input: &[f32], hz: impl Fn(f64) -> f64, damping: f64) -> Vec<[f64; 3]> {
    let (mut first, mut second) = (0.0, 0.0);
    let tick = |(frame, &sample): (usize, &f32)| {
        let g = (PI * hz(frame as f64 / RATE) / RATE).tan();
        let high = (f64::from(sample) - (damping + g) * first - second) / (1.0 + g * (damping + g));
        let band = g * high + first;
        let low = g * band + second;
        (first, second) = (band + g * high, low + g * band);
        [low, damping * band, high]
    };
    input.iter().enumerate().map(tick).collect()
}

#[test]
fn a_swept_biquad_is_a_state_variable_filter() {
    let input = programme(SECOND / 4);
    let hz = |time: f64| 8000.0 * 0.01f64.powf(((time - 0.125) / 0.01).clamp(0.0, 1.0));
    let bands = state_variable(&input, hz, 0.5);
    for (name, [low, band, high]) in [
        ("lowpass", [1.0, 0.0, 0.0]),
        ("highpass", [0.0, 0.0, 1.0]),
        ("allpass", [1.0, -1.0, 1.0]),
    ] {
        let mix = |[l, b, h]: &[f64; 3]| (low * l + band * b + high * h) as f32;
        let expected: Vec<f32> = bands.iter().map(mix).collect();
        let output = run_mono(&format!("{name} ramp(125ms: 8k, 135ms: 80) q=2"), &input);
        assert_under(error_db(&output, &expected), -120.0, name);
    }
}

#[test]
fn a_shelf_that_steps_away_from_flat_is_settled_at_once() {
    let input = sine(100.0, -30.0, SECOND / 4);
    let output = run_mono("highshelf 5k gain=ramp(102ms: 0, 102ms: 24)", &input);
    assert_under(db(peak(&output) / peak(&input)), 0.5, "click");
}

#[test]
fn a_step_in_q_makes_no_thump_out_of_sound_that_is_far_away() {
    for (text, hz) in [("peak 100 gain=24", 5000.0), ("peak 5k gain=24", 50.0)] {
        let input = sine(hz, -30.0, SECOND / 2);
        for (from, to) in [(30.0, 1.0), (1.0, 30.0)] {
            let step = format!("{text} q=ramp(305.05ms: {from}, 305.05ms: {to})");
            let after = peak(&run_mono(&step, &input)[SECOND / 4..]);
            assert_under(db(after / peak(&input)), 1.0, &step);
        }
    }
}

#[test]
fn a_glide_to_almost_the_same_value_leaves_no_trace() {
    let input = programme(SECOND / 2);
    for &(text, from, _) in MOVES {
        let at_rest = glide(text, from, from, &input, 256);
        let nudged = glide(text, from, from + 1e-9 * from.abs(), &input, 256);
        assert_under(error_db(&nudged, &at_rest), -120.0, text);
    }
}

#[test]
fn a_filter_is_adopted_in_mid_glide() {
    let (text, input) = ("peak 1k gain=3; lowpass 8k q=2", programme(SECOND / 4));
    let render = |reloads: bool| {
        let mut rack = build(text, 1);
        feed(&mut rack, &[&input[..4000]]);
        rack.set(1, 0, 100.0);
        let mut output = Vec::new();
        for piece in input[4000..].chunks(700) {
            if reloads {
                let mut old = std::mem::replace(&mut rack, build(text, 1));
                assert_eq!(rack.adopt(&mut old, &[(0, 0), (1, 1)]), 2);
            }
            output.extend(feed(&mut rack, &[piece]).remove(0));
        }
        output
    };
    assert_under(error_db(&render(true), &render(false)), -130.0, "seam");
}
