use baton_effects::SimdLevel;
use baton_engine::Format;
use baton_tests::{build_with, error_db, music, options, run_in_pieces, run_text};

use crate::reference;

fn gain_db(output: f32, input: f32) -> f64 {
    20.0 * f64::from(output / input).log10()
}

#[test]
fn it_matches_the_reference_at_every_level() {
    let cases = [
        (
            "compressor threshold=-24dB ratio=3 attack=10ms release=120ms",
            48_000,
            2,
        ),
        (
            "compressor threshold=-30dB ratio=20 attack=0.05ms release=5ms knee=12dB makeup=9dB",
            8_000,
            1,
        ),
        (
            "compressor threshold=-40dB ratio=2 attack=50ms release=8000ms knee=3dB",
            768_000,
            5,
        ),
    ];
    for (text, rate, channels) in cases {
        let input = music(channels, 10_000);
        let want = reference::render(text, rate, &input);
        for level in SimdLevel::available() {
            let mut rack = build_with(text, Format::new(rate, channels), &options(level, true));
            let error = error_db(&run_in_pieces(&mut rack, &input, &[1000, 3, 61]), &want);
            assert!(error < -120.0, "{text} at {level:?}: {error}");
        }
    }
}

#[test]
fn a_steady_level_lands_on_the_static_curve() {
    // At the threshold, a knee of W dB takes off (1 − 1/ratio) × W/8.
    for (level_db, want) in [(-40.0, 0.0), (-20.0, -0.75), (-4.0, -12.0)] {
        let level = 10f32.powf(level_db / 20.0);
        let output = run_text(
            "compressor threshold=-20dB ratio=4 knee=8dB attack=1ms",
            &vec![vec![level; 4800]],
        );
        assert!(
            (gain_db(output[0][4799], level) - want).abs() < 1e-3,
            "{level_db} dB"
        );
    }
}

#[test]
fn attack_and_release_are_time_constants_and_channels_are_linked() {
    let loud_then_quiet = [vec![1.0; 24_000], vec![0.001; 24_000]].concat();
    let output = run_text(
        "compressor threshold=-20dB ratio=2 attack=2ms release=200ms",
        &vec![loud_then_quiet, vec![0.01; 48_000]],
    );
    let reduction = |frame: usize| -gain_db(output[1][frame], 0.01);
    assert!((reduction(95) - 6.321).abs() < 0.01);
    assert!((reduction(24_000 + 9_600) - 3.679).abs() < 0.05);
}

#[test]
fn below_the_threshold_it_changes_nothing() {
    let input = music(2, 2000);
    assert_eq!(run_text("compressor threshold=0dB", &input), input);
}

#[test]
fn it_turns_down_by_no_more_than_its_range() {
    // Whole blocks stay in registers, and others take another path.
    for (frames, range, want) in [(4096, -6, -6.0), (4001, 6, -6.0), (4096, 20, -15.0)] {
        let text = format!("compressor threshold=-20dB ratio=4 attack=1ms range={range}dB");
        let output = run_text(&text, &vec![vec![1.0; frames]]);
        let got = gain_db(output[0][frames - 1], 1.0);
        assert!((got - want).abs() < 1e-3, "{text}: {got} dB");
    }
}
