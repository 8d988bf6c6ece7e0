use std::f64::consts::TAU;

use crate::probe::*;

/// The level at which a constant input settles.
fn settled_db(text: &str, input_db: f64) -> f64 {
    db(run_mono(text, &steps(&[(input_db, SECOND)]))[SECOND - 1])
}

#[test]
fn gate_opens_holds_and_closes_on_time() {
    let input = steps(&[(-50.0, 4800), (-10.0, 4800), (-50.0, SECOND)]);
    let output = run_mono(
        "gate threshold=-30 range=-40 attack=1ms hold=20ms release=50ms",
        &input,
    );
    let gain_at = |frame: usize| output[frame] / input[frame];
    assert_near(gain_at(4799), 0.01, 1e-6);
    assert_near(gain_at(4800 + 47), 1.0 - 0.99 / 1f64.exp(), 1e-5);
    assert_eq!(output[6000..9600 + 960], input[6000..9600 + 960]);
    assert_near(gain_at(9600 + 960 + 2399), 0.01 + 0.99 / 1f64.exp(), 1e-5);
    assert_near(gain_at(input.len() - 1), 0.01, 1e-6);
}

#[test]
fn gate_does_not_chatter_within_its_hysteresis() {
    let input = steps(&[
        (-32.0, 100),
        (-29.0, 100),
        (-32.0, 100),
        (-37.0, 100),
        (-32.0, 100),
    ]);
    let output = run_mono(
        "gate threshold=-30 hysteresis=6 range=60 attack=0 hold=0 release=0",
        &input,
    );
    let open = [50, 150, 250, 350, 450].map(|frame| output[frame] == input[frame]);
    assert_eq!(open, [false, true, true, false, false]);
}

#[test]
fn expander_follows_its_curve() {
    let text = "expander threshold=-30 ratio=3 range=-40 knee=8";
    for (input, output) in [
        (-10.0, -10.0),
        (-26.0, -26.0),
        (-30.0, -32.0),
        (-40.0, -60.0),
        (-70.0, -110.0),
    ] {
        assert_near(settled_db(text, input), output, 0.001);
    }
    let loud = sine(1000.0, -6.0, 9600);
    assert_eq!(run_mono(text, &loud)[4800..], loud[4800..]);
}

#[test]
fn channels_share_one_gain() {
    let input = [
        steps(&[(-6.0, 9600)]),
        steps(&[(-70.0, 9600)]),
        steps(&[(-70.0, 9600)]),
    ];
    for text in ["gate", "expander", "gate detect=rms"] {
        assert_eq!(run(text, &input)[2][4800..], input[2][4800..]);
    }
}

#[test]
fn rms_detection_reads_a_sine_three_db_lower() {
    let text = "compressor threshold=-30 ratio=2 detect=rms window=50ms";
    let output = run_mono(text, &sine(1000.0, -10.0, SECOND));
    assert_near(
        db(peak(&output[SECOND - 480..])),
        -10.0 - (20.0 - 3.0103) / 2.0,
        0.01,
    );
}

#[test]
fn a_side_chain_highpass_spares_the_bass() {
    let text = "compressor threshold=-30 ratio=2 highpass=400 attack=5 release=2s";
    let level = |hz| {
        db(peak(
            &run_mono(text, &sine(hz, -10.0, SECOND))[SECOND / 2..],
        ))
    };
    assert_near(level(50.0), -10.0, 0.001);
    assert_near(level(400.0), -10.0 - (20.0 - 3.0103) / 2.0, 0.02);
}

#[test]
fn deesser_lowers_the_treble_and_keeps_the_voice() {
    let input = signal(SECOND / 2, |time| {
        0.1 * ((TAU * 200.0 * time).sin() + (TAU * 15_100.0 * time).sin())
    });
    let change = |text, hz| db(component(&run_mono(text, &input)[SECOND / 4..], hz).norm() / 0.1);
    assert_near(
        change("deesser threshold=-32 freq=3k ratio=2", 15_100.0),
        -6.0,
        0.1,
    );
    assert_near(
        change("deesser threshold=-32 freq=3k ratio=2", 200.0),
        0.0,
        0.01,
    );
    assert_near(
        change("deesser threshold=-32 freq=3k ratio=2 mode=wide", 200.0),
        -6.0,
        0.1,
    );
    assert_near(
        change("deesser threshold=-60 freq=3k range=-9", 15_100.0),
        -9.0,
        0.05,
    );
    assert!(change("deesser mode=listen", 200.0) < -50.0);
    let voice = sine(300.0, -6.0, 9600);
    assert_eq!(run_mono("deesser", &voice), voice);
}

#[test]
fn transient_shapes_starts_and_decays_at_any_level() {
    for level in [0.5, 0.001] {
        let drum = signal(SECOND / 2, |time| {
            level * (-time / 0.06).exp() * (TAU * 400.0 * time).cos()
        });
        let change = |text, from_ms: usize, to_ms: usize| {
            let span = 48 * from_ms..48 * to_ms;
            db(rms(&run_mono(text, &drum)[span.clone()]) / rms(&drum[span]))
        };
        assert_near(change("transient attack=+9", 0, 2), 8.7, 0.3);
        assert_near(change("transient attack=-9", 0, 2), -8.7, 0.3);
        assert_near(change("transient attack=+9", 100, 400), 0.0, 1e-6);
        assert_near(change("transient sustain=-9", 0, 10), 0.0, 1e-6);
        assert_near(change("transient sustain=-9", 350, 500), -8.8, 0.2);
    }
    let steady = sine(110.0, -6.0, SECOND);
    assert_eq!(
        run_mono("transient attack=12 sustain=12", &steady)[SECOND / 2..],
        steady[SECOND / 2..]
    );
}
