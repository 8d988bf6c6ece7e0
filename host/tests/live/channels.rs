//! Which channel comes out where. Each carries a steady level that names it: channel N is N / 64.

use crate::process::wait_until;
use crate::pulse_server::{Kind, SIX, STEREO, on_both_servers};
use crate::studio::{Studio, Tape, planes};

const AUX: &str = "aux0,aux1,aux2,aux3,aux4,aux5";
/// Where the channels of a 5.1 file belong on [`SIX`].
const BY_SPEAKER: [u8; 6] = [1, 2, 5, 6, 3, 4];
const IN_ORDER: [u8; 6] = [1, 2, 3, 4, 5, 6];

/// Writes `in.wav`. A mask of 0 names no speakers.
fn write_numbered(studio: &Studio, channels: u16, mask: u32) {
    let spec = hound::WavSpec {
        channels,
        sample_rate: 48_000,
        bits_per_sample: 32,
        sample_format: hound::SampleFormat::Float,
    };
    let mut file = std::io::Cursor::new(Vec::new());
    let mut writer = hound::WavWriter::new(&mut file, spec).unwrap();
    for channel in (0..4800).flat_map(|_| 1..=channels) {
        writer.write_sample(f32::from(channel) / 64.0).unwrap();
    }
    writer.finalize().unwrap();
    file.get_mut()[40..44].copy_from_slice(&mask.to_le_bytes());
    std::fs::write(studio.path("in.wav"), file.get_ref()).unwrap();
}

/// The number that each channel's greatest level stands for.
fn numbers(channels: &[Vec<f32>]) -> Vec<u8> {
    let number = |channel: &Vec<f32>| {
        let level = baton_conformance::peak(channel) * 64.0;
        assert!((level - level.round()).abs() < 1e-3, "{level} is a mixture");
        level.round() as u8
    };
    channels.iter().map(number).collect()
}

fn heard(tape: &Tape) -> Vec<u8> {
    wait_until("sound", || {
        tape.channels().concat().iter().any(|&sample| sample != 0.0)
    });
    tape.roll(14_400);
    numbers(&tape.channels())
}

/// What reaches ALSA's device `dac` in a stream of this width.
fn heard_on_alsa(studio: &Studio, flags: &str, width: usize) -> Vec<u8> {
    studio.run(&format!("baton play in.wav --output dac {flags}"));
    let bytes = std::fs::read(studio.path("out.raw")).unwrap();
    let samples = bytes
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| f32::from_ne_bytes(bytes));
    numbers(&planes(&Vec::from_iter(samples), width))
}

on_both_servers!(
    output_n_is_the_devices_channel_n,
    input_n_is_the_devices_channel_n,
    a_surround_file_reaches_the_speakers_that_it_names,
);

fn output_n_is_the_devices_channel_n(kind: Kind) {
    let Some(studio) = kind.studio() else { return };
    let server = kind.serve(&studio);
    for (sink, map) in [("six", SIX), ("aux", AUX)] {
        server.add_sink(sink, map);
        for (channels, flags, expected) in [
            (6, "", IN_ORDER),
            (2, "", [1, 2, 0, 0, 0, 0]),
            (2, "--output-channels 6,3", [0, 0, 2, 0, 0, 1]),
        ] {
            write_numbered(&studio, channels, 0);
            let tape = server.record(sink, map);
            let play = studio.start(&format!("baton play in.wav --loop --output {sink} {flags}"));
            assert_eq!(
                heard(&tape),
                expected,
                "{sink}: {channels} channels {flags}"
            );
            play.interrupt();
        }
    }
}

fn input_n_is_the_devices_channel_n(kind: Kind) {
    let Some(studio) = kind.studio() else { return };
    let server = kind.serve(&studio);
    server.add_sink("speakers", STEREO);
    write_numbered(&studio, 6, 0);
    studio.run("baton render in.wav in.raw");
    let bytes = std::fs::read(studio.path("in.raw")).unwrap();
    std::fs::write(studio.path("in.raw"), bytes.repeat(300)).unwrap();
    for (sink, map) in [("six", SIX), ("aux", AUX)] {
        server.add_sink(sink, map);
        let _player = studio.spawn(&format!(
            "pacat -d {sink} --raw --format=float32le --rate=48000 --channels=6 --channel-map={map} in.raw"
        ));
        let tape = server.record("speakers", STEREO);
        let live = studio.start(&format!(
            "baton live --input {sink}.monitor --input-channels 5,3 --output speakers --clock shared --block 4096"
        ));
        assert_eq!(heard(&tape), [5, 3], "{sink}");
        live.interrupt();
    }
}

fn a_surround_file_reaches_the_speakers_that_it_names(kind: Kind) {
    let Some(studio) = kind.studio() else { return };
    let server = kind.serve(&studio);
    server.add_sink("six", SIX);
    server.add_sink("aux", AUX);
    for (sink, map, mask, flags, expected) in [
        ("six", SIX, 0x3f, "", BY_SPEAKER),
        ("six", SIX, 0x60f, "-e gain", BY_SPEAKER),
        ("six", SIX, 0x3f, "--output-channels 1-6", IN_ORDER),
        ("aux", AUX, 0x3f, "", IN_ORDER),
    ] {
        write_numbered(&studio, 6, mask);
        let tape = server.record(sink, map);
        let play = studio.start(&format!("baton play in.wav --loop --output {sink} {flags}"));
        assert_eq!(heard(&tape), expected, "{sink}: mask {mask:x} {flags}");
        assert_eq!(
            play.interrupt().contains("does not name its speakers"),
            sink == "aux"
        );
    }
    write_numbered(&studio, 4, 0x107);
    let said = studio.spawn("baton play in.wav --output six").finish(1);
    assert!(
        said.contains("FL FR FC RC, and the speakers of output `six` are FL FR RL RR FC LFE"),
        "{said}"
    );
}

#[test]
fn a_reload_cannot_send_channels_to_the_wrong_speakers() {
    let Some(studio) = Kind::PulseAudio.studio() else {
        return;
    };
    let server = Kind::PulseAudio.serve(&studio);
    server.add_sink("six", SIX);
    write_numbered(&studio, 6, 0x3f);
    studio.write("a.rack", "gain");
    let mut play = studio.start("baton play in.wav --loop -r a.rack");
    // A two-way crossover's four channels go by number, and the routes are those of 5.1.
    studio.write("a.rack", "matrix from=1,2,1,2");
    play.expect("other speakers");
    assert_eq!(heard(&server.record("six", SIX)), BY_SPEAKER);
    studio.write("a.rack", "matrix from=3,4");
    play.expect("reloaded");
    play.interrupt();

    studio.write("a.rack", "matrix from=1,2,1,2");
    let play = studio.start("baton play in.wav --loop -r a.rack");
    assert_eq!(heard(&server.record("six", SIX)), [1, 2, 1, 2, 0, 0]);
    play.interrupt();
}

#[test]
fn a_surround_file_reaches_its_speakers_on_alsa() {
    let studio = Studio::with(&[]).unwrap();
    for (map, channels, mask, expected) in [
        ("", 6, 0x3f, &BY_SPEAKER[..]),
        ("", 6, 0, &IN_ORDER),
        ("", 4, 0xf, &[1, 2, 0, 0, 3, 4]),
        ("", 8, 0x63f, &[1, 2, 5, 6, 3, 4, 7, 8]),
        ("chmap [ \"FL,FR,FC,LFE,RL,RR\" ]", 6, 0x3f, &IN_ORDER),
        (
            "chmap [ \"LFE,FC,SL,SR,FR,FL\" ]",
            6,
            0x3f,
            &[4, 3, 5, 6, 2, 1],
        ),
    ] {
        let device =
            format!("type file slave.pcm {{ type null {map} }} file \"out.raw\" format raw");
        studio.write("alsa.conf", &format!("pcm.dac {{ {device} }}"));
        write_numbered(&studio, channels, mask);
        assert_eq!(
            heard_on_alsa(&studio, "", expected.len()),
            expected,
            "{map} {mask:x}"
        );
    }
}

#[test]
fn alsa_is_not_left_to_drop_channels() {
    let studio = Studio::with(&[]).unwrap();
    let slave = "pcm { type file slave.pcm { type null } file \"out.raw\" format raw } channels 4";
    studio.write(
        "alsa.conf",
        &format!("pcm.dac {{ type plug slave {{ {slave} }} }}"),
    );
    write_numbered(&studio, 6, 0);
    let said = studio.spawn("baton play in.wav --output dac").finish(1);
    assert!(
        said.contains("gives 6 channels, and output `dac` has 4"),
        "{said}"
    );
    write_numbered(&studio, 2, 0);
    assert_eq!(
        heard_on_alsa(&studio, "--output-channels 4,1", 4),
        [2, 0, 0, 1]
    );
}

#[test]
fn a_surround_file_reaches_its_speakers_through_pipewires_jack() {
    let Some(studio) = Kind::PipeWire.studio() else {
        return;
    };
    let server = Kind::PipeWire.serve(&studio);
    server.add_sink("six", SIX);
    server.set_default("sink", "six");
    for (mask, expected) in [(0x3f, BY_SPEAKER), (0, IN_ORDER)] {
        write_numbered(&studio, 6, mask);
        let tape = server.record("six", SIX);
        let baton = env!("CARGO_BIN_EXE_baton");
        let play = studio.start(&format!("pw-jack {baton} play in.wav --loop --host jack"));
        assert_eq!(heard(&tape), expected);
        play.interrupt();
    }
}
