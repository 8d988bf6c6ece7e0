//! What racks mean.

use std::sync::Arc;

use baton_effects::{Description, Item, Value};
use baton_host::language::RackFile;
use proptest::prelude::*;

use crate::folder::Folder;

#[track_caller]
pub(crate) fn parse(text: &str) -> Description {
    let file = RackFile::parse(text).unwrap_or_else(|error| panic!("{error}"));
    file.description().clone()
}

#[track_caller]
pub(crate) fn value(text: &str, param: &str) -> Value {
    let item = parse(text).items()[0].clone();
    item.values()[item.effect().find_param(param).unwrap()].clone()
}

fn item(effect: &str, numbers: &[(&str, f64)]) -> Item {
    let with = |item: Item, &(name, number): &(&str, f64)| item.with(name, number).unwrap();
    numbers.iter().fold(Item::named(effect).unwrap(), with)
}

#[test]
fn a_rack_becomes_its_stages() {
    let text = "# vocal\nhighpass 80 # rumble\npresence: peak freq=3kHz gain=+2.5dB q=0.9\n\
                parallel {\n chain { }\n chain { delay time=375ms mix=100%; gain db=-12 }\n}\n\
                limiter ceiling=-1dB bypass";
    let mut presence = item("peak", &[("freq", 3000.0), ("gain", 2.5), ("q", 0.9)]);
    presence.label = Some("presence".into());
    let mut limiter = item("limiter", &[("ceiling", -1.0)]);
    limiter.bypassed = true;
    let mut expected = Description::new();
    expected.push(item("highpass", &[("freq", 80.0)]));
    expected.push(presence);
    expected.open(item("parallel", &[]));
    expected.push(item("chain", &[]));
    expected.open(item("chain", &[]));
    expected.push(item("delay", &[("time", 375.0), ("mix", 100.0)]));
    expected.push(item("gain", &[("db", -12.0)]));
    expected.close();
    expected.close();
    expected.push(limiter);
    assert_eq!(parse(text), expected);
}

#[test]
fn nothing_but_comments_is_an_empty_rack() {
    for text in ["", " \n\t", "# gain 3", ";;\n;", "\u{feff}", "repeat 9 { }"] {
        assert_eq!(parse(text), Description::new(), "{text:?}");
    }
}

#[test]
fn numbers_are_converted_to_the_parameters_unit() {
    for (text, param, expected) in [
        ("lowpass 1500", "freq", 1500.0),
        ("lowpass 1.5k", "freq", 1500.0),
        ("LowPass FREQ = 1,5 KHZ q=2", "freq", 1500.0),
        ("lowpass 1,250kHz", "freq", 1250.0),
        ("lowpass 1.5e3Hz", "freq", 1500.0),
        ("lowpass q=2 “80\u{a0}Hz”", "freq", 80.0),
        ("lowpass 80 q=0,707", "q", 0.707),
        ("lowpass 80 q=1,414", "q", 1.414),
        ("lowpass 80 q=.5", "q", 0.5),
        ("gain −6 dB", "db", -6.0),
        ("gain db\t=\t–6 db", "db", -6.0),
        ("delay 375", "time", 375.0),
        ("delay 0.375 s", "time", 375.0),
        ("delay 1 feedback=35", "feedback", 35.0),
        ("delay 1 mix=0", "mix", 0.0),
        ("delay 1 mix=0.5 %", "mix", 0.5),
        ("reverb decay=2", "decay", 2.0),
        ("reverb decay=700ms", "decay", 0.7),
        ("compressor threshold=-20dBFS ratio=3:1", "ratio", 3.0),
    ] {
        assert_eq!(value(text, param), Value::Number(expected), "{text}");
    }
    assert_eq!(value("delay 48 samples", "time"), Value::Samples(48.0));
}

#[test]
fn a_comma_in_a_list_separates() {
    for list in [
        "200,3000",
        "200Hz, 3 kHz",
        "200 ,\n # highs\n 3k",
        "'200, 3k'",
    ] {
        let split = value(&format!("multiband split={list} {{ }}"), "split");
        assert_eq!(split, Value::List([200.0, 3000.0].into()), "{list}");
    }
}

#[test]
fn bypass_is_a_flag_or_a_switch() {
    for (text, bypassed) in [
        ("gain bypass", true),
        ("gain BYPASS -3", true),
        ("gain 3 bypass = on", true),
        ("gain 3 bypass=false", false),
        ("parallel bypass{}", true),
    ] {
        assert_eq!(parse(text).items()[0].bypassed, bypassed, "{text}");
    }
}

#[test]
fn a_brace_may_open_on_the_next_line() {
    assert_eq!(parse("chain # wet\n{\ngain\n}"), parse("chain{gain}"));
}

#[test]
fn repeat_is_inlined_unless_it_must_be_one_stage() {
    for (text, expanded) in [
        (
            "repeat 2 { gain 1; repeat 2 { gain 2 } }",
            "gain 1; gain 2; gain 2; gain 1; gain 2; gain 2",
        ),
        (
            "repeat 2 { chain { gain } }",
            "chain { gain }; chain { gain }",
        ),
        (
            "parallel { repeat 2 { gain }; gain }",
            "parallel { chain { gain; gain }; gain }",
        ),
        ("all: repeat 2 { gain }", "all: chain { gain; gain }"),
        ("repeat 2 bypass { gain }", "chain bypass { gain; gain }"),
    ] {
        assert_eq!(parse(text), parse(expanded), "{text}");
    }
}

#[test]
fn a_label_inside_repeat_is_on_every_copy() {
    let description = parse("repeat 3 { trim: gain }");
    let labels: Vec<_> = description
        .items()
        .iter()
        .map(|item| item.label.as_deref())
        .collect();
    assert_eq!(labels, [Some("trim"); 3]);
}

#[test]
fn an_included_rack_names_files_from_its_own_folder() {
    let folder = Folder::new();
    let outer = folder.write("my parts/a #1;.rack", "gain 1\n  include b.rack");
    let inner = folder.write("my parts/b.rack", "\ngain 2");
    let rack = "include 'my parts/a #1;.rack'; parallel { include \"my parts\\a #1;.rack\" }";
    let file = folder.open(rack).unwrap();
    let expected = parse("gain 1; gain 2; parallel { chain { gain 1; gain 2 } }");
    assert_eq!(*file.description(), expected);
    assert_eq!(
        file.files(),
        [folder.path("main.rack"), outer, inner.clone()]
    );
    let place = file.place(5).unwrap();
    assert_eq!((place.file, place.line, place.column), (Some(inner), 2, 1));
}

#[test]
fn an_audio_file_is_loaded_once() {
    let folder = Folder::new();
    folder.write_wav("ir/room.wav", &[0.5, 0.25]);
    let file = folder
        .open("convolve ir/room.wav; convolve file=./ir/../ir/room.wav")
        .unwrap();
    let clips = [0, 1].map(
        |index| match &file.description().items()[index].values()[0] {
            Value::Audio(clip) => clip.clone(),
            other => panic!("{other:?}"),
        },
    );
    assert_eq!(clips[0].channels(), [[0.5, 0.25]]);
    assert!(Arc::ptr_eq(&clips[0], &clips[1]));
}

/// A text in the encodings and with the line endings that editors save.
pub(crate) fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect();
    vec![
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        windows.clone().into(),
        text.replace('\n', "\r").into(),
        text.replace(' ', "\t").into(),
        text.replace(' ', "\u{a0}").into(),
        text.bytes()
            .map(|byte| if byte == b' ' { 0xa0 } else { byte })
            .collect(),
        text.replace('-', "−").into(),
        text.replace('.', ",").into(),
        text.to_uppercase().into(),
        text.to_lowercase().into(),
    ]
}

#[test]
fn a_rack_file_means_the_same_however_it_is_saved() {
    let text =
        "# voice\nhighpass 80 Hz\npeak freq=2.5kHz gain=-1.5dB q=0.9\nchain {\n gain -3\n}\n";
    let folder = Folder::new();
    for bytes in as_saved(text) {
        let file = folder.open(&bytes).unwrap();
        assert_eq!(*file.description(), parse(text), "{bytes:?}");
        assert_eq!(file.place(3).unwrap().line, 5);
    }
}

const FRAGMENTS: &[&str] = &[
    "gain ", "peak ", "chain", "repeat 3", "parallel", "delay ", "fade ", "in=", "a:", "{", "}",
    ";", "\n", " ", "#", "freq=", "bypass", "=", "1", "−", ",", ".", "..", "e9", "kHz", "%",
    "samples", "ramp(", "lfo(", "midi(", "rate=", ":", ")", "\"", "“", "é", "\t", "\x1b",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_a_rack_or_a_placed_error(
        parts in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..12)
    ) {
        let text = parts.concat();
        if let Err(error) = RackFile::parse(&text) {
            let place = error.place().unwrap();
            let line = text.split('\n').nth(place.line - 1).unwrap();
            prop_assert!(place.column <= line.chars().count() + 1);
            prop_assert!(!error.to_string().contains('\x1b'));
        }
    }
}
