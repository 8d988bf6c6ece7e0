//! `loudness` against the formula of ISO 226:2003.

use baton_tests::{STEREO, build, gain_at, impulse, run};

/// The standard's frequency, exponent, transfer magnitude and threshold of hearing.
const TABLE: [(f64, f64, f64, f64); 12] = [
    (20.0, 0.532, -31.6, 78.5),
    (31.5, 0.480, -23.0, 59.5),
    (63.0, 0.409, -13.0, 37.5),
    (125.0, 0.349, -6.2, 22.1),
    (250.0, 0.301, -2.0, 11.4),
    (500.0, 0.267, 0.0, 4.4),
    (1000.0, 0.250, 0.0, 2.4),
    (2000.0, 0.243, -1.0, -1.3),
    (4000.0, 0.242, 1.2, -5.4),
    (8000.0, 0.254, -11.2, 12.6),
    (10_000.0, 0.271, -10.7, 13.9),
    (12_500.0, 0.301, -3.1, 12.3),
];

#[test]
fn it_follows_the_equal_loudness_contours_and_never_boosts() {
    for (volume, rate) in [
        (0.0, 48_000),
        (-10.0, 44_100),
        (-30.0, 48_000),
        (-50.0, 48_000),
    ] {
        let mut format = STEREO.with_channels(1);
        format.rate = rate;
        let response = run(
            &mut build(&format!("loudness {volume}"), format),
            &impulse(1, 48_000, 1.0),
        );
        let db = |hertz: f64| {
            20.0 * gain_at(&response[0], hertz / f64::from(rate))
                .norm()
                .log10()
        };
        for (hertz, exponent, transfer, threshold) in TABLE {
            let pressure = |phon: f64| {
                let floor = (0.4 * 10_f64.powf((threshold + transfer) / 10.0 - 9.0)).powf(exponent);
                10.0 / exponent * (4.47e-3 * (10_f64.powf(0.025 * phon) - 1.15) + floor).log10()
            };
            let (got, want) = (db(hertz), pressure(80.0 + volume) - pressure(80.0));
            assert!(
                (got - want).abs() < 0.6,
                "{volume} dB at {hertz} Hz: {got}, not {want}"
            );
        }
        assert!(db(0.0).max(db(22_000.0)) < 1e-4);
    }
}
