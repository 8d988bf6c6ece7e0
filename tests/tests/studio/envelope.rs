//! `envelope( )` against the closed form of its level.

use std::f64::consts::TAU;

use baton_tests::{STEREO, build, error_db, music, run, run_in_pieces, run_text};

fn db(gain: f32) -> f64 {
    20.0 * f64::from(gain).log10()
}

#[test]
fn a_steady_tone_sets_the_value_by_its_peak_level() {
    for (level_db, gain_db) in [(-60.0, 0.0), (-40.0, -5.0), (-30.0, -10.0), (-3.0, -20.0)] {
        let peak = 10_f64.powf(level_db / 20.0);
        let tone = (0..24_000).map(|frame| (peak * (TAU * frame as f64 / 48.0).sin()) as f32);
        let input = vec![vec![0.0; 24_000], tone.collect()];
        let output = run_text("gain envelope(0dB..-20dB level=-50dB..-10dB)", &input);
        let got = db(output[1][23_964] / input[1][23_964]);
        assert!((got - gain_db).abs() < 0.01, "{got} dB at {level_db} dBFS");
    }
}

#[test]
fn it_rises_and_falls_by_its_time_constants_in_step_with_its_key() {
    // The key is a burst on the right. On the left the gain copies its level, past a latency.
    let burst = (0..48_000).map(|frame| f32::from((6400..25_600).contains(&frame)));
    let input = vec![vec![0.01; 48_000], burst.collect()];
    let follow = "gain envelope(-60..0 level=-60..0 attack=20ms release=100ms key=k)";
    let mut rack = build(
        &format!("channels 2 {{ k: tap }}; limiter 12 lookahead=10ms; {follow}"),
        STEREO,
    );
    let output = run(&mut rack, &input);
    // It is one cell of 64 frames late, give or take where the burst falls in its cell.
    let heard = |frame: usize| db(output[0][frame + rack.latency() + 64] / 0.01);
    assert!((heard(6336) + 60.0).abs() < 0.01);
    assert!((heard(6400 + 960) - db(1.0 - (-1_f32).exp())).abs() < 0.3);
    let falling = (100.0 * (-2_f32).exp() - 20.0 * (-10_f32).exp()) / 80.0;
    assert!((heard(25_600 + 9600) - db(falling)).abs() < 0.1);
}

#[test]
fn any_kind_of_parameter_follows_it_alike_in_any_blocks() {
    let moves = |range: &str| format!("envelope({range} level=-30..0 attack=1ms release=5ms)");
    let input = music(2, 12_000);
    for (text, range, at_rest) in [
        ("peak X gain=9 q=4", "300..3k", "300"),
        ("svf X", "300..3k", "300"),
        ("chain mix=X { limiter -20 }", "0%..100%", "0%"),
        ("limiter ceiling=X lookahead=8ms", "0..-20", "0"),
        ("oversample 2 { saturate X }", "0..18", "0"),
        ("feedback 5ms { gain X }", "-6..-18", "-6"),
    ] {
        let render = |value: &str, block, pieces: &[usize]| {
            let mut rack = build(&text.replace('X', value), STEREO.with_block(block));
            run_in_pieces(&mut rack, &input, pieces)
        };
        let want = render(&moves(range), 4096, &[4096]);
        assert!(
            error_db(&render(at_rest, 4096, &[4096]), &want) > -40.0,
            "{text} stands still"
        );
        for block in [1, 32, 257] {
            let error = error_db(&render(&moves(range), block, &[1000, 3, 279]), &want);
            assert!(error < -120.0, "{text} in blocks of {block}: {error} dB");
        }
    }
}
