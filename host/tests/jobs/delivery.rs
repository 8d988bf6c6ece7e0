//! Lossy outputs, tags, dither and videos, as the command asks for them.

use crate::measure::{assert_near, loudness, talk};
use crate::studio::{Studio, noise};

fn studio() -> Studio {
    let studio = Studio::new();
    studio.write_floats("in.wav", 44_100, 1, &talk(44_100, 3.0, 0.2));
    // hound marks mono as a left channel, which ffmpeg's encoders refuse.
    studio.run("sox -V1 in.wav plain.wav; mv plain.wav in.wav");
    studio
}

#[test]
fn a_loudness_and_its_ceiling_hold_once_decoded() {
    let studio = studio();
    // A low bitrate drops the top of white noise, and much of its loudness with it.
    studio.write_floats("hiss.wav", 44_100, 1, &noise(100_000, 0.1));
    for (input, output, flags, lufs) in [
        ("in.wav", "a.mp3", "", -16.0),
        ("in.wav", "a.opus", "", -16.0),
        ("in.wav", "a.ogg", "", -16.0),
        ("hiss.wav", "b.mp3", "--bitrate 32k", -20.0),
        ("hiss.wav", "b.opus", "--bitrate 24k", -20.0),
    ] {
        studio.run(&format!(
            "baton render {input} {output} --normalize {lufs}LUFS {flags}"
        ));
        let got = loudness(&studio, output);
        assert!(
            (got.lufs - lufs).abs() < 0.3 && got.true_peak_db < -0.9,
            "{output}: {got:?}"
        );
    }
    assert_eq!(studio.files().len(), 7);
}

#[test]
fn tags_a_cover_and_a_bitrate_reach_a_batch() {
    let studio = studio();
    studio.run(
        "ff -f lavfi -i color=s=16x16 -frames:v 1 front.png; baton render in.wav high.flac --rate 96k --format s24
         baton render in.wav high.flac --out-dir out -q --type mp3 --bitrate 96k --tag 'title=Ça = va' --tag cover=front.png",
    );
    for (name, rate) in [("out/in.mp3", 44_100), ("out/high.mp3", 48_000)] {
        let said = studio.probe(
            name,
            "stream=codec_name,sample_rate,bit_rate:format_tags=title",
        );
        for line in [
            &format!("sample_rate={rate}"),
            "bit_rate=96000",
            "codec_name=png",
            "title=Ça = va",
        ] {
            assert!(said.contains(line), "{said}");
        }
    }
    studio.says(
        1,
        "the input itself",
        "baton render in.wav front.png --type wav --force --tag cover=front.png",
    );
}

#[test]
fn the_dither_follows_its_kind_and_its_seed() {
    let studio = studio();
    let render = |flags: &str| studio.run(&format!("baton render in.wav - --format s16 {flags}"));
    assert!(render("") == render("--dither tpdf --seed 0"));
    assert!(render("--dither none") == render("--no-dither"));
    assert!(render("--dither shaped --seed 7") == render("--dither shaped --seed 7"));
    let mut all = ["", "--seed 7", "--dither none", "--dither shaped"].map(render);
    all.sort();
    assert!(all.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn a_flag_that_means_nothing_to_the_output_is_an_error() {
    let studio = studio();
    for (status, arguments, message) in [
        (2, "a.mp3 --format s16", "no sample format"),
        (
            2,
            "--out-dir out --type opus --format s16",
            "no sample format",
        ),
        (2, "a.wav --bitrate 128k", "no bitrate"),
        (2, "--out-dir out --bitrate 128k", "no bitrate"),
        (2, "a.ogg --dither shaped", "no dither"),
        (2, "a.ogg --dither tpdf", "no dither"),
        (1, "a.wav --dither shaped", "add --format s16"),
        (2, "a.raw --tag title=x", "no place for tags"),
        (2, "a.wav --tag title", "KEY=VALUE"),
        (2, "a.mp3 --tag cover=absent.png", "absent.png"),
        (1, "a.opus --rate 44.1k", "48"),
        (1, "a.wav --track 2", "track"),
    ] {
        studio.says(status, message, &format!("baton render in.wav {arguments}"));
    }
    assert_eq!(studio.files(), ["in.wav"]);
}

#[test]
fn a_video_keeps_its_picture_and_its_length() {
    let studio = studio();
    studio.run(
        "mkdir in; ff -f lavfi -i testsrc=s=64x48:d=3:r=10 -i in.wav -c:v mpeg4 in/clip.mp4
         baton render in --out-dir out -q --type mp4 -e 'reverb decay=3s' --normalize -16LUFS --fade-out 0.5
         baton render in --out-dir sound -q --tempo 2",
    );
    let picture = |name| studio.text(&format!("ff -i {name} -map 0:v -c copy -f md5 -"));
    assert_eq!(picture("out/clip.mp4"), picture("in/clip.mp4"));
    let frames = |name| studio.info(name)["frames"].as_f64().unwrap();
    assert_near(frames("out/clip.mp4"), frames("in/clip.mp4"), 1024.0);
    assert_near(loudness(&studio, "out/clip.mp4").lufs, -16.0, 0.3);
    for flags in [
        "--tempo 2",
        "--start 1",
        "--end 1",
        "--reverse",
        "--pad 1,0",
        "--max-pause 1",
        "--tail 1",
    ] {
        studio.says(
            1,
            "out of step with the picture: edit",
            &format!("baton render in/clip.mp4 x.mp4 {flags}"),
        );
    }
    studio.says(1, "out of step", "baton join in/clip.mp4 in.wav x.mkv");
    assert_eq!(
        studio.files(),
        ["in.wav", "in/clip.mp4", "out/clip.mp4", "sound/clip.wav"]
    );
}
