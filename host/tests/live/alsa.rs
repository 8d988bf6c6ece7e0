//! ALSA's file plug-in, which is exact but does not keep time, and a machine with no sound at all.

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
        "alsa: output `default`",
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
