//! `limiter peak=true` against an ideal meter.

use baton_effects::Options;
use baton_engine::Format;
use baton_tests::true_peak;

use crate::probe::*;

/// Bursts of noise over a low tone, clipped hard: like drums, with sound right up to half the rate.
pub(crate) fn clipped_bursts(frames: usize) -> Vec<f32> {
    let shape = |(frame, (hiss, tone)): (usize, (f32, f32))| {
        let envelope = 12.0 * (-((frame % 4000) as f32) / 700.0).exp();
        2.0 * (envelope * (hiss + 0.5 * tone)).clamp(-1.0, 1.0)
    };
    let parts = noise(7, frames).into_iter().zip(sine(300.0, 0.0, frames));
    parts.enumerate().map(shape).collect()
}

#[test]
fn clipped_sound_stays_under_the_ceiling_at_any_rate_and_setting() {
    let input = clipped_bursts(24_000);
    for rate in [8_000, 44_100, 192_000] {
        for settings in ["", "hold=0 release=5", "lookahead=0"] {
            let text = format!("limiter -1 peak=true {settings}");
            let rack = build_as(&text, Format::new(rate, 1), &Options::default());
            // This is nearly white, and the meter is far longer than any in use: the worst case.
            let level = db(true_peak(&aligned(rack, &[&input])[0]));
            assert!((-1.2..-0.75).contains(&level), "{text} at {rate}: {level}");
        }
    }
}

#[test]
fn a_tone_is_held_a_tenth_of_a_decibel_under_the_ceiling() {
    for hz in [100.0, 997.0, 12_000.0, 19_997.0, 23_001.0] {
        let output = run_mono("limiter -6 peak=true", &sine(hz, 0.0, SECOND));
        let steady = &output[SECOND * 3 / 5..SECOND * 9 / 10];
        assert_near(db(component(steady, hz).norm()), -6.1, 0.05);
    }
}
