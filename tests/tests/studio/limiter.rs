use std::f64::consts::{FRAC_PI_4, TAU};
use std::io::Write;
use std::process::{Command, Stdio};

use baton_effects::Options;
use baton_engine::Format;

use crate::probe::*;

#[test]
fn limiter_turns_a_peak_down_without_clipping_it() {
    let mut input = vec![vec![0.25; SECOND], vec![0.0; SECOND]];
    input[1][1000] = 4.0;
    let output = run("limiter ceiling=0dB release=10ms", &input);
    assert_eq!((output[0][1000], output[1][1000]), (0.0625, 1.0));
    assert!(
        output[0]
            .windows(2)
            .all(|pair| (pair[0] - pair[1]).abs() < 0.004)
    );
    assert_eq!(output[0][..900], input[0][..900]);
    assert_eq!(output[0][20_000..], input[0][20_000..]);
}

/// A quiet constant in the second channel shows the gain, which the final clamp cannot fake.
#[test]
fn the_gain_alone_keeps_every_sample_under_the_ceiling() {
    const PILOT: f32 = 1.0 / 1024.0;
    let spiky: Vec<f32> = noise(1, 20_000)
        .iter()
        .map(|sample| 30.0 * sample.powi(301))
        .collect();
    for rate in [8_000, 44_100, 768_000] {
        for settings in [
            "",
            "release=0 hold=0",
            "lookahead=0 hold=0 release=0",
            "lookahead=7.3 peak=true",
        ] {
            let text = format!("limiter ceiling=-3dB {settings}");
            let rack = build_as(
                &text,
                Format::new(rate, 2).with_block(61),
                &Options::default(),
            );
            let output = aligned(rack, &[spiky.clone(), vec![PILOT; spiky.len()]]);
            assert!(f64::from(peak(&output[0])) <= gain(-3.0));
            for ((input, output), pilot) in spiky.iter().zip(&output[0]).zip(&output[1]) {
                assert_near(*output, f64::from(input * pilot / PILOT), 1e-5);
            }
        }
    }
}

#[test]
fn audio_under_the_ceiling_is_unchanged() {
    let input = [noise(2, 10_000), noise(3, 10_000)];
    assert_eq!(run("limiter ceiling=0dB", &input), input);
    assert_eq!(run("limiter ceiling=+9dB peak=true", &input), input);
    assert_eq!(build("limiter", 2).latency(), 96);
}

#[test]
fn a_moving_ceiling_holds_too() {
    let output = run_mono(
        "limiter ceiling=ramp(0.1s: 0dB, 0.1s: -20dB)",
        &noise(4, SECOND / 4),
    );
    assert!(peak(&output[..4000]) > 0.99 && f64::from(peak(&output[4801..])) <= 0.1);
}

#[test]
fn a_steady_bass_note_is_not_distorted() {
    let output = run_mono("limiter ceiling=-12dB", &sine(50.0, 0.0, SECOND));
    let steady = SECOND / 2..SECOND - 1000;
    assert_under(
        error_db(&output[steady.clone()], &sine(50.0, -12.0, SECOND)[steady]),
        -100.0,
        "distortion",
    );
}

/// How far a limited note is from the same note turned down, in dB.
fn distortion_db(text: &str, rate: u32, note: impl Fn(f64) -> [f64; 2]) -> f64 {
    let frames = rate as usize;
    let at = |frame: usize| note(TAU * frame as f64 / f64::from(rate));
    let input = [0, 1].map(|side| Vec::from_iter((0..frames).map(|frame| at(frame)[side] as f32)));
    let rack = build_as(text, Format::new(rate, 2), &Options::default());
    let steady = frames * 7 / 10..frames * 9 / 10;
    let (output, input) = (&aligned(rack, &input)[0][steady.clone()], &input[0][steady]);
    let gain = (rms(output) / rms(input)) as f32;
    assert!(gain < 0.95);
    error_db(output, &Vec::from_iter(input.iter().map(|x| gain * x)))
}

#[test]
fn the_lowest_notes_are_not_distorted() {
    for rate in [8_000, 44_100, 96_000] {
        for hz in [20.0, 25.0, 30.0, 35.0, 41.2] {
            for text in [
                "limiter -1",
                "limiter -6 peak=true",
                "limiter -30 release=5",
            ] {
                let pure = distortion_db(text, rate, |turn| [(hz * turn).sin(); 2]);
                assert_under(pure, -80.0, &format!("{text}: {hz} Hz at {rate}"));
            }
            // This peaks only once a cycle.
            let lopsided = |turn: f64| [(hz * turn).cos() + 0.3 * (2.0 * hz * turn).cos(); 2];
            let wide = |turn: f64| [(hz * turn).sin(), 0.9 * (hz * turn + 1.0).sin()];
            assert_under(
                distortion_db("limiter -6", rate, lopsided),
                -80.0,
                "lopsided",
            );
            assert_under(distortion_db("limiter -6", rate, wide), -80.0, "wide");
        }
    }
}

#[test]
fn only_bass_lengthens_the_hold() {
    for (hz, text, least_ms, most_ms) in [
        (1000.0, "limiter -6 release=0", 11.0, 15.0),
        (25.0, "limiter -6 release=0", 40.0, 55.0),
        (25.0, "limiter -6 release=0 hold=0", 0.0, 3.0),
    ] {
        // The note stops at a crest, and a quiet constant shows the gain.
        let end = SECOND / 4;
        let note = signal(end, |time| (TAU * hz * (time - 0.25)).cos());
        let output = run_mono(text, &[note, vec![0.125; end]].concat());
        let held = output[end..].iter().position(|&sample| sample == 0.125);
        let held_ms = held.unwrap() as f64 / 48.0;
        assert!((least_ms..most_ms).contains(&held_ms), "{text}: {held_ms}");
    }
}

#[test]
fn release_is_a_time_constant() {
    let input = steps(&[(6.0206, 4800), (-20.0, SECOND)]);
    let output = run_mono("limiter ceiling=0dB release=100ms hold=0", &input);
    assert_near(1.0 - output[9600] / input[9600], 0.5 / 1f64.exp(), 0.003);
}

/// What ffmpeg's EBU R 128 meter reads, in dBTP.
fn true_peak_by_ffmpeg(samples: &[f32], rate: u32) -> f64 {
    let meter = "ebur128=peak=true:metadata=1,ametadata=print:key=lavfi.r128.true_peak:file=-";
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let bytes: Vec<u8> = samples
        .iter()
        .flat_map(|sample| sample.to_le_bytes())
        .collect();
    file.write_all(&bytes).unwrap();
    let output = Command::new("ffmpeg")
        .args(["-v", "error", "-f", "f32le", "-ar", &rate.to_string(), "-i"])
        .arg(file.path())
        .args(["-af", meter, "-f", "null", "-"])
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    db(text
        .trim()
        .rsplit('=')
        .next()
        .unwrap()
        .parse::<f64>()
        .unwrap())
}

#[test]
fn true_peak_mode_satisfies_ffmpeg() {
    if Command::new("ffmpeg").arg("-version").output().is_err() {
        assert!(std::env::var_os("CI").is_none(), "ffmpeg is missing");
        return eprintln!("skipped: ffmpeg is missing");
    }
    let between_samples = signal(SECOND / 2, |time| {
        2.0 * (TAU * RATE / 4.0 * time + FRAC_PI_4).sin()
    });
    let loud_noise: Vec<f32> = noise(5, SECOND / 2)
        .iter()
        .map(|sample| 4.0 * sample)
        .collect();
    for (sound, rate) in [
        (&between_samples, 48_000),
        (&loud_noise, 48_000),
        (&loud_noise, 44_100),
    ] {
        let input = [&[0.0; 1000], &sound[..], &[0.0; 10_000]].concat();
        let measure = |text| {
            let rack = build_as(text, Format::new(rate, 1), &Options::default());
            true_peak_by_ffmpeg(&aligned(rack, &[&input])[0], rate)
        };
        assert!(measure("limiter ceiling=-1dB") > 1.0);
        assert_near(measure("limiter ceiling=-1dB peak=true"), -1.1, 0.1);
    }
}
