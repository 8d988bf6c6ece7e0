//! Knobs, the tempo, settings from outside, and racks in several parts.

use std::io::Write;
use std::process::{Command, Stdio};

use baton_effects::Description;
use baton_host::language::{RackFile, parser};

use crate::folder::Folder;

/// With the numbers alone, and nothing of which count in beats.
fn described(text: &str) -> Description {
    let file = RackFile::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"));
    let mut description = file.description().clone();
    for (index, item) in file.description().items().iter().enumerate() {
        let plain = description.item_mut(index);
        *plain = baton_effects::Item::new(item.effect());
        (plain.label, plain.bypassed) = (item.label.clone(), item.bypassed);
        for (param, value) in item.effect().params.iter().zip(item.values()) {
            // A value that is absent is refused, and stays so.
            let _ = plain.set(param.name, value.clone());
        }
    }
    description
}

#[test]
fn knobs_notes_and_clock_times_are_the_numbers_that_they_stand_for() {
    for (text, plain) in [
        (
            "knob f=2kHz; lowpass $f; peak $F q=2",
            "lowpass 2k; peak 2k q=2",
        ),
        (
            "knob t=0.25s; delay $t; reverb decay=$t",
            "delay 250; reverb decay=0.25",
        ),
        (
            "knob d=25%; gain $d(0dB..-12dB); chain mix=$d { }",
            "gain -3; chain mix=25% { }",
        ),
        ("knob d=50%; lowpass $d(100Hz..1600Hz)", "lowpass 400"),
        (
            "knob n=3 range=1..5; repeat $n { gain $n(0..8) }",
            "gain 4; gain 4; gain 4",
        ),
        (
            "knob low=90Hz; multiband $low,3k { gain; gain; gain }",
            "multiband 90,3k { gain; gain; gain }",
        ),
        (
            "knob r=2Hz; gain lfo(-6..0 rate=$r)",
            "gain lfo(-6..0 rate=2)",
        ),
        (
            "bpm 120; delay 1/4; delay 1/8.; delay 1/8d; delay 3/16",
            "delay 500; repeat 3 { delay 375 }",
        ),
        (
            "bpm 100; delay 1/4t; delay 1.5 beats; tremolo rate=2/1",
            "delay 400; delay 900; tremolo rate=0.20833333333333334",
        ),
        (
            "bpm 60; delay lfo(1/16..1/8. rate=4beats)",
            "delay lfo(250..750 rate=0.25)",
        ),
        (
            "bpm 60; gain ramp(0: -6, 8beats: 0, 3/1: -3)",
            "gain ramp(0: -6, 8: 0, 12: -3)",
        ),
        ("fade out=0:03 end=1:01.5", "fade out=3 end=61.5"),
        (
            "fade out=1m end=1h; delay 48frames",
            "fade out=60 end=3600; delay 48samples",
        ),
        (
            "gain ramp(0:30: -6, 1:01.5:-3, 1:00:00: 0)",
            "gain ramp(30: -6, 61.5: -3, 3600: 0)",
        ),
        // What colons meant before there were clock times.
        ("gain ramp(1:30)", "gain ramp(1s: 30dB)"),
        ("delay ramp(1:30,2:40)", "delay ramp(1s: 30ms, 2s: 40ms)"),
        (
            "compressor ratio=ramp(0:10:1, 1:30:4:1)",
            "compressor ratio=ramp(0s: 10, 90s: 4)",
        ),
    ] {
        assert_eq!(described(text), described(plain), "{text}");
    }
}

#[test]
fn a_dollar_in_a_path_and_a_label_named_knob_mean_what_they_did() {
    let folder = Folder::new();
    folder.write_wav("$room.wav", &[1.0]);
    let file = folder.open("knob room=1; knob: convolve $room.wav; bpm: gain $room(0..1)");
    assert!(file.unwrap_err().message().contains("no range to map from"));
    let file = folder.open("knob: convolve $room.wav; bpm: gain").unwrap();
    let labels = file
        .description()
        .items()
        .iter()
        .map(|item| item.label.as_deref());
    assert_eq!(Vec::from_iter(labels), [Some("knob"), Some("bpm")]);
}

#[test]
fn an_included_file_hears_the_latest_knobs_and_keeps_its_own() {
    let folder = Folder::new();
    folder.write("echo.rack", "delay 1/4");
    folder.write("fast.rack", "bpm 240; knob level=-9dB; gain $level");
    let text = "bpm 120; knob level=-3dB; gain $level; include echo.rack; include fast.rack; include echo.rack";
    let file = folder.open(text).unwrap();
    assert_eq!(
        *file.description(),
        described("gain -3; delay 500; gain -9; delay 250")
    );
    let file = parser()
        .set("level=-1dB")
        .set("bpm=60")
        .open(folder.path("main.rack"));
    assert_eq!(
        *file.unwrap().description(),
        described("repeat 2 { gain -1; delay 1s }")
    );
}

#[test]
fn files_that_are_read_again_for_their_knobs_cannot_multiply_without_end() {
    let folder = Folder::new();
    folder.write("0.rack", "knob k=1");
    for level in 1..40 {
        folder.write(
            &format!("{level}.rack"),
            format!("include {}.rack\n", level - 1).repeat(2),
        );
    }
    let error = folder.open("include 39.rack").unwrap_err();
    assert!(error.message().contains("32 MiB of text"), "{error}");
}

#[test]
fn a_misused_knob_or_note_is_placed_and_has_its_fix() {
    for (text, advice) in [
        ("knob drive=1dB; gain $driv", "did you mean `drive`?"),
        ("gain $g; knob g=1dB", "no earlier knob"),
        ("knob g=1dB; lowpass $g", "not in the unit of `freq`"),
        ("knob g=900dB; gain $g", "`$g` is 900dB"),
        (
            "knob g=0dB range=0dB..900dB; gain $g",
            "`$g` can reach 900dB",
        ),
        ("knob g=5dB range=0dB..3dB", "hold the value 5dB"),
        ("knob g=1dB; knob G=2dB", "already declared on line 1"),
        ("knob g=1dB midi(7)", "needs the knob's `range`"),
        (
            "knob r=2Hz range=1..4 midi(7); gain lfo(-6..0 rate=$r)",
            "MIDI turns `r`",
        ),
        ("knob mute=1", "OSC address"),
        ("knob g 3", "`NAME=VALUE`"),
        ("x: bpm 120", "takes no label"),
        ("delay 1/8", "`bpm 120`"),
        ("bpm 120; delay 1/0", "`time` must be"),
        ("bpm 0", "from 10 to 1000"),
        ("gate attack=0.5m", "not a unit of `attack`"),
        ("gain envelope(attack=1ms)", "needs a range"),
        ("gain envelope(0..-6 level=-6..-30)", "swap the ends"),
        (
            "gain envelope(0..-6 key=dry)",
            "no earlier stage is labelled `dry`",
        ),
    ] {
        let error = RackFile::parse(text).unwrap_err();
        assert!(
            error.place().is_some() && error.to_string().contains(advice),
            "{error}"
        );
    }
    let outcome = Folder::new().succeed(&["check", "-e", "knob spare=1; gain"]);
    assert!(outcome.stderr.contains("nothing uses `spare`"));
}

#[test]
fn a_setting_is_the_same_as_writing_the_value() {
    let rack =
        "knob g=-3dB; hp: highpass 80 bypass; v: gain $g; n: repeat 2 { gain $g }; d: delay 9";
    for (settings, plain) in [
        (
            &[
                "HP.freq = 1.5k",
                "hp.bypass=off",
                "g=-6",
                "n.count=1",
                "d.mode=pingpong",
            ][..],
            "hp: highpass 1500; v: gain -6; n: chain { gain -6 }; d: delay 9 mode=pingpong",
        ),
        (
            &[
                "v.db=1",
                "v.db=lfo(0..1 rate=2)",
                "hp.q=2",
                "d.time=7samples",
            ],
            "hp: highpass 80 q=2 bypass; v: gain lfo(0..1 rate=2); n: repeat 2 { gain -3 }; d: delay 7samples",
        ),
    ] {
        let parser = settings
            .iter()
            .fold(parser(), |parser, &text| parser.set(text));
        assert_eq!(*parser.parse(rack).unwrap().description(), described(plain));
    }
    let folder = Folder::new();
    folder.write("presets/ir.rack", "ir: convolve missing.wav");
    folder.write_wav("my room #1.wav", &[0.5]);
    let rows = folder.plot(&["-r", "presets/ir.rack", "--set", "ir.file=my room #1.wav"]);
    assert!((rows[0][1] + 6.02).abs() < 0.01);
}

#[test]
fn a_setting_that_fits_nothing_is_refused() {
    let folder = Folder::new();
    for (setting, advice) in [
        ("hpf.freq=100", "did you mean `hp`?"),
        ("hp.frq=100", "did you mean `freq`?"),
        ("hp.freq=100dB", "not a unit of `freq`"),
        ("hp.freq=100; gain 20", "holds one value"),
        ("hp.freq=", "a value for `freq`"),
        ("hp=100", "`hp.PARAM=VALUE`"),
        ("wet=90%", "from 0% to 50%"),
        ("wt=10%", "did you mean `wet`?"),
        ("100", "`LABEL.PARAM=VALUE` or `KNOB=VALUE`"),
    ] {
        let rack = "knob wet=20% range=0%..50%; hp: highpass 80; reverb mix=$wet";
        let outcome = folder.run(&["render", "pink", "out.wav", "-e", rack, "--set", setting]);
        assert!(
            outcome.status == 2 && outcome.stderr.contains(advice),
            "{}",
            outcome.stderr
        );
        assert!(outcome.stderr.contains("<setting>") && !folder.path("out.wav").exists());
    }
}

#[test]
fn files_texts_and_stdin_run_in_the_order_given() {
    let folder = Folder::new();
    folder.write("a.rack", "knob g=-2dB; gain $g");
    let run = |args: &str| {
        let mut baton = Command::new(env!("CARGO_BIN_EXE_baton"));
        baton.args(args.split('|')).current_dir(folder.path(""));
        baton
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = baton.spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(b"gain -4");
        let output = child.wait_with_output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let listing =
        run("check|-e|gain -1|-r|a.rack|-e|gain -3|-r|-|-e|chain {|-e|gain $g }|-r|a.rack");
    let gains = listing.lines().filter_map(|line| line.split("db=").nth(1));
    assert_eq!(
        Vec::from_iter(gains),
        ["-1dB", "-2dB", "-3dB", "-4dB", "-2dB", "-2dB"]
    );
    assert!(run("check|-r|-|-r|-").contains("give `-r -` once"));
    assert!(run("render|-|out.wav|-r|-").contains("both the rack and the audio"));
}

#[test]
fn a_name_from_another_tool_gets_the_real_answer() {
    let folder = Folder::new();
    for (text, answer) in [
        ("reverse", "--reverse"),
        ("tempo 1.25", "--tempo"),
        ("atempo=1.25", "--tempo"),
        ("loudnorm", "--normalize -16LUFS"),
        ("loudnorm=I=-16:TP=-1.5", "--normalize -16LUFS"),
        ("silence 1 0.1 1%", "--trim-silence"),
        ("volume=0.5", "`gain`"),
        ("highpass=f=80", "`highpass"),
        ("noisered", "`denoise`"),
        ("mono", "`matrix mono`"),
    ] {
        let outcome = folder.run(&["check", "-e", text]);
        let help = outcome.stderr.split("help:").nth(1).unwrap_or_default();
        assert!(
            outcome.status == 2 && help.contains(answer),
            "{}",
            outcome.stderr
        );
    }
}
