use baton_effects::Options;
use baton_engine::Format;
use baton_tests::rms_db;
use ebur128::{EbuR128, Mode};

use crate::probe::*;
use crate::voice::{noises, speech, sum};

const TURN: usize = 5 * SECOND;

/// The integrated loudness, and the greatest momentary one, by libebur128's port.
fn loudness_at(rate: u32, channels: &[&[f32]]) -> [f64; 2] {
    let mut meter = EbuR128::new(channels.len() as u32, rate, Mode::I).unwrap();
    let mut greatest = f64::MIN;
    for start in (0..channels[0].len() - 4799).step_by(4800) {
        let piece: Vec<_> = channels.iter().map(|it| &it[start..][..4800]).collect();
        meter.add_frames_planar_f32(&piece).unwrap();
        greatest = greatest.max(meter.loudness_momentary().unwrap());
    }
    [meter.loudness_global().unwrap(), greatest]
}

fn loudness(samples: &[f32]) -> [f64; 2] {
    loudness_at(48_000, &[samples])
}

#[test]
fn turns_9_db_apart_end_within_2_lu_and_neither_starts_with_a_blast() {
    for (seed, [first, second]) in (1..).zip([[-20.0, -29.0], [-29.0, -20.0], [-11.0, -20.0]]) {
        let input = [speech(seed, TURN, first), speech(seed + 9, TURN, second)].concat();
        let output = run_mono("leveller target=-20LUFS", &input);
        let [a, b] = [loudness(&output[..TURN]), loudness(&output[TURN..])];
        assert_near(a[0], b[0], 2.0);
        assert_near(loudness(&output)[0], -20.0, 1.0);
        assert!(a[1].max(b[1]) < -15.0, "{a:?} and {b:?}");
    }
}

#[test]
fn with_no_lookahead_a_loud_turn_is_still_caught_within_a_syllable() {
    let input = [speech(1, TURN, -32.0), speech(2, SECOND, -20.0)].concat();
    let mut rack = build("leveller lookahead=0", 1);
    assert_eq!(rack.latency(), 0);
    let output = feed(&mut rack, &[input]).remove(0);
    assert_near(loudness(&output[TURN + SECOND / 5..])[0], -20.0, 3.0);
}

#[test]
fn the_gain_holds_through_a_noisy_pause_and_waits_for_the_first_word() {
    let silence = |seconds| vec![0.0; seconds * SECOND];
    let clean = [silence(2), speech(3, 3 * SECOND, -26.0), silence(6)].concat();
    for (name, noise) in noises(clean.len(), -36.0) {
        let input = sum(&clean, &noise);
        let output = run_mono("leveller", &input);
        let gain_at = |at: usize| rms_db(&output[at..][..480]) - rms_db(&input[at..][..480]);
        assert_eq!(output[..3 * SECOND / 2], input[..3 * SECOND / 2], "{name}");
        assert!(gain_at(5 * SECOND) > 3.0, "{name}");
        assert_near(gain_at(10 * SECOND), gain_at(5 * SECOND), 0.5);
    }
}

#[test]
fn the_gain_stays_within_its_range_and_is_metered() {
    for (level_db, want) in [(-29.0, 6.0), (-8.0, -6.0)] {
        let (mut rack, input) = (build("leveller range=6dB", 1), speech(4, TURN, level_db));
        let (_, meter) = rack.gain_meters().remove(0);
        let output = aligned(rack, &[&input]).remove(0);
        assert_near(
            rms_db(&output[SECOND..]) - rms_db(&input[SECOND..]),
            want,
            0.01,
        );
        let reading = meter.read();
        assert_near(reading.greatest_boost_db - reading.greatest_db, want, 0.01);
        assert_near(reading.mean_db, -want, 1.0);
    }
}

#[test]
fn loud_tones_land_on_the_target_at_any_frequency_rate_and_layout() {
    for (rate, channels, hz) in [(48_000, 1, 60.0), (48_000, 6, 997.0), (16_000, 2, 9000.0)] {
        let input = vec![sine(hz, -6.0, 3 * SECOND); channels];
        let rack = build_as(
            "leveller -23LKFS range=40",
            Format::new(rate, channels),
            &Options::default(),
        );
        let output = aligned(rack, &input);
        let late: Vec<_> = output
            .iter()
            .map(|it| &it[2 * SECOND..][..SECOND / 2])
            .collect();
        assert_near(loudness_at(rate, &late)[0], -23.0, 0.1);
    }
}
