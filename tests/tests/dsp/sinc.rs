use baton_effects::Options;
use baton_host::language::RackFile;
use baton_tests::{STEREO, build, gain_at, impulse, run};

#[test]
fn it_is_flat_then_120_db_down_and_symmetrical_about_its_latency() {
    let cases: [(_, &[_], &[_], &[_]); 4] = [
        (
            "sinc 1k",
            &[0.0, 950.0],
            &[1000.0],
            &[1050.0, 1100.0, 24_000.0],
        ),
        (
            "sinc highpass=200",
            &[210.0, 24_000.0],
            &[200.0],
            &[0.0, 190.0],
        ),
        (
            "sinc highpass=2k lowpass=5k width=50",
            &[2025.0, 4975.0],
            &[2000.0, 5000.0],
            &[1975.0, 5025.0],
        ),
        (
            "sinc lowpass=3k highpass=4k",
            &[2950.0, 4050.0],
            &[3000.0, 4000.0],
            &[3050.0, 3950.0],
        ),
    ];
    for (text, passed, halved, stopped) in cases {
        let mut rack = build(text, STEREO.with_channels(1));
        let latency = rack.latency();
        let response = run(&mut rack, &impulse(1, 2 * latency + 1, 1.0)).remove(0);
        let mirrored = response.iter().zip(response.iter().rev());
        assert!(
            mirrored.into_iter().all(|(a, b)| (a - b).abs() < 1e-7),
            "{text}"
        );
        for (freqs, want) in [(passed, 1.0), (halved, 0.5), (stopped, 0.0)] {
            for hz in freqs {
                let gain = gain_at(&response, hz / 48_000.0).norm();
                assert!((gain - want).abs() < 1e-6, "{text} at {hz}: {gain}");
            }
        }
    }
}

#[test]
fn it_needs_a_band() {
    for (text, says) in [
        ("sinc", "give `lowpass`"),
        ("sinc 1k highpass=1k", "no band"),
    ] {
        let built = RackFile::parse(text).and_then(|file| file.build(STEREO, &Options::default()));
        assert!(built.unwrap_err().to_string().contains(says));
    }
}
