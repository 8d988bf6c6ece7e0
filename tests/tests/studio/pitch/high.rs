//! `quality=high`.

use baton_effects::Options;
use baton_engine::Format;

use super::frequency;
use super::material::*;
use crate::probe::*;

const SHIFTS: [f64; 7] = [-12.0, -7.0, -1.0, 1.0, 3.0, 7.0, 12.0];

fn shifted(semitones: f64, input: &[f32]) -> Vec<f32> {
    run_mono(&format!("pitch {semitones} quality=high"), input)
}

fn ratio(semitones: f64) -> f64 {
    (semitones / 12.0).exp2()
}

#[test]
fn a_low_note_keeps_to_its_harmonics() {
    let input = bass();
    for semitones in SHIFTS {
        let output = shifted(semitones, &input);
        assert_under(spurious_db(&output, ratio(semitones)), -72.0, "spurious");
        assert_near(db(rms(&output) / rms(&input)), 0.0, 0.1);
    }
}

#[test]
fn hits_are_not_heard_early() {
    for semitones in SHIFTS {
        let output = shifted(semitones, &hits());
        assert_under(pre_echo_db(&output, 1.0), -50.0, "pre-echo");
    }
}

#[test]
fn hits_and_the_bass_beneath_them_leave_each_other_alone() {
    let input = hits_over_bass();
    for semitones in SHIFTS {
        let output = shifted(semitones, &input);
        assert_under(pre_echo_db(&treble(&output), 1.0), -45.0, "pre-echo");
        // The hits themselves put about −40 dB between the harmonics.
        assert_under(spurious_db(&output, ratio(semitones)), -35.0, "spurious");
    }
}

#[test]
fn a_click_comes_after_the_declared_latency_at_any_shift_rate_and_window() {
    for (rate, window) in [(8000, 10), (44_100, 60), (48_000, 200), (192_000, 25)] {
        for semitones in [-24.0, -5.0, 0.3, 24.0] {
            let text = format!("pitch {semitones} quality=high window={window}");
            let rack = build_as(&text, Format::new(rate, 1), &Options::default());
            let (mut input, at) = (vec![0.0; rate as usize / 2], rate as usize / 3);
            input[at] = 1.0;
            // A grain starts on a whole frame of the input, which may last four of the output.
            assert_near(loudest(&aligned(rack, &[input])[0]) as f64, at as f64, 2.0);
        }
    }
}

#[test]
fn a_tone_lands_in_tune_with_nothing_beside_it() {
    for hz in [82.4, 1234.5, 5000.0] {
        for semitones in [-24.0, -7.0, -0.1, 3.0, 24.0] {
            let output = shifted(semitones, &sine(hz, -6.0, SECOND));
            let (steady, target) = (&output[9000..39_000], hz * ratio(semitones));
            assert_near(
                1200.0 * (frequency(steady, target) / target).log2(),
                0.0,
                0.1,
            );
            let tone = component(steady, target);
            assert_near(db(tone.norm()), -6.0, 0.02);
            let pure = signal(steady.len(), |time| {
                tone.norm() * (std::f64::consts::TAU * target * time + tone.arg()).cos()
            });
            assert_under(error_db(steady, &pure), -60.0, "all but the tone");
        }
    }
}

#[test]
fn a_change_of_shift_is_heard_when_it_is_due() {
    for (from, to) in [(0.0, 12.0), (5.0, -7.0)] {
        let text = format!("pitch ramp(0.5s: {from}st, 0.5s: {to}st) quality=high");
        let output = run_mono(&text, &sine(1000.0, -6.0, SECOND));
        let has_moved = |at: &usize| {
            let level = |shift| component(&output[at - 96..at + 96], 1000.0 * ratio(shift)).norm();
            level(to) > level(from)
        };
        let change = (SECOND / 4..SECOND * 3 / 4).step_by(8).find(has_moved);
        // It hears of a change once in a hop of 10 ms.
        assert_near(change.unwrap() as f64, RATE / 2.0, 480.0);
    }
}

#[test]
fn a_tone_stays_level_while_the_shift_sweeps_its_whole_range() {
    let text = "pitch lfo(-24st..24st rate=3Hz) quality=high";
    let output = run_mono(text, &sine(2000.0, -6.0, SECOND));
    for part in output[4800..43_200].chunks(480) {
        assert_near(db(peak(part)), -6.0, 0.2);
    }
}

#[test]
fn the_input_comes_back_once_the_shift_has_gone() {
    // An octave's hops are whole frames, so no fraction of one is left over.
    let (text, input) = ("pitch ramp(0.3s: 12st, 0.3s: 0st) quality=high", bass());
    let output = run_mono(text, &input);
    let late = SECOND * 3 / 2..SECOND * 7 / 4;
    assert_under(error_db(&output[late.clone()], &input[late]), -60.0, "left");
}
