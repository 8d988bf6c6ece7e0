//! Video in, video out: the picture is copied, and the sound stays with it.

use serde_json::Value;

use crate::studio::{Studio, doubles};

/// A pulse in silence, and a picture in two codecs.
fn studio() -> Studio {
    let studio = Studio::new();
    let pulse = (0..48_000).map(|at| 0.8 * (-(f64::from(at - 24_000) / 12.0).powi(2)).exp());
    let pulse = Vec::from_iter(pulse.flat_map(|sample| [sample; 2]));
    studio.write_floats("in.wav", 48_000, 2, &pulse);
    studio.run("ff -f lavfi -i testsrc=s=32x32:d=1.5:r=10 -c:v mpeg4 -bf 2 picture.mp4 -c:v libvpx picture.webm");
    studio
}

/// Seconds from the first picture to the pulse, by ffmpeg's timestamps.
fn pulse_time(studio: &Studio, name: &str) -> f64 {
    let samples = doubles(&studio.run(&format!("ff -i {name} -ac 1 -f f64le -")));
    let peak = (0..samples.len()).max_by(|&a, &b| samples[a].total_cmp(&samples[b]));
    let entries = "frame=best_effort_timestamp_time,nb_samples";
    let listing = studio.run(&format!(
        "ffprobe -v error -of json -show_entries {entries} {name}"
    ));
    let listing: Value = serde_json::from_slice(&listing).unwrap();
    let frames = listing["frames"].as_array().unwrap().iter();
    let (sound, pictures): (Vec<_>, Vec<_>) = frames.partition(|it| it["nb_samples"].is_u64());
    let time = |frame: &Value| -> f64 {
        frame["best_effort_timestamp_time"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap()
    };
    let mut left = peak.unwrap() as u64;
    for frame in sound {
        match left.checked_sub(frame["nb_samples"].as_u64().unwrap()) {
            Some(rest) => left = rest,
            None => return time(frame) + left as f64 / 48_000.0 - time(pictures[0]),
        }
    }
    panic!("{name} has no pulse");
}

fn assert_in_step(studio: &Studio, picture: &str, name: &str) {
    // Matroska counts in milliseconds, and so does an edit list. Some versions of ffmpeg also
    // write Opus early by its delay.
    let tolerance = if name == "webm" { 0.008 } else { 0.002 };
    for (picture_start, sound_start) in [(0.0, 0.0), (0.0, 0.3), (0.3, 0.0)] {
        studio.run(&format!(
            "ff -itsoffset {picture_start} -i {picture} -itsoffset {sound_start} -i in.wav -c:v copy in.{name}
             baton render in.{name} out.{name} --force -e limiter"
        ));
        let [before, after] = ["in", "out"].map(|side| {
            let packets = format!("ff -i {side}.{name} -map 0:v -c copy -f md5 -");
            (
                pulse_time(studio, &format!("{side}.{name}")),
                studio.text(&packets),
            )
        });
        assert_eq!(before.1, after.1);
        assert!(
            (before.0 - after.0).abs() < tolerance,
            "{sound_start}: {before:?} {after:?}"
        );
    }
}

#[test]
fn mp4_stays_in_step() {
    assert_in_step(&studio(), "picture.mp4", "mp4");
}

#[test]
fn quicktime_stays_in_step() {
    assert_in_step(&studio(), "picture.mp4", "mov");
}

#[test]
fn matroska_stays_in_step() {
    assert_in_step(&studio(), "picture.mp4", "mkv");
}

#[test]
fn webm_stays_in_step() {
    assert_in_step(&studio(), "picture.webm", "webm");
}

#[test]
fn only_the_chosen_track_is_replaced() {
    let studio = studio();
    studio.write("in.srt", "1\n00:00:00,100 --> 00:00:00,900\nHello\n");
    studio.run(
        "ff -i picture.mp4 -i in.wav -i in.srt -map 0 -map 1 -map 1 -map 2 -c:v copy -c:a aac -metadata:s:a:1 language=fra -metadata title=One in.mkv
         baton render in.mkv out.mp4 --track 2 -e 'gain -20' --tag artist=Two",
    );
    let said = studio.probe(
        "out.mp4",
        "stream=codec_name:stream_tags=language:format_tags=title,artist",
    );
    for line in [
        "mpeg4\n",
        "aac\nTAG:language=fra\n",
        "mov_text\n",
        "title=One\n",
        "artist=Two\n",
    ] {
        assert!(said.contains(line), "{said}");
    }
    let first = |name| studio.text(&format!("ff -i {name} -map 0:a:0 -c copy -f md5 -"));
    assert_eq!(first("in.mkv"), first("out.mp4"));
    let second: Value =
        serde_json::from_slice(&studio.run("baton info --json out.mp4 --track 2")).unwrap();
    assert!((second["peak_dbfs"].as_f64().unwrap() + 21.9).abs() < 0.5);
}

#[test]
fn a_picture_that_cannot_be_copied_leaves_no_output() {
    let studio = studio();
    studio.run("ff -i picture.mp4 -i in.wav -c:v copy in.mp4");
    studio.says(1, "from a pipe", "cat in.mp4 | baton render - out.mp4");
    studio.says(1, "VP8 or VP9", "baton render in.mp4 out.webm");
    studio.says(1, "no audio track", "baton render picture.mp4 out.mp4");
    assert_eq!(
        studio.files(),
        ["in.mp4", "in.wav", "picture.mp4", "picture.webm"]
    );
}
