//! Normalising, against an ideal meter and against what the limiter can do.

use std::f64::consts::TAU;

use baton_language::RackFile;
use baton_render::{Normalize, Options, Spec, render_samples};
use baton_tests::true_peak;

use crate::probe::*;
use crate::true_peak::clipped_bursts;

const CEILING_DB: f64 = -1.0;

fn normalized(input: &[f32], rate: u32, lufs: f64) -> Vec<f32> {
    let mut options = Options::default();
    options.normalize = Some(Normalize::Loudness {
        lufs,
        true_peak_db: CEILING_DB,
    });
    let (rack, spec) = (RackFile::parse("").unwrap(), Spec::new(rate, 1).unwrap());
    render_samples(&rack, input, spec, &options).unwrap().0
}

fn loudness(samples: &[f32], rate: u32) -> f64 {
    let mut meter = ebur128::EbuR128::new(1, rate, ebur128::Mode::I).unwrap();
    meter.add_frames_f32(samples).unwrap();
    meter.loudness_global().unwrap()
}

#[track_caller]
fn assert_holds(input: &[f32], rate: u32, lufs: f64) {
    let output = normalized(input, rate, lufs);
    assert_near(loudness(&output, rate), lufs, 0.1);
    assert_under(db(true_peak(&output)), CEILING_DB + 0.1, "true peak");
}

#[test]
fn the_ceiling_holds_on_clipped_sound_with_little_limiting_or_much() {
    for rate in [22_050, 96_000] {
        let input = clipped_bursts(rate as usize / 2);
        let unlimited = loudness(&input, rate) + CEILING_DB - db(true_peak(&input));
        for more in [0.4, 3.0] {
            assert_holds(&input, rate, unlimited + more);
        }
    }
}

#[test]
fn a_voice_gets_as_loud_as_the_limiter_can_make_it() {
    // A low voice: a resonance that is struck 90 times a second.
    let voice = signal(SECOND, |time| {
        let age = time % (1.0 / 90.0);
        0.1 * (-age / 0.002).exp() * (TAU * 600.0 * age).sin()
    });
    let by_hand = run_mono("gain 40; limiter -1.2 peak=true release=1 hold=0", &voice);
    assert_holds(&voice, 48_000, loudness(&by_hand, 48_000));
}
