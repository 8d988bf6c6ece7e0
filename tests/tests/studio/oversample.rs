use crate::probe::*;

#[test]
fn every_factor_is_transparent_and_aligned_whatever_the_bodys_latency() {
    let mut worst = -200f64;
    for factor in 2..=16 {
        for body in [
            "",
            "limiter ceiling=6 lookahead=2samples",
            "vibrato depth=0; limiter ceiling=6 lookahead=26samples",
        ] {
            for hz in [1000.0, 20_000.0] {
                let input = sine(hz, 0.0, 2000);
                let output = run_mono(&format!("oversample {factor} {{ {body} }}"), &input);
                worst = worst.max(error_db(&output[200..1800], &input[200..1800]));
            }
        }
    }
    assert_under(worst, -85.0, "error");
}

#[test]
fn the_band_is_flat_to_its_stated_edge() {
    for factor in [2, 3, 8] {
        assert_near(
            db(response(&format!("oversample {factor} {{ }}"), 0.45 * RATE).norm()),
            0.0,
            0.01,
        );
    }
    assert_eq!(
        [2, 3, 4].map(|factor| build(&format!("oversample {factor} {{ }}"), 1).latency()),
        [90, 90, 98]
    );
}

#[test]
fn the_body_runs_at_the_higher_rate() {
    let body = "saturate drive=18 oversample=1";
    for factor in [4, 5, 6, 16] {
        assert_under(
            aliasing_db(&format!("oversample {factor} {{ {body} }}")),
            -95.0,
            "aliasing",
        );
    }
    assert_under(
        aliasing_db(&format!("oversample 2 {{ oversample 2 {{ {body} }} }}")),
        -95.0,
        "nested",
    );
    let late = run_mono(
        "oversample 4 { delay time=40samples mix=100% }",
        &impulse(100),
    );
    assert_eq!(late[10], peak(&late));
}

#[test]
fn automation_inside_keeps_time() {
    let output = run_mono(
        "oversample 8 { gain ramp(0.05s: -200dB, 0.05s: 0dB) }",
        &[1.0; 4800],
    );
    assert!(output[2399] < 0.25 && (0.4..0.6).contains(&output[2400]) && output[2401] > 0.75);
}

#[test]
fn the_body_may_change_the_channels_and_ring_on() {
    let input = sine(500.0, 0.0, 2000);
    let output = run("oversample 4 { matrix gains=1,-1,0 }", &[&input]);
    assert_under(
        error_db(&output[0][200..1800], &input[200..1800]),
        -85.0,
        "first",
    );
    assert!(output[1].iter().zip(&output[0]).all(|(a, b)| *a == -b) && peak(&output[2]) == 0.0);
    assert_eq!(
        build("oversample 4 { delay 1s }", 1).tail(),
        build("delay 1s", 1).tail()
    );
}

#[test]
fn an_absurd_rate_is_refused() {
    assert!(
        refusal("oversample 16 { oversample 16 { oversample 2 { } } }", 1)
            .contains("use a lower factor")
    );
}
