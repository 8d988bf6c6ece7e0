//! Headers and metadata that are sloppy, damaged or unusual, around sound audio.

use crate::riff::words;
use crate::studio::{Studio, largest_difference, noise};

fn studio_with_noise() -> Studio {
    let studio = Studio::new();
    studio.write_floats("in.wav", 44_100, 2, &noise(40_000, 0.2));
    studio
}

fn position(file: &[u8], name: &str) -> usize {
    file.windows(name.len())
        .position(|bytes| bytes == name.as_bytes())
        .unwrap()
}

/// A FLAC file with one more metadata block.
fn with_block(file: &[u8], kind: u8, body: &[u8]) -> Vec<u8> {
    [
        &file[..42],
        &[kind],
        &(body.len() as u32).to_be_bytes()[1..],
        body,
        &file[42..],
    ]
    .concat()
}

#[test]
fn flac_is_read_by_its_frames_whatever_its_metadata_says() {
    let studio = studio_with_noise();
    studio.run("ff -i in.wav -sample_fmt s16 in.flac");
    let (file, want) = (studio.read("in.flac"), studio.by_baton("in.flac"));
    let with = |at: usize, bytes: &[u8]| [&file[..at], bytes, &file[at + bytes.len()..]].concat();
    let frames = 42
        + file[42..]
            .windows(2)
            .position(|sync| sync == [0xff, 0xf8])
            .unwrap();
    for (flaw, file) in [
        ("a cue sheet", with_block(&file, 5, &[0xee; 500])),
        ("a seek table", with_block(&file, 3, &[0xee; 19])),
        ("an application block", with_block(&file, 2, &[1])),
        ("an unknown block", with_block(&file, 99, &[0xee; 50])),
        (
            "block and frame sizes",
            with(8, &[0, 16, 0, 16, 0, 0, 9, 0, 0, 9]),
        ),
        (
            "rate, channels and depth",
            with(18, &[0x0b, 0xb8, 0x01, 0x70]),
        ),
        ("too short a length", with(24, &[0, 99])),
        ("no last block", [&file[..42], &file[frames..]].concat()),
        ("no metadata", file[frames..].to_vec()),
        (
            "a padded tag before it",
            [b"ID3\x03\0\0\0\0\0\x02", &[0; 99][..], &file].concat(),
        ),
        ("a tag after it", [&file[..], b"TAG", &[0; 125]].concat()),
    ] {
        studio.write("odd", file);
        assert!(studio.by_baton("odd") == want, "{flaw}");
        assert_eq!(studio.info("odd")["rate"], 44_100, "{flaw}");
    }
    for (kind, warning) in [(6, "damaged picture"), (4, "damaged tags")] {
        studio.write(
            "odd",
            with_block(&file, kind, &words(&[0, 2, u32::MAX, 0, 0])),
        );
        studio.says(0, warning, "baton render odd out.wav --force");
        assert!(studio.samples("out.wav") == want);
    }
}

#[test]
fn every_tag_is_kept_up_to_a_limit_that_warns() {
    let studio = studio_with_noise();
    studio.run("ff -i in.wav -bitexact in.flac");
    let write = |count: u32| {
        let comment = |n| [words(&[11]), format!("KEY{n:06}=v").into_bytes()].concat();
        let block = [words(&[0, count]), (0..count).flat_map(comment).collect()].concat();
        studio.write("many.flac", with_block(&studio.read("in.flac"), 4, &block));
    };
    write(5000);
    studio.run("baton render many.flac a.wav; baton render a.wav b.flac");
    assert_eq!(
        studio.probe("b.flac", "format_tags").matches("KEY").count(),
        5000
    );
    write(100_001);
    studio.says(0, "more than 100,000", "baton render many.flac c.flac");
}

#[test]
fn mp3_goes_on_unbroken_past_a_count_that_is_too_low() {
    let studio = studio_with_noise();
    studio.run("ff -i in.wav -q:a 2 in.mp3");
    let (mut file, want) = (studio.read("in.mp3"), studio.by_baton("in.mp3"));
    let count = position(&file, "Xing") + 11;
    file[count] = 6;
    studio.write("odd.mp3", file);
    assert!(studio.by_baton("odd.mp3").starts_with(&want));
}

#[test]
fn aac_in_mp4_is_read_at_rates_that_its_header_cannot_hold() {
    let studio = Studio::new();
    for rate in [88_200, 96_000] {
        studio.run(&format!(
            "ff -f lavfi -i sine=r={rate}:d=0.5 -aac_pns 0 in.m4a"
        ));
        let (got, want) = (studio.by_baton("in.m4a"), studio.by_ffmpeg("in.m4a"));
        assert!(largest_difference(&got, &want[..rate / 2]) < 1e-5);
        assert_eq!(studio.info("in.m4a")["rate"], rate);
    }
}

#[test]
fn the_default_track_of_an_mp4_is_the_one_that_plays() {
    let studio = studio_with_noise();
    studio.run("ff -i in.wav alone.m4a");
    let tracks = "-f lavfi -i color=s=16x16:d=0.4 -f lavfi -i sine=d=0.4 -i in.wav -map 0 -map 1 -map 2 -c:v mpeg4
                  -disposition:a:0 0 -disposition:a:1 default".replace('\n', " ");
    for options in ["", "-c:a:0 ac3", "-movflags frag_keyframe+delay_moov"] {
        studio.run(&format!("ff {tracks} {options} in.mp4"));
        let (got, want) = (studio.by_baton("in.mp4"), studio.by_baton("alone.m4a"));
        assert!(got[..39_000] == want[..39_000], "{options}");
    }
    studio.run(&format!("ff {tracks} -c:a:1 ac3 in.mp4"));
    assert_eq!(studio.info("in.mp4")["codec"], "AC-3");
}

#[test]
fn mp4_is_read_in_spite_of_its_tags_and_its_stated_length_and_channels() {
    let studio = studio_with_noise();
    studio.run("ff -i in.wav -metadata title=x in.m4a");
    let (file, want) = (studio.read("in.m4a"), studio.by_baton("in.m4a"));
    let write = |name, offset: usize, bytes: &[u8]| {
        let at =
            position(&file, "moov") + position(&file[position(&file, "moov")..], name) + offset;
        studio.write(
            "odd.m4a",
            [&file[..at], bytes, &file[at + bytes.len()..]].concat(),
        );
    };
    write("mdhd", 20, &[0, 0, 9, 0]);
    assert!(studio.by_baton("odd.m4a") == want);
    // The second byte of the AAC configuration, with one channel.
    write("esds", 40, &[0x08]);
    assert!(studio.by_baton("odd.m4a") == want);
    write("ilst", 7, &[3]);
    studio.says(
        0,
        "tags are damaged",
        "baton render odd.m4a out.wav --format f32",
    );
    assert!(studio.samples("out.wav") == want);
}

#[test]
fn lossless_audio_of_every_texture_is_exact() {
    let studio = Studio::new();
    let tone = (0..9000).map(|at| 0.9 * f64::sin(f64::from(at / 2) * 0.05));
    let samples = [
        noise(9000, 0.99),
        vec![0.0; 9000],
        noise(9000, 3e-5),
        tone.collect(),
        noise(9002, 0.01),
    ];
    studio.write_floats("in.wav", 44_100, 2, &samples.concat());
    for options in [
        "-f ipod -c:a alac -sample_fmt s16p",
        "-f ipod -c:a alac -sample_fmt s32p",
        "-f ipod -c:a alac -sample_fmt s16p -compression_level 0",
        "-f ipod -c:a alac -sample_fmt s32p -ac 1 -min_prediction_order 20 -max_prediction_order 30",
        "-f flac -sample_fmt s16 -compression_level 0",
        "-f flac -sample_fmt s32 -compression_level 12",
        "-f mp4 -c:a flac -strict -2",
    ] {
        studio.run(&format!("ff -i in.wav {options} coded"));
        let (got, want) = (studio.by_baton("coded"), studio.by_ffmpeg("coded"));
        assert!(got == want, "{options}");
    }
}
