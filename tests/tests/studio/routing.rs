use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use crate::probe::*;

/// What a rack makes of one frame.
fn frame(text: &str, input: &[f32]) -> Vec<f32> {
    run(text, &input.chunks(1).collect::<Vec<_>>()).concat()
}

#[test]
fn pan_keeps_the_power_of_mono_and_balances_stereo() {
    for percent in [-100, -30, 0, 75, 100] {
        let [left, right] = frame(&format!("pan {percent}%"), &[1.0])[..] else {
            panic!()
        };
        assert_near(left.hypot(right), 1.0, 1e-6);
        assert_near(
            right.atan2(left).to_degrees(),
            45.0 + 0.45 * f64::from(percent),
            1e-4,
        );
    }
    assert_eq!(frame("pan 0%", &[0.3, 0.7]), [0.3, 0.7]);
    assert_eq!(frame("pan -100%", &[0.3, 0.7, 0.1]), [0.3, 0.0, 0.1]);
    assert_near(frame("pan 50%", &[1.0, 1.0])[0], FRAC_1_SQRT_2, 1e-6);
}

#[test]
fn width_scales_the_side_alone() {
    assert_eq!(frame("width 0%", &[1.0, 0.5]), [0.75, 0.75]);
    assert_eq!(frame("width 100%", &[0.3, 0.7]), [0.3, 0.7]);
    assert_eq!(frame("width 200%", &[1.0, 0.5, 0.1]), [1.25, 0.25, 0.1]);
    assert_eq!(frame("width 200%", &[0.3]), [0.3]);
}

#[test]
fn polarity_inverts_the_chosen_channels() {
    assert_eq!(frame("polarity", &[1.0, 2.0]), [-1.0, -2.0]);
    assert_eq!(frame("polarity 1,3", &[1.0, 2.0, 3.0]), [-1.0, 2.0, -3.0]);
    assert!(refusal("polarity 3", 2).contains("no channel 3"));
}

#[test]
fn crossfeed_carries_bass_across_late_and_spares_the_centre() {
    let far_against_near = |hz| {
        let output = run(
            "crossfeed level=-6 freq=700",
            &[sine(hz, 0.0, SECOND), vec![0.0; SECOND]],
        );
        component(&output[1], hz) / component(&output[0], hz)
    };
    let bass = far_against_near(20.0);
    assert_near(db(bass.norm()), -6.0, 0.02);
    assert_near(
        -bass.arg() / (TAU * 20.0),
        (1.0 + gain(-6.0)) / (TAU * 700.0),
        1e-6,
    );
    assert!(db(far_against_near(10_000.0).norm()) < -30.0);
    let centre = vec![noise(1, 1000); 2];
    assert_eq!(run("crossfeed", &centre), centre);
}

#[test]
fn matrix_presets_route_as_named() {
    for (text, input, output) in [
        ("matrix stereo", &[1.0][..], &[1.0, 1.0][..]),
        ("matrix stereo", &[1.0, 2.0], &[1.0, 2.0]),
        ("matrix mono", &[1.0, 2.0, 3.0, 6.0], &[3.0]),
        ("matrix swap", &[1.0, 2.0, 3.0], &[2.0, 1.0, 3.0]),
        ("matrix swap", &[1.0], &[1.0]),
        ("matrix left", &[1.0, 2.0], &[1.0, 1.0]),
        ("matrix right", &[1.0, 2.0], &[2.0, 2.0]),
        ("matrix quad", &[1.0, 2.0], &[1.0, 2.0, 1.0, 2.0]),
        ("matrix from=2,1,1", &[1.0, 2.0], &[2.0, 1.0, 1.0]),
        (
            "matrix gains=1,0, 0,-1, 0.5,0.5, 0,0 inputs=2",
            &[1.0, 2.0],
            &[1.0, -2.0, 1.5, 0.0],
        ),
    ] {
        assert_eq!(frame(text, input), output, "{text}");
    }
}

#[test]
fn the_downmix_has_the_standard_proportions_and_cannot_clip() {
    let scale = 1.0 + 2.0 * FRAC_1_SQRT_2;
    let to_left = [1.0, 0.0, FRAC_1_SQRT_2, 0.0, FRAC_1_SQRT_2, 0.0];
    for (channel, mirror) in [1, 0, 2, 3, 5, 4].into_iter().enumerate() {
        let mut input = [0.0; 6];
        input[channel] = 1.0;
        let output = frame("matrix stereo", &input);
        assert_near(output[0], to_left[channel] / scale, 1e-7);
        assert_near(output[1], to_left[mirror] / scale, 1e-7);
    }
    for channels in 3..=8 {
        for side in frame("matrix stereo", &vec![1.0; channels]) {
            assert_near(side, 1.0, 2e-7);
        }
    }
}

#[test]
fn a_matrix_that_does_not_suit_is_explained() {
    let too_many = format!("matrix from={}1", "1,".repeat(64));
    for (text, channels, words) in [
        ("matrix", 2, "exactly one of"),
        ("matrix mono gains=1,1", 2, "exactly one of"),
        ("matrix gains=1,0,1", 2, "2 factors for each output"),
        ("matrix gains=1,0,0,1 inputs=2", 4, "written for 2 channels"),
        ("matrix from=3", 2, "no channel 3"),
        ("matrix stereo", 9, "at most 8 channels"),
        ("matrix quad", 6, "at most 2 channels"),
        (&too_many, 1, "65 outputs"),
    ] {
        assert!(refusal(text, channels).contains(words), "{text}");
    }
}
