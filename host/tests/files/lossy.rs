//! Writing MP3, Opus, Vorbis and AAC.

use crate::studio::{Studio, largest_difference, sine};

fn write_tone(studio: &Studio, rate: u32, channels: usize, frames: usize) -> Vec<f64> {
    let planes = [440.0, 1234.0, 700.0, 60.0, 300.0, 900.0].map(|hertz| sine(hertz, rate, frames));
    let tone = (0..frames * channels).map(|at| planes[at % channels][at / channels]);
    let tone: Vec<_> = tone.collect();
    studio.write_floats("in.wav", rate, channels as u16, &tone);
    tone
}

#[test]
fn the_length_is_exact_whatever_it_is() {
    let studio = Studio::new();
    for frames in [0, 1, 575, 960, 1152, 2305, 9001] {
        let tone = write_tone(&studio, 48_000, 2, frames);
        for name in ["a.mp3", "a.opus", "a.ogg"] {
            studio.run(&format!("baton render in.wav {name} --force"));
            assert_eq!(studio.by_baton(name).len(), tone.len(), "{name}");
        }
        // ffmpeg does not trim the end of Vorbis that has just one page.
        assert_eq!(studio.by_sox("a.ogg").len(), tone.len());
        for name in ["a.mp3", "a.opus"].into_iter().filter(|_| frames > 0) {
            assert_eq!(studio.by_ffmpeg(name).len(), tone.len(), "{name}");
        }
    }
}

#[test]
fn ffmpeg_decodes_the_same_sound_at_the_same_time() {
    let studio = Studio::new();
    for (name, rate, channels, flags) in [
        ("a.mp3", 44_100, 2, ""),
        ("a.mp3", 48_000, 2, "--bitrate 320k"),
        ("a.mp3", 32_000, 1, "--bitrate 32k"),
        ("a.mp3", 22_050, 2, ""),
        ("a.mp3", 16_000, 1, ""),
        ("a.mp3", 8000, 2, ""),
        ("a.opus", 48_000, 1, ""),
        ("a.opus", 48_000, 6, "--bitrate 768k"),
        ("a.ogg", 44_100, 2, ""),
        ("a.ogg", 48_000, 6, ""),
        ("a.m4a", 44_100, 2, ""),
    ] {
        let tone = write_tone(&studio, rate, channels, 30_000);
        studio.run(&format!("baton render in.wav {name} --force {flags}"));
        let middle = 5000 * channels..25_000 * channels;
        let difference = largest_difference(&studio.by_ffmpeg(name)[middle.clone()], &tone[middle]);
        // libvorbis codes the LFE coarsely. A channel out of place would be off by 1.
        let most = if (name, channels) == ("a.ogg", 6) {
            0.2
        } else {
            0.05
        };
        assert!(difference < most, "{name} at {rate} Hz: {difference}");
    }
}

#[test]
fn a_pipe_gets_the_same_bytes_however_the_render_is_cut() {
    let studio = Studio::new();
    write_tone(&studio, 48_000, 2, 20_000);
    for kind in ["mp3", "opus", "ogg"] {
        let piped = studio.run(&format!(
            "baton render in.wav a.{kind} -e 'gain -1'; baton render in.wav - -e 'gain -1' --type {kind} --block 37 --jobs 1 | cat"
        ));
        assert!(piped == studio.read(&format!("a.{kind}")), "{kind}");
    }
}

#[test]
fn tags_and_a_cover_pass_from_each_format_to_the_next() {
    let studio = Studio::new();
    write_tone(&studio, 48_000, 2, 5000);
    studio.run(
        "ff -f lavfi -i testsrc=s=32x32 -frames:v 1 front.jpg
         baton render in.wav in.flac --format s16 --tag 'title=Ça = \"va\"; 音' --tag artist=-y --tag cover=front.jpg",
    );
    for pair in ["in.flac", "a.mp3", "b.opus", "c.ogg", "d.m4a", "e.mp3"].windows(2) {
        let name = pair[1];
        studio.run(&format!("baton render {} {name}", pair[0]));
        let said = studio.probe(name, "format_tags:stream_tags").to_lowercase();
        for line in ["tag:title=ça = \"va\"; 音\n", "tag:artist=-y\n"] {
            assert!(said.contains(line), "{name}: {said}");
        }
        let cover = studio.run(&format!("ff -i {name} -map 0:v -c copy -f rawvideo -"));
        assert!(cover == studio.read("front.jpg"), "{name}");
    }
}

#[test]
fn what_a_codec_cannot_hold_is_refused_with_what_it_can() {
    let studio = Studio::new();
    write_tone(&studio, 48_000, 2, 100);
    for (arguments, message) in [
        ("in.wav a.mp3 --bitrate 100k", "96, 112"),
        ("in.wav a.opus --bitrate 600k", "12 to 512"),
        ("in.wav a.ogg --bitrate 8k", "Vorbis at 48000 Hz takes"),
        ("white a.mp3 --channels 3", "up to 2 channels"),
        ("in.wav - --type m4a | cat", "cannot go to a pipe"),
    ] {
        studio.says(1, message, &format!("baton render {arguments}"));
    }
    assert_eq!(studio.files(), ["in.wav"]);
}
