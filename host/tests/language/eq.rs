//! Equalizer APO, AutoEq and REW files against their closed forms.

use std::f64::consts::{FRAC_1_SQRT_2, PI};
use std::path::Path;

use crate::cookbook::Width::{Octaves, Q, Slope};
use crate::cookbook::{Filter, assert_follows};
use crate::folder::Folder;
use crate::grammar::{as_saved, parse};

const RATE: f64 = 48_000.0;

/// How far a shelf's centre is from its corner.
fn corner_ratio(gain: f64, slope: f64) -> f64 {
    10_f64.powf(gain.abs() / 80.0 / slope)
}

fn slope_of(q: f64, gain: f64) -> f64 {
    let a = 10_f64.powf(gain / 40.0);
    1.0 / ((1.0 / (q * q) - 2.0) / (a + 1.0 / a) + 1.0)
}

/// The filters of a tidy parametric export, read by position.
fn exported_filters(text: &str, rate: f64) -> Vec<Filter> {
    let filter = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let number = |index: usize| words[index].parse::<f64>().unwrap();
        if line.starts_with("Preamp:") {
            return Some(Filter::gain(number(1)));
        }
        words.get(2).filter(|&&state| state == "ON")?;
        let (freq, gain, last) = (number(5), number(8), number(words.len() - 1));
        let ratio = corner_ratio(gain, slope_of(last, gain));
        let (kind, freq) = match words[3] {
            "PK" | "PEQ" => ("peak", freq),
            "LSC" => ("lowshelf", freq),
            "HSC" => ("highshelf", freq),
            "LS" => ("lowshelf", freq * ratio),
            "HS" => ("highshelf", freq / ratio),
            other => panic!("{other}"),
        };
        let width = if words[10] == "BW" {
            Octaves(last)
        } else {
            Q(last)
        };
        (freq < rate / 2.0).then(|| Filter::new(kind, freq, gain, width, rate))
    };
    text.lines().filter_map(filter).collect()
}

fn assert_follows_graphic(rows: &[Vec<f64>], points: &str) {
    let point = |pair: &str| {
        let (freq, gain) = pair.trim().split_once(' ').unwrap();
        (freq.parse().unwrap(), gain.parse().unwrap())
    };
    let points: Vec<(f64, f64)> = points.split(';').map(point).collect();
    for row in rows {
        let freq = row[0].clamp(points[0].0, points[points.len() - 1].0);
        let pair = points.windows(2).find(|pair| freq <= pair[1].0).unwrap();
        let share = (freq / pair[0].0).ln() / (pair[1].0 / pair[0].0).ln();
        let expected = pair[0].1 + share * (pair[1].1 - pair[0].1);
        assert!(
            (row[1] - expected).abs() < 0.1,
            "{row:?}, not {expected} dB"
        );
    }
}

#[test]
fn real_exports_have_the_response_that_they_specify() {
    let exports = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/eq");
    let Ok(manifest) = std::fs::read_to_string(exports.join("MANIFEST.tsv")) else {
        assert!(std::env::var_os("CI").is_none(), "{exports:?} is missing");
        return eprintln!("skipped: {exports:?} is missing");
    };
    let names: Vec<_> = manifest
        .lines()
        .skip(1)
        .filter_map(|row| row.split('\t').next())
        .collect();
    assert!(names.len() >= 8);
    let folder = Folder::new();
    for name in names {
        let bytes = std::fs::read(exports.join(name)).unwrap();
        folder.write(name, &bytes);
        let text = String::from_utf8_lossy(&bytes)
            .replace('\u{fffd}', "")
            .replace(',', ".");
        for rate in [44_100.0, 96_000.0] {
            eprintln!("{name} at {rate} Hz");
            let rows = folder.plot(&["-e", &format!("eq {name}"), "--rate", &rate.to_string()]);
            match text.strip_prefix("GraphicEQ:") {
                Some(points) => assert_follows_graphic(&rows, points),
                None => assert_follows(&rows, 0, &exported_filters(&text, rate), rate),
            }
        }
    }
}

#[test]
fn every_filter_type_has_its_closed_form() {
    let new = |kind, freq, gain, width| Filter::new(kind, freq, gain, width, RATE);
    let k = (PI * 500.0 / RATE).tan();
    let cases = [
        (
            "PK Fc 15000 Hz Gain 9 dB BW Oct 0.5",
            new("peak", 15e3, 9.0, Octaves(0.5)),
        ),
        (
            "Modal Fc 50 Hz Gain -6 dB Q 5 T60 target 300 ms",
            new("peak", 50.0, -6.0, Q(5.0)),
        ),
        ("LP Fc 8000 Hz", new("lowpass", 8e3, 0.0, Q(FRAC_1_SQRT_2))),
        ("HPQ Fc 40 Hz Q 2", new("highpass", 40.0, 0.0, Q(2.0))),
        (
            "BP Fc 9000 Hz BW Oct 1",
            new("bandpass", 9e3, 0.0, Octaves(1.0)),
        ),
        ("NO Fc 801 Hz", new("notch", 801.0, 0.0, Q(30.0))),
        ("AP Fc 900 Hz Q 0.5", new("allpass", 900.0, 0.0, Q(0.5))),
        ("LP1 Fc 500 Hz", Filter(vec![k, k], vec![k + 1.0, k - 1.0])),
        (
            "HP1 Fc 500 Hz",
            Filter(vec![1.0, -1.0], vec![k + 1.0, k - 1.0]),
        ),
        (
            "LS Fc 300 Hz Gain 5 dB",
            new("lowshelf", 300.0, 5.0, Slope(0.9)),
        ),
        (
            "HSC 6 dB Fc 3000 Hz Gain -5 dB",
            new("highshelf", 3e3, -5.0, Slope(0.5)),
        ),
        (
            "LSQ Fc 300 Hz Gain 5 dB Q 1.2",
            new("lowshelf", 300.0, 5.0, Q(1.2)),
        ),
        (
            "LS 6dB Fc 50 Hz Gain 7 dB",
            new("lowshelf", 50.0 * corner_ratio(7.0, 0.5), 7.0, Slope(0.5)),
        ),
        (
            "HS 12dB Fc 2000 Hz Gain -5 dB",
            new("highshelf", 2e3 / corner_ratio(5.0, 1.0), -5.0, Slope(1.0)),
        ),
        (
            "IIR Order 1 Coefficients 1 0.5 2 -1",
            Filter(vec![1.0, 0.5], vec![2.0, -1.0]),
        ),
        (
            "IIR Order 3 Coefficients 1 2e-1 0 0.1 1 -0.5 0.4 -0.1",
            Filter(vec![1.0, 0.2, 0.0, 0.1], vec![1.0, -0.5, 0.4, -0.1]),
        ),
    ];
    // One channel for each case.
    let section = |(index, (line, _))| format!("Channel: {}\nFilter: ON {line}\n", index + 1);
    let sections = cases
        .iter()
        .map(|(line, filter)| (line, filter))
        .enumerate();
    let folder = Folder::new();
    folder.write("all.txt", sections.map(section).collect::<String>());
    let rows = folder.plot(&["-e", "eq all.txt", "--channels", &cases.len().to_string()]);
    for (trace, (line, filter)) in cases.into_iter().enumerate() {
        eprintln!("{line}");
        assert_follows(&rows, trace, &[filter], RATE);
    }
}

#[test]
fn an_include_inherits_the_channels_and_gives_them_back() {
    let folder = Folder::new();
    folder.write_wav("room eq/the room.wav", &[0.5, 0.25]);
    folder.write(
        "room eq/left.txt",
        "Convolution: the room.wav\nChannel: R\nDelay: 0.05 ms\n",
    );
    let text = "Device: all\nPreamp: -1 dB\nChannel: L\nInclude: room eq\\left.txt\nPreamp: -2 dB\n\
                Channel: all\nDelay: 1 samples\n";
    folder.write("config.txt", text);
    let rows = folder.plot(&["-e", "eq config.txt"]);
    let fir = |taps: &[f64]| Filter(taps.into(), vec![1.0]);
    assert_follows(
        &rows,
        0,
        &[Filter::gain(-3.0), fir(&[0.0, 0.5, 0.25])],
        RATE,
    );
    assert_follows(
        &rows,
        1,
        &[Filter::gain(-1.0), fir(&[0.0, 0.0, 0.0, 1.0])],
        RATE,
    );
}

#[test]
fn a_frequency_is_read_in_any_locale() {
    let folder = Folder::new();
    for (written, hertz) in [
        ("8.000 Hz", 8000.0),
        ("8,000 Hz", 8000.0),
        ("8\u{a0}000 Hz", 8000.0),
        ("8 000 Hz", 8000.0),
        ("8'000Hz", 8000.0),
        ("8,000.5 Hz", 8000.5),
        ("8.000,5 Hz", 8000.5),
        ("8\u{202f}000,5 Hz", 8000.5),
        ("1.250 kHz", 1250.0),
        ("91,4 Hz", 91.4),
        ("62.500 Hz", 62.5),
        ("1000.125 Hz", 1000.125),
        ("100H z", 100.0),
    ] {
        folder.write(
            "eq.txt",
            format!("Filter 1: ON PK Fc {written} Gain 1,500 dB Q 0,707"),
        );
        let expected = parse(&format!("peak {hertz} gain=1.5 q=0.707"));
        assert_eq!(
            *folder.open("eq eq.txt").unwrap().description(),
            expected,
            "{written}"
        );
    }
}

#[test]
fn an_eq_file_means_the_same_however_it_is_saved() {
    let text = "Filter Settings file\n\nRoom EQ V5.20\nNotes: left\nby the sofa\nEqualiser: Generic\n\
                Channel test: 17:56\nPreamp: -6.5 dB\nFilter  1: ON  PK  Fc  63.8 Hz  Gain  -5.0 dB  Q  8.06\n\
                Filter  2: OFF PK Fc 1 Hz\nFilter  3: ON  None\n# Copy: L=R\nGraphicEQ: 900 0.5; 20 -1.5;\n";
    let expected = parse("gain -6.5; peak 63.8 gain=-5 q=8.06; curve freqs=20,900 gains=-1.5,0.5");
    let folder = Folder::new();
    for bytes in as_saved(text) {
        folder.write("eq.txt", &bytes);
        assert_eq!(*folder.open("eq eq.txt").unwrap().description(), expected);
    }
    assert_eq!(folder.succeed(&["check", "-r", "main.rack"]).stderr, "");
}

#[test]
fn what_cannot_be_honoured_is_an_error_on_its_line() {
    let folder = Folder::new();
    for (line, why) in [
        ("Device: Speakers", "cannot honour"),
        ("stage: pre-mix", "cannot honour"),
        ("If: sampleRate == 44100", "cannot honour"),
        ("Eval: x=1", "cannot honour"),
        ("VSTPlugin: Library a.dll", "cannot honour"),
        ("LoudnessCorrection: State 1", "cannot honour"),
        ("Premp: -3 dB", "start it with `Preamp:`"),
        ("Preamp -3 dB", "start it with `Preamp:`"),
        ("Preamp: `x` dB", "expected a gain"),
        (
            "Filter 1 ON PK Fc 100 Hz Gain 1 dB Q 1",
            "start it with `Filter:`",
        ),
        ("Filter: PK Fc 100 Hz Gain 1 dB Q 1", "`ON` or `OFF`"),
        ("Filter: ON XX Fc 100 Hz", "not a filter type"),
        ("Filter: ON PK Fc 100 Hz Gain 1 dB", "needs `Q`"),
        ("Filter: ON PK Fc 100 Hz Q 1", "needs `Gain`"),
        ("Filter: ON PK Fc 100 Hz Gain 1 dB Q 0", "`q` must be"),
        ("Filter: ON PK Fc 100 Hz Gain 1 dB BW/60 4", "`Generic`"),
        ("Filter: ON LP Fc 100 Hertz Q 3", "expected `Fc`"),
        ("Filter: ON LP Fc 10 00 Hz", "expected `Fc`"),
        ("Filter: ON LP Fc 100 Hz Fc 200 Hz", "already given"),
        ("Filter: ON LSC 90 dB Fc 100 Hz Gain 20 dB", "this slope"),
        (
            "Filter: ON IIR Order 2 Coefficients 1 0 0 1 0",
            "6 coefficients",
        ),
        ("Filter: ON IIR Order 1 Coefficients 1 0 1 -2", "unstable"),
        ("GraphicEQ: 20 1 30 2", "`;` between"),
        ("Channel: X", "expected a channel"),
        ("Channel: 65", "expected a channel"),
        ("Copy: L=X", "expected a channel"),
        ("Copy: X=L R=X", "expected a channel"),
        ("Copy: L", "a channel and `=`"),
        ("Copy: L=R-L", "`+` or a space"),
        ("Copy: L=R*0.5", "`+` or a space"),
        ("Copy: L=1e9*R", "must be from"),
        (
            "Filter: ON L-T Fc 50 Hz Q 1 Fp 30",
            "needs `Q`, `Fp` and `Qp`",
        ),
        ("Filter: ON Notch Q Fc 50 Hz", "needs `Q`"),
        ("1 True Auto Low_pass 80 BU 24", "not a filter type"),
        ("1 True Auto PK 100 -3", "needs `Q`"),
        ("1 True Auto PK 100 loud 1", "expected a gain"),
        ("1 True Auto PK 100 -3 1 100 300 7", "column"),
        ("Delay: 5", "`ms` or `samples`"),
        ("Include: nowhere.txt", "no such file"),
    ] {
        folder.write("eq.txt", format!("Preamp: -1 dB\n{line}\n"));
        let outcome = folder.run(&["check", "-e", "eq eq.txt"]);
        let is_told = outcome.stderr.contains(why) && outcome.stderr.contains("eq.txt:2:");
        assert!(outcome.status == 2 && is_told, "{line}: {}", outcome.stderr);
    }
}

#[test]
fn what_may_be_misread_is_a_warning() {
    let folder = Folder::new();
    for (line, why) in [
        ("Filter: ON LS Fc 105 Hz Gain 7 dB Q 0.7", "write `LSC`"),
        ("Filter: ON LP Fc 62.500 Hz", "62.5 Hz, not 62500 Hz"),
        ("Filter: ON LP Fc 100 Hz Gain 3 dB", "`Gain` is ignored"),
        ("Filter: ON LP Fc 100 Hz for the sub", "is ignored"),
        ("Filter: ON PK Fc 24000 Hz Gain 1 dB Q 1", "does nothing"),
        ("Headphones: the old pair", "is ignored"),
        ("Channel: C LFE", "no channel C or LFE"),
        ("Copy: L=L+C", "no channel C"),
        ("Copy: L=0.5", "adds DC"),
    ] {
        folder.write("eq.txt", format!("{line}\nPreamp: -1 dB\n"));
        let stderr = folder.succeed(&["check", "-e", "eq eq.txt"]).stderr;
        assert!(
            stderr.starts_with("warning") && stderr.contains(why),
            "{line}: {stderr}"
        );
    }
}

#[test]
fn a_file_of_another_format_is_not_a_flat_eq() {
    let folder = Folder::new();
    folder.write("eq.csv", "frequency,raw\n20,1.5\n");
    let error = folder.open("eq eq.csv").unwrap_err();
    assert_eq!(error.message(), "this file holds no EQ settings");
    folder.write("empty.txt", "");
    let stderr = folder.succeed(&["check", "-e", "eq empty.txt"]).stderr;
    assert!(stderr.contains("changes nothing"), "{stderr}");
}
