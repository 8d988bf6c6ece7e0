//! Files joined end to end, and streams that change part-way.

use crate::studio::{Studio, doubles, noise};

/// ffmpeg's options for each kind of file. Each says where it ends.
const KINDS: [&str; 11] = [
    "-f wav",
    "-f wav -c:a pcm_u8",
    "-f wav -rf64 always",
    "-f w64",
    "-f aiff -write_id3v2 1",
    "-f flac -sample_fmt s16",
    "-f ogg -c:a flac -sample_fmt s16",
    "-f ogg",
    "-f mp3",
    "-f mp3 -q:a 4 -id3v2_version 0 -write_id3v1 1",
    "-f mp3 -ar 16000 -metadata title=x -write_id3v1 1",
];

fn studio_with_noise() -> Studio {
    let studio = Studio::new();
    studio.write_floats("left.wav", 44_100, 1, &noise(20_001, 0.5));
    // Without hound's mask, which ffmpeg does not take for mono.
    studio.run("sox -V1 left.wav in.wav");
    studio
}

/// By name and through a pipe.
const READERS: [&str; 2] = ["baton render all", "cat all | baton render -"];

#[test]
fn files_of_one_shape_are_read_one_after_the_other() {
    let studio = studio_with_noise();
    let outputs = |(index, kind)| format!(" {kind} a{index} {kind} -af volume=0.5 b{index}");
    studio.run(&format!(
        "ff -i in.wav {}",
        KINDS.iter().enumerate().map(outputs).collect::<String>()
    ));
    // Lossless files of one depth may be of different kinds, and so may lossy ones.
    let pairs = (0..KINDS.len()).map(|index| (index, index)).chain([
        (0, 5),
        (5, 4),
        (6, 2),
        (7, 8),
        (9, 7),
    ]);
    for (first, second) in pairs {
        let (a, b) = (
            studio.by_baton(&format!("a{first}")),
            studio.by_baton(&format!("b{second}")),
        );
        studio.run(&format!("cat a{first} b{second} a{first} > all"));
        for reader in READERS {
            let got = doubles(&studio.run(&format!("{reader} - --type raw --format f64")));
            assert!(
                got == [&a[..], &b, &a].concat(),
                "{} {}",
                KINDS[first],
                KINDS[second]
            );
        }
        let start = a.len() + 100;
        let late = studio.run(&format!(
            "baton render all - --type raw --format f64 --start {start}samples"
        ));
        assert!(
            doubles(&late) == [&b[100..], &a].concat(),
            "{}",
            KINDS[first]
        );
    }
}

#[test]
fn streams_of_unknown_length_are_read_one_after_the_other() {
    let studio = studio_with_noise();
    for kind in [
        "wav",
        "wav -rf64 always",
        "aiff",
        "flac",
        "ogg",
        "adts -write_id3v2 1",
        "mp3",
    ] {
        studio.run(&format!(
            "ff -i in.wav -f {kind} - | cat > one; cat one one > all"
        ));
        let one = studio.by_baton("one");
        for reader in READERS {
            let got = doubles(&studio.run(&format!("{reader} - --type raw --format f64")));
            assert_eq!(got.len(), 2 * one.len(), "{kind}");
            assert!(got.starts_with(&one), "{kind}");
        }
    }
}

#[test]
fn a_new_rate_depth_or_channel_count_is_refused_and_leaves_nothing() {
    let studio = studio_with_noise();
    let depths = [
        ("-f wav", "-c:a pcm_s24le"),
        ("-f aiff", "-c:a pcm_s24be"),
        (KINDS[5], "-sample_fmt s32"),
    ];
    let kinds = KINDS
        .into_iter()
        .chain(["-f adts", "-f mp3 -write_xing 0 -id3v2_version 0"]);
    for (kind, change) in kinds
        .flat_map(|kind| [(kind, "-ar 32000"), (kind, "-ac 2")])
        .chain(depths)
    {
        studio.run(&format!(
            "ff -i in.wav {kind} a {kind} {change} b; cat a b > all"
        ));
        for reader in ["baton render all", "baton render - < <(cat all)"] {
            studio.says(1, "changes part-way", &format!("{reader} out.wav"));
        }
    }
    assert!(!studio.path("out.wav").exists());
}

#[test]
fn a_file_that_was_cut_short_does_not_swallow_the_next() {
    let studio = studio_with_noise();
    for kind in ["wav", "aiff", "flac", "ogg", "mp3"] {
        studio.run(&format!(
            "ff -i in.wav -f {kind} -page_duration 50000 one; head -c -1001 one | cat - one > all"
        ));
        let one = studio.by_baton("one");
        for reader in READERS {
            studio.says(
                0,
                "warning",
                &format!("{reader} out --type raw --format f64 --force"),
            );
            let got = doubles(&studio.read("out"));
            assert!(
                got.starts_with(&one[..8000]) && got.ends_with(&one),
                "{kind}"
            );
        }
    }
}

#[test]
fn flac_frames_of_another_shape_are_refused() {
    let studio = studio_with_noise();
    for change in ["-ar 32000", "-ac 2", "-sample_fmt s32"] {
        studio.run(&format!(
            "ff -i in.wav -sample_fmt s16 a.flac -sample_fmt s16 {change} b.flac"
        ));
        let second = studio.read("b.flac");
        let frames = 42
            + second[42..]
                .windows(2)
                .position(|sync| sync == [0xff, 0xf8])
                .unwrap();
        studio.write("all", [&studio.read("a.flac"), &second[frames..]].concat());
        studio.says(1, "changes part-way", "baton render all out.wav");
    }
}

#[test]
fn mp4_that_is_joined_or_that_changes_is_refused() {
    let studio = studio_with_noise();
    studio.run("ff -i in.wav a.m4a -movflags faststart b.m4a c.mp3");
    for names in ["a.m4a a.m4a", "b.m4a b.m4a", "a.m4a c.mp3", "c.mp3 a.m4a"] {
        studio.says(
            1,
            "joined",
            &format!("cat {names} > all; baton render all out.wav"),
        );
    }
    studio.run("sox -V1 in.wav long.wav repeat 3");
    for (extension, codec, change) in [
        ("aac", "aac", "-ac 2"),
        ("aac", "aac", "-ar 48000"),
        ("aac", "aac", "-ar 22050"),
        ("m4a", "alac", "-ac 2"),
    ] {
        studio.write("list", format!("file a.{extension}\nfile b.{extension}\n"));
        studio.run(&format!(
            "ff -i long.wav -c:a {codec} a.{extension} -c:a {codec} {change} b.{extension}
             ff -v quiet -f concat -i list -c copy all.m4a"
        ));
        studio.says(1, "changes part-way", "baton render all.m4a out.wav");
    }
}
