//! An effect that follows a parameter's course sounds as if it were told each frame's value.

use std::f64::consts::TAU;

use baton_effects::{Options, Value};
use baton_engine::{Automation, Waveform};
use baton_tests::{Audio, STEREO, Sweep, error_db, music, run_in_pieces};

const FRAMES: usize = 26_000;
/// More than any example's latency, before which automation is at negative times.
const LATEST: i32 = 5000;
const RATE: f64 = 48_000.0;
const LFO_HZ: f64 = 2.0;

fn render(sweep: &Sweep, value: Value, block: usize) -> Audio {
    let built = (sweep.with(value)).build(STEREO.with_block(block), &Options::default());
    run_in_pieces(&mut built.unwrap().0, &music(2, FRAMES), &[1000, 3, 279])
}

/// A breakpoint at every frame leaves nothing to interpolate. `share` goes from 0 to 1.
fn frame_by_frame(sweep: &Sweep, share: impl Fn(f64) -> f64) -> Value {
    let [low, high] = sweep.range;
    let point = |frame: i32| {
        let (time, share) = (f64::from(frame) / RATE, share(f64::from(frame) / RATE));
        let value = match sweep.logarithmic {
            true => low * (high / low).powf(share),
            false => low + (high - low) * share,
        };
        (time, value.clamp(low, high))
    };
    let points = (-LATEST..FRAMES as i32).map(point).collect();
    Value::Automated(Automation::Breakpoints(points))
}

/// Holds `error` of each sweep under a limit in decibels.
fn assert_all_under(limit: f64, error: impl Fn(&Sweep) -> f64) {
    let sweeps = Sweep::all();
    assert!(sweeps.len() > 100);
    let errors = sweeps.iter().map(|sweep| (&sweep.name, error(sweep)));
    let over: Vec<_> = errors.filter(|(_, error)| *error > limit).collect();
    assert!(over.is_empty(), "{over:.1?}");
}

fn error_against(sweep: &Sweep, value: Value, share: impl Fn(f64) -> f64) -> f64 {
    let want = render(sweep, frame_by_frame(sweep, share), 512);
    error_db(&render(sweep, value, 512), &want)
}

#[test]
fn a_sine_is_followed() {
    assert_all_under(-80.0, |sweep| {
        let share = |time: f64| 0.5 + 0.5 * (TAU * LFO_HZ * time).sin();
        error_against(sweep, sweep.lfo(Waveform::Sine, LFO_HZ), share)
    });
}

#[test]
fn a_squares_edges_are_followed() {
    assert_all_under(-80.0, |sweep| {
        let triangle = |time: f64| (TAU * LFO_HZ * time).sin().asin() / (TAU / 4.0);
        let share = |time| 0.5 + 0.5 * (triangle(time) * 100.0 / LFO_HZ).clamp(-1.0, 1.0);
        error_against(sweep, sweep.lfo(Waveform::Square, LFO_HZ), share)
    });
}

#[test]
fn a_step_in_mid_ramp_lands_on_its_frame() {
    let (step, end) = (12_345.5 / RATE, 20_001.0 / RATE);
    assert_all_under(-80.0, |sweep| {
        let [low, high] = sweep.range;
        let points = [(0.0, low), (step, high), (step, low), (end, high)];
        let share = |time: f64| match time < step {
            true => time.max(0.0) / step,
            false => ((time - step) / (end - step)).min(1.0),
        };
        let ramps = Value::Automated(Automation::Breakpoints(points.into()));
        error_against(sweep, ramps, share)
    });
}

#[test]
fn block_sizes_agree_under_an_lfo() {
    assert_all_under(-120.0, |sweep| {
        let render = |block| render(sweep, sweep.lfo(Waveform::Triangle, 3.0), block);
        let want = render(4096);
        error_db(&render(1), &want).max(error_db(&render(37), &want))
    });
}
