//! Standard streams, FIFOs and devices.

use crate::riff::{body, word};
use crate::studio::{Studio, doubles, noise};

fn studio_with_input() -> (Studio, Vec<f64>) {
    let studio = Studio::new();
    studio.write_floats("float.wav", 48_000, 1, &noise(100_001, 0.5));
    studio.run("sox -V1 float.wav -b 24 -e signed in.wav");
    let samples = studio.samples("in.wav");
    (studio, samples)
}

#[test]
fn audio_of_unknown_length_is_read_from_ffmpeg_and_sox() {
    let (studio, want) = studio_with_input();
    let raw = "sox in.wav -t s24 - | sox -V1 -t s24 -r 48000 -c 1 -";
    for source in [
        "ff -i in.wav -c:a pcm_s24le -f wav -",
        "ff -i in.wav -c:a pcm_s24le -rf64 always -f wav -",
        "ff -i in.wav -c:a pcm_s32le -f w64 -",
        "ff -i in.wav -c:a pcm_s24be -f aiff -",
        "ff -i in.wav -f flac -",
        &format!("{raw} -t wav -"),
        &format!("{raw} -t aiff -"),
    ] {
        studio.run(&format!(
            "{source} | tee saved | baton render - out.wav --force"
        ));
        assert!(studio.samples("out.wav")[..want.len()] == want, "{source}");
        assert!(
            studio.by_baton("saved") == studio.samples("out.wav"),
            "{source}"
        );
        // ffmpeg pads Wave64 to eight bytes, which no reader can tell from a sample.
        assert!(studio.samples("out.wav").len() - want.len() <= source.contains("w64").into());
    }
}

#[test]
fn ffmpeg_and_sox_read_our_pipe() {
    let (studio, want) = studio_with_input();
    for script in [
        "baton render in.wav - | ff -i - -f f64le -",
        "baton render in.wav - | sox -V1 -t wav - -t f64 -",
        "baton render in.wav - --type flac | ff -i - -f f64le -",
        "baton render in.wav - | baton render - - --type raw --format f64",
        "sox in.wav -t s24 - | baton render - - --raw s24,48k,1 --type raw | sox -t s24 -r 48000 -c 1 - -t f64 -",
    ] {
        assert!(doubles(&studio.run(script)) == want, "{script}");
    }
}

#[test]
fn sizes_are_unknown_in_a_pipe_and_true_in_a_file() {
    let (studio, _) = studio_with_input();
    let piped = studio.run("baton render in.wav -");
    assert_eq!(
        (word(&piped, 4), word(&piped, 40), piped.len()),
        (u32::MAX, u32::MAX, 44 + 300_003)
    );
    studio.run("baton render in.wav - > redirected.wav; baton render in.wav - >> appended.wav");
    assert_eq!(body(&studio.read("redirected.wav"), "data").len(), 300_003);
    assert!(studio.read("appended.wav") == piped);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let studio = Studio::new();
    for rack in ["''", "'gain -3'"] {
        let head = studio.run(&format!(
            "baton render white - --duration 1000h -e {rack} | head -c 100"
        ));
        assert_eq!(head.len(), 100);
    }
}

#[test]
fn a_fifo_or_a_device_is_written_in_place() {
    let (studio, want) = studio_with_input();
    studio.run("mkfifo pipe.wav; baton render pipe.wav out.wav & baton render in.wav pipe.wav; wait $!; test -p pipe.wav");
    assert!(studio.samples("out.wav") == want);
    studio.run("baton render in.wav /dev/null; test -c /dev/null");
}
