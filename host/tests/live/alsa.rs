//! ALSA's file plug-in, which is exact but does not keep time, and a machine with no sound at all.

use crate::pulse_server::{Kind, STEREO};
use crate::signal::assert_holds;
use crate::studio::{Studio, planes};

#[test]
fn play_resamples_a_file_whose_rate_the_device_is_not_to_use() {
    let studio = Studio::with(&[]).unwrap();
    let device = "type file slave.pcm { type null } file \"out.raw\" format raw";
    studio.write(
        "alsa.conf",
        &format!("pcm.disk {{ {device} hint.description \"to file\" }}"),
    );
    studio.run("baton render pink in.wav --duration 0.2s --rate 44.1k --channels 1 --format f32");
    studio.run("baton render in.wav 48.wav --rate 48k");
    studio.run("baton play in.wav --output disk --rate 48k --output-channels 3,1");

    let bytes = std::fs::read(studio.path("out.raw")).unwrap();
    let frames = bytes
        .as_chunks::<12>()
        .0
        .iter()
        .skip_while(|frame| **frame == [0; 12])
        .take(20_000);
    let samples = frames
        .flat_map(|frame| frame.as_chunks().0)
        .map(|&bytes| f32::from_ne_bytes(bytes));
    let heard = planes(
        &[0.0; 300].into_iter().chain(samples).collect::<Vec<_>>(),
        3,
    );
    assert_holds(&heard[..1], &studio.read("48.wav"));
    assert!(heard[2] == heard[0] && heard[1].iter().all(|&sample| sample == 0.0));
}

#[test]
fn with_no_device_each_host_says_why() {
    let studio = Studio::with(&[]).unwrap();
    let said = studio.spawn("baton live").finish(1);
    let expected = [
        "error: no host",
        "jack: no server",
        "pulseaudio: no server",
        "alsa: there is no default output",
    ];
    assert_eq!(said.lines().count(), expected.len(), "{said}");
    assert!(
        said.lines()
            .zip(expected)
            .all(|(line, start)| line.trim().starts_with(start)),
        "{said}"
    );
    assert!(studio.run("baton devices").ends_with("alsa: no devices\n"));
}

#[test]
fn bad_input_is_refused_before_any_device_is_needed() {
    let studio = Studio::with(&[]).unwrap();
    studio.run("baton render sine in.wav --duration 0.1s");
    for (arguments, status, answer) in [
        (
            "live --host oss",
            2,
            "the hosts here are jack, pulseaudio, alsa",
        ),
        ("live -e gian", 2, "did you mean `gain`?"),
        ("live --output-channels 1,1", 2, "names a channel twice"),
        ("live --record take.mp3", 2, "--record writes"),
        ("play missing.wav", 1, "cannot read missing.wav"),
        ("play in.wav --start 5s", 1, "ends at 0.100 s"),
        (
            "play in.wav --record in.wav --force",
            1,
            "is the input itself",
        ),
    ] {
        let said = studio.spawn(&format!("baton {arguments}")).finish(status);
        assert!(said.contains(answer), "{said}");
    }
}

/// A device whose far end has this setting, and writes to `out.raw`.
fn write_device(studio: &Studio, name: &str, kind: &str, setting: &str) {
    let slave = "pcm { type file slave.pcm { type null } file \"out.raw\" format raw }";
    let plug = "pcm.plug { @args [ SLAVE ] @args.SLAVE.type string type plug slave.pcm $SLAVE }";
    let device = format!("pcm.{name} {{ type {kind} slave {{ {slave} {setting} }} }}");
    studio.write("alsa.conf", &format!("{plug}\n{device}"));
}

#[test]
fn a_plug_in_is_not_left_to_resample_unless_a_rate_is_demanded() {
    let studio = Studio::with(&[]).unwrap();
    for (kind, own, files) in [
        ("plug", 48_000, 44_100),
        ("plug", 44_100, 96_000),
        ("rate", 96_000, 48_000),
    ] {
        write_device(
            &studio,
            "default",
            kind,
            &format!("rate {own} format S32_LE"),
        );
        studio.run(&format!("baton render sine:9k in.wav --duration 0.2s --rate {files} --channels 2 --format f32 --force"));
        studio.run(&format!("baton render in.wav own.wav --rate {own} --force"));
        let said = studio.spawn("baton play in.wav").finish(0);
        assert!(said.contains(&format!("default, {own} Hz")), "{said}");
        let bytes = std::fs::read(studio.path("out.raw")).unwrap();
        let samples = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| i32::from_le_bytes(bytes) as f32 / 2_f32.powi(31));
        let heard = planes(&Vec::from_iter([0.0; 300].into_iter().chain(samples)), 2);
        // `rate` filters even when it has nothing to convert.
        if kind == "plug" {
            assert_holds(&heard, &studio.read("own.wav"));
        }
        let said = studio
            .spawn("baton play in.wav --output plug:default")
            .finish(0);
        assert!(said.contains(&format!("default, {own} Hz")), "{said}");
        let said = studio.spawn("baton play in.wav --rate 32k").finish(0);
        assert!(said.contains("default, 32000 Hz"), "{said}");
    }
}

#[test]
fn a_name_that_is_not_listed_opens() {
    let studio = Studio::with(&[]).unwrap();
    write_device(&studio, "dac", "plug", "");
    studio.run("baton render sine in.wav --duration 0.1s");
    for name in ["dac", "plug:dac"] {
        let said = studio
            .spawn(&format!("baton play in.wav --output {name}"))
            .finish(0);
        assert!(said.contains(&format!("running on alsa: {name}")), "{said}");
    }
    let said = studio
        .spawn("baton play in.wav --output plug:dca")
        .finish(1);
    assert!(said.contains("no output is named `plug:dca`"), "{said}");
}

#[test]
fn a_device_with_only_packed_24_bits_gets_every_bit() {
    let Some(studio) = Studio::with(&["cc"]) else {
        return;
    };
    studio.write("packed.c", include_str!("packed_24.c"));
    studio.run("cc -shared -fPIC -DPIC packed.c -o packed.so -lasound");
    let library = format!("pcm_type.packed.lib {:?}", studio.path("packed.so"));
    let slave = "pcm { type file slave.pcm { type null } file \"out.raw\" format raw }";
    studio.write(
        "alsa.conf",
        &format!("{library} pcm.usb {{ type packed slave {{ {slave} }} }}"),
    );
    studio.run("baton render pink in.wav --duration 0.2s --format s24");
    studio.run("baton render in.wav in.raw");
    studio.run("baton play in.wav --output usb");
    let [sent, heard] = ["in.raw", "out.raw"].map(|name| std::fs::read(studio.path(name)).unwrap());
    let start = |bytes: &[u8]| bytes.iter().position(|&byte| byte != 0).unwrap();
    assert!(heard[start(&heard)..].starts_with(&sent[start(&sent)..]));
}

#[test]
fn live_carries_sound_between_two_paced_devices() {
    let Some(studio) = Kind::PulseAudio.studio() else {
        return;
    };
    let server = Kind::PulseAudio.serve(&studio);
    server.add_sink("cable", STEREO);
    server.add_sink("speakers", STEREO);
    let devices =
        "pcm.from { type pulse device cable.monitor } pcm.to { type pulse device speakers }";
    studio.write("alsa.conf", devices);
    studio.write("a.rack", "gain -6");
    studio.run("baton render pink in.wav --duration 1s --format f32");
    studio.run("baton render in.wav a.wav -r a.rack");
    let tape = server.record("speakers", STEREO);
    let flags = "--block 8192 --clock shared --latency 0.6s";
    let live = studio.start(&format!(
        "baton live -r a.rack --host alsa --input from --output to {flags}"
    ));
    tape.roll(100_000);
    studio.run("baton play in.wav --output cable --block 16384");
    tape.roll(72_000);
    live.interrupt();
    assert_holds(&tape.channels(), &studio.read("a.wav"));
}
