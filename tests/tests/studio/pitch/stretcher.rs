//! The offline stretcher, which changes a render's tempo.

use std::f64::consts::TAU;

use baton_effects::Stretcher;

use super::material::*;
use crate::probe::*;

const TEMPOS: [f64; 6] = [0.25, 0.5, 0.8, 1.25, 2.0, 4.0];

fn feed_in_pieces(stretcher: &mut Stretcher, input: &[&[f32]], pieces: &[usize]) -> Audio {
    let (mut output, mut start) = (vec![Vec::new(); input.len()], 0);
    for piece in pieces.iter().cycle() {
        let end = input[0].len().min(start + piece);
        let part: Vec<_> = input.iter().map(|channel| &channel[start..end]).collect();
        stretcher.push(&part, &mut output);
        start = end;
        if end == input[0].len() {
            break;
        }
    }
    stretcher.finish(&mut output);
    output
}

fn stretched(rate: u32, tempo: f64, input: &[f32]) -> Vec<f32> {
    feed_in_pieces(&mut Stretcher::new(rate, 1, tempo), &[input], &[4096]).swap_remove(0)
}

#[test]
fn the_length_is_the_inputs_over_the_tempo() {
    for tempo in [0.25, 0.73, 1.0, 1.25, 4.0] {
        for frames in [0, 1, 2, 79, 80, 881, 882, 3001] {
            let length = stretched(8000, tempo, &noise(1, frames)).len();
            assert_eq!(length, (frames as f64 / tempo).round() as usize);
        }
    }
}

#[test]
fn a_tempo_of_one_gives_the_input_back_at_any_rate() {
    let input = noise(2, 20_000);
    for rate in [8000, 11_025, 44_100, 768_000] {
        assert_under(
            error_db(&stretched(rate, 1.0, &input), &input),
            -120.0,
            "error",
        );
    }
}

#[test]
fn neither_the_cuts_nor_an_earlier_stream_change_the_output() {
    let (left, right) = (hits_over_bass(), noise(3, LENGTH));
    let input = [&left[..30_000], &right[..30_000]];
    for tempo in [0.6, 3.1] {
        let mut stretcher = Stretcher::new(16_000, 2, tempo);
        let whole = feed_in_pieces(&mut stretcher, &input, &[LENGTH]);
        assert!(whole == feed_in_pieces(&mut stretcher, &input, &[1, 0, 257, 31, 1000]));
    }
}

#[test]
fn a_low_note_keeps_to_its_harmonics() {
    let input = bass();
    for tempo in TEMPOS {
        assert_under(
            spurious_db(&stretched(48_000, tempo, &input), 1.0),
            -72.0,
            "spurious",
        );
    }
}

#[test]
fn hits_over_a_bass_are_not_heard_early() {
    let input = hits_over_bass();
    for tempo in [0.25, 0.5, 0.8, 1.25, 2.0] {
        let output = treble(&stretched(48_000, tempo, &input));
        assert_under(pre_echo_db(&output, tempo), -45.0, "pre-echo");
    }
}

#[test]
fn each_click_is_heard_once_and_on_time() {
    let (clicks, mut input) = ([0, 2111, 3203, 7001, 7950], vec![0.0; 9000]);
    clicks.iter().for_each(|&click| input[click] = 1.0);
    for tempo in [0.25, 0.5, 0.8, 1.25, 2.0] {
        let mut output = stretched(16_000, tempo, &input);
        for click in clicks {
            let at = (click as f64 / tempo).round() as usize;
            let near = &mut output[at.saturating_sub(1)..at + 2];
            assert_near(peak(near), 1.0, 0.02);
            near.fill(0.0);
        }
        assert_under(db(peak(&output)), -40.0, "between the clicks");
    }
}

#[test]
fn the_level_holds_from_the_first_frame_to_the_last() {
    let tone = signal(12_011, |time| (TAU * 1000.0 * time + 1.0).sin());
    for input in [tone, vec![0.1; 12_011], noise(4, 12_011)] {
        for tempo in TEMPOS {
            let output = stretched(48_000, tempo, &input);
            assert_near(db(rms(&output) / rms(&input)), 0.0, 0.3);
            assert_under(error_db(&output[..240], &input[..240]), -40.0, "the start");
            // A sound that is cut off spreads over other peaks, which turn by other angles.
            assert_near(
                db(rms(&output[output.len() - 240..]) / rms(&input)),
                0.0,
                2.0,
            );
        }
    }
}

#[test]
fn a_gliding_voice_keeps_its_pitch_and_its_pulses() {
    // Twelve equal harmonics of a pitch that rises from 120 to 180 Hz.
    let voice = |tempo: f64| {
        signal((RATE / 2.0 / tempo) as usize, |time| {
            let cycles = (120.0 + 60.0 * tempo * time) * time;
            (1..=12)
                .map(|it| (TAU * f64::from(it) * cycles).cos() / 12.0)
                .sum()
        })
    };
    for tempo in [0.8, 1.25] {
        let (output, ideal) = (stretched(48_000, tempo, &voice(1.0)), voice(tempo));
        for at in (2400..ideal.len() - 4800).step_by(2400) {
            let (got, want) = (&output[at..at + 1920], &ideal[at..at + 1920]);
            let pitch = 120.0 + 120.0 * tempo * (at + 960) as f64 / RATE;
            for hz in [pitch, 5.0 * pitch, 12.0 * pitch] {
                assert_near(
                    db(component(got, hz).norm() / component(want, hz).norm()),
                    0.0,
                    1.0,
                );
            }
            // Harmonics that lost step with each other would peak at about half of this.
            assert_near(peak(got), 1.0, 0.15);
        }
    }
}

#[test]
fn channels_keep_their_phases_against_each_other() {
    let phases = [0.0, 1.0, 2.5];
    let input = phases.map(|phase| signal(SECOND / 2, |time| (TAU * 440.0 * time + phase).sin()));
    let input = input.each_ref().map(Vec::as_slice);
    let output = feed_in_pieces(&mut Stretcher::new(48_000, 3, 1.25), &input, &[4096]);
    let tone = |channel: usize| component(&output[channel][4000..16_000], 440.0);
    for (channel, phase) in phases.into_iter().enumerate() {
        assert_near((tone(channel) / tone(0)).arg(), phase, 1e-3);
    }
}

#[test]
fn a_sample_that_is_not_finite_spoils_only_its_surroundings() {
    let mut input = sine(1000.0, -6.0, SECOND);
    (input[9000], input[9500]) = (f32::NAN, f32::INFINITY);
    let output = stretched(48_000, 1.25, &input);
    assert_near(db(component(&output[20_000..], 1000.0).norm()), -6.0, 0.1);
}
