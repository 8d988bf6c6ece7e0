//! What a speaker builder's tools export, and delays as distances.

use std::f64::consts::TAU;

use baton_effects::{Options, Value};
use baton_engine::Format;

use crate::folder::Folder;

const TAPS: [f32; 4] = [0.5, -0.25, 0.000_125, 0.0];

/// The start of a mono rack's impulse response, and its warnings.
fn response(folder: &Folder, rack: &str, rate: u32, frames: usize) -> (Vec<f32>, String) {
    let built =
        (folder.open(rack)).and_then(|file| file.build(Format::new(rate, 1), &Options::default()));
    let mut built = built.unwrap_or_else(|error| panic!("{error}"));
    let (mut impulse, mut output) = (vec![0.0; frames], vec![0.0; frames]);
    impulse[0] = 1.0;
    built.rack.process_interleaved(&impulse, &mut output);
    (
        output,
        built.warnings.iter().map(ToString::to_string).collect(),
    )
}

fn refusal(folder: &Folder, rack: &str) -> String {
    let built = (folder.open(rack))
        .and_then(|file| file.build(Format::new(48_000, 1), &Options::default()));
    built.unwrap_err().to_string()
}

#[test]
fn coefficients_are_read_as_text_and_as_raw_floats() {
    let folder = Folder::new();
    let rew = "* Impulse Response data saved by REW V5.31\n* IR is not normalised\n\
        0.5 // Peak value before normalisation\n0 // Peak index\n4 // Response length\n\
        2.0833333333333333E-5 // Sample interval (seconds)\n0.0 // Start time (seconds)\n\
        * Data start\n0.5\n-0.25\n1.25E-4\n0.0\n";
    let files: [(&str, Vec<u8>); 6] = [
        ("rew.txt", rew.into()),
        (
            "plain.TXT",
            "\u{feff}0.5\r\n-0.25\r\n\r\n1.25e-004\r\n0".into(),
        ),
        ("sheet.csv", "\"0,5\";\n−0,25;\n;\n0,000125;\n0;\n".into()),
        (
            "minidsp.txt",
            "b0 = 0.5,\nb1 = -0.25,\nb2 = 0.000125,\nb3 = 0".into(),
        ),
        (
            "a.bin",
            TAPS.iter().flat_map(|tap| tap.to_le_bytes()).collect(),
        ),
        (
            "a.dbl",
            TAPS.iter()
                .flat_map(|&tap| f64::from(tap).to_le_bytes())
                .collect(),
        ),
    ];
    for (name, bytes) in files {
        folder.write(name, bytes);
        let stated = response(&folder, &format!("convolve {name} rate=48k"), 48_000, 4);
        assert_eq!(stated, (TAPS.into(), String::new()), "{name}");
        let (taps, warning) = response(&folder, &format!("convolve {name}"), 48_000, 4);
        assert_eq!(
            (&taps[..], warning.contains("state no rate")),
            (&TAPS[..], name != "rew.txt")
        );
    }
    // At twice their rate they are resampled, and keep their gain.
    let (taps, _) = response(&folder, "convolve a.bin rate=48k", 96_000, 2000);
    assert!((taps.iter().sum::<f32>() - 0.250_125).abs() < 1e-3);

    folder.write("cut.txt", rew.trim_end_matches("0.0\n"));
    folder.write("sweep.txt", "20.0 -3.5 12.0\n");
    folder.write(
        "ints.raw",
        [100_i16, -7, 3, -2].map(i16::to_le_bytes).concat(),
    );
    for (rack, answer) in [
        ("convolve cut.txt", "has 3 samples, not 4"),
        ("convolve sweep.txt", "expected one coefficient"),
        ("convolve ints.raw", "32-bit floats"),
        ("convolve rew.txt rate=96k", "it is for 48000 Hz"),
        ("convolve rew.txt channel=2", "the file has 1"),
        ("convolve x-$rate.txt", "no such file for any rate"),
    ] {
        assert!(
            refusal(&folder, rack).contains(answer),
            "{}",
            refusal(&folder, rack)
        );
    }
}

#[test]
fn each_rate_takes_its_own_file_and_a_channel_can_be_picked() {
    let folder = Folder::new();
    folder.write("fir-44100.txt", "0.25");
    folder.write_wav("fir-48000.txt", &[0.5]);
    folder.write("fir-96000.txt", "0.75");
    for (rate, gain) in [
        (44_100, 0.25),
        (48_000, 0.5),
        (96_000, 0.75),
        (88_200, 0.75),
        (192_000, 0.75),
    ] {
        let (taps, warnings) = response(&folder, "convolve fir-$rate.txt", rate, 4000);
        assert!(
            (taps.iter().sum::<f32>() - gain).abs() < 1e-3 && warnings.is_empty(),
            "{rate}"
        );
    }
    folder.succeed(&[
        "render",
        "fir-48000.txt",
        "two.wav",
        "-e",
        "matrix gains=1,-0.5",
    ]);
    assert_eq!(
        response(&folder, "convolve two.wav channel=2", 48_000, 1).0,
        [-0.25]
    );
}

#[test]
fn a_minidsp_list_has_its_feedback_negated_and_moves_to_the_racks_rate() {
    // The Audio EQ Cookbook's peak of +6 dB at 1 kHz, for 96 kHz.
    let (angle, gain) = (TAU / 96.0, 10_f64.powf(6.0 / 40.0));
    let (alpha, middle) = (angle.sin() / 4.0, -2.0 * angle.cos());
    let [b0, b1, b2, a1, a2] = [
        1.0 + alpha * gain,
        middle,
        1.0 - alpha * gain,
        -middle,
        alpha / gain - 1.0,
    ]
    .map(|term| term / (1.0 + alpha / gain));
    let list = format!(
        "biquad1,\nb0={b0},\nb1={b1},\nb2={b2},\na1={a1},\na2={a2},\nbiquad2,\nb0=1,\nb1=0,\nb2=0,\na1=0,\na2=0"
    );
    let folder = Folder::new();
    for text in [
        list.clone(),
        list.replace('\n', " "),
        list.replace(',', "").replace('.', ","),
    ] {
        folder.write("peq.txt", text);
        for (keys, rate) in [
            ("", 96_000),
            ("rate=96k", 96_000),
            ("rate=96k", 44_100),
            ("rate=96k", 192_000),
        ] {
            let (got, warning) = response(&folder, &format!("eq peq.txt {keys}"), rate, 500);
            let (want, _) = response(&folder, "peak 1k gain=6 q=2", rate, 500);
            assert!(
                got.iter()
                    .zip(want)
                    .all(|(got, want)| (got - want).abs() < 1e-6),
                "{keys} at {rate}"
            );
            assert_eq!(warning.contains("rate=96kHz"), keys.is_empty());
        }
    }
    folder.write("cut.txt", "biquad1,\nb0=1,\nb1=0,\nb2=0,\na1=0,\n");
    assert!(refusal(&folder, "eq cut.txt").contains("no `a2`"));
}

#[test]
fn a_delay_may_be_a_distance() {
    let folder = Folder::new();
    for (text, ms) in [
        ("3.43m", 10.0),
        ("34.3 cm", 1.0),
        ("343mm", 1.0),
        ("10ft", 8.886_297),
        ("12in", 0.888_63),
        ("$far", 2.0),
    ] {
        let file = folder
            .open(format!("knob far=68.6cm; delay {text} mix=100%"))
            .unwrap();
        let value = &file.description().items()[0].values()[0];
        assert!(
            matches!(value, Value::Number(got) if (got - ms).abs() < 1e-5),
            "{text}: {value:?}"
        );
    }
    assert!(refusal(&folder, "compressor attack=3cm").contains("not a unit of `attack`"));
}
