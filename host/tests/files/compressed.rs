//! Reading FLAC, ALAC, MP3, Vorbis and AAC.

use crate::studio::{Studio, doubles, largest_difference, noise, sine};

const FRAMES: usize = 50_021;

fn studio_with_tone() -> (Studio, Vec<f64>) {
    let studio = Studio::new();
    let channels = sine(440.0, 44_100, FRAMES)
        .into_iter()
        .zip(sine(1234.0, 44_100, FRAMES));
    let tone: Vec<f64> = channels.flat_map(<[f64; 2]>::from).collect();
    studio.write_floats("in.wav", 44_100, 2, &tone);
    (studio, tone)
}

#[test]
fn lossless_formats_are_exact_and_keep_their_depth_whatever_their_name() {
    let (studio, _) = studio_with_tone();
    for (options, format) in [
        ("-f flac -sample_fmt s16", "s16"),
        ("-f flac -sample_fmt s32", "s24"),
        ("-f ogg -c:a flac -sample_fmt s16", "s16"),
        ("-f ipod -c:a alac -sample_fmt s16p", "s16"),
        ("-f ipod -c:a alac -sample_fmt s32p -ac 6", "s24"),
    ] {
        studio.run(&format!(
            "ff -i in.wav {options} lie.mp3; cat lie.mp3 | baton render - out.wav --force"
        ));
        assert!(
            studio.samples("out.wav") == studio.by_ffmpeg("lie.mp3"),
            "{options}"
        );
        assert_eq!(studio.info("out.wav")["format"], format, "{options}");
    }
}

#[test]
fn lossy_formats_are_gapless_and_become_24_bit() {
    let (studio, tone) = studio_with_tone();
    studio.run("ff -i in.wav -b:a 256k a.mp3 -q:a 2 b.mp3 -q:a 8 c.ogg -b:a 256k d.m4a");
    for name in ["a.mp3", "b.mp3", "c.ogg", "d.m4a"] {
        studio.run(&format!(
            "baton render {name} out.wav --force; cat {name} | baton render - piped.wav --force"
        ));
        let got = studio.samples("out.wav");
        assert!(got == studio.samples("piped.wav"), "{name}");
        assert_eq!(got.len(), tone.len(), "{name}");
        // A shift of one frame would make a difference of 0.09.
        let middle = 8000..tone.len() - 8000;
        assert!(
            largest_difference(&got[middle.clone()], &tone[middle]) < 0.04,
            "{name}"
        );
        assert_eq!(studio.info("out.wav")["format"], "s24");
    }
}

#[test]
fn an_itunes_tag_makes_aac_gapless_without_an_edit_list() {
    let (studio, tone) = studio_with_tone();
    studio.run("ff -i in.wav -b:a 256k -use_editlist 0 in.m4a");
    let atom = |name: &str, body: &[u8]| {
        [
            &(body.len() as u32 + 8).to_be_bytes(),
            name.as_bytes(),
            body,
        ]
        .concat()
    };
    let text = format!("\0\0\0\x01\0\0\0\0 00000000 00000400 0000009B {FRAMES:016X}");
    let fields = [
        atom("mean", b"\0\0\0\0com.apple.iTunes"),
        atom("name", b"\0\0\0\0iTunSMPB"),
        atom("data", text.as_bytes()),
    ];
    let (tag, mut file) = (atom("----", &fields.concat()), studio.read("in.m4a"));
    // The list of tags is the last thing in each of these boxes, and in the file.
    for name in [b"moov", b"udta", b"meta", b"ilst"] {
        let at = file.windows(4).rposition(|bytes| bytes == name).unwrap() - 4;
        let size = (file.len() - at + tag.len()) as u32;
        file[at..at + 4].copy_from_slice(&size.to_be_bytes());
    }
    studio.write("in.m4a", [file, tag].concat());
    let got = studio.by_baton("in.m4a");
    assert_eq!(got.len(), tone.len());
    assert!(largest_difference(&got[8000..90_000], &tone[8000..90_000]) < 0.04);
}

#[test]
fn streams_that_state_no_length_are_read_to_their_end() {
    let studio = Studio::new();
    // The loud start makes an estimate from the first frames far too short.
    studio.write_floats(
        "in.wav",
        44_100,
        1,
        &[noise(20_000, 0.5), vec![0.0; 80_000]].concat(),
    );
    studio.run("sox -V1 in.wav -b 16 plain.wav; ff -i plain.wav -q:a 2 -write_xing 0 a.mp3 -aac_pns 0 b.aac; ff -i in.wav -f flac - | cat > c.flac");
    for name in ["a.mp3", "b.aac", "c.flac"] {
        assert!(
            largest_difference(&studio.by_baton(name), &studio.by_ffmpeg(name)) < 1e-4,
            "{name}"
        );
    }
}

#[test]
fn files_joined_end_to_end_are_read_whole() {
    let (studio, tone) = studio_with_tone();
    studio.run(
        "ff -i in.wav a.ogg b.ogg c.mp3; cat a.ogg b.ogg > two.ogg; cat c.mp3 c.mp3 > two.mp3",
    );
    assert_eq!(studio.by_baton("two.ogg").len(), 2 * tone.len());
    let joined = studio.by_baton("two.mp3").len();
    assert!((2 * tone.len()..2 * tone.len() + 10_000).contains(&joined));
    for extension in ["ogg", "mp3"] {
        studio.run(&format!("ff -i in.wav a.{extension} -ac 1 b.{extension}; cat a.{extension} b.{extension} > mixed"));
        studio.says(1, "changes part-way", "baton render mixed out.wav");
    }
}

#[test]
fn surround_vorbis_comes_out_in_wav_order() {
    let studio = Studio::new();
    studio.run("sox -n -r 48000 -c 6 -b 16 in.wav synth 0.2 sine 300 sine 400 sine 500 sine 60 sine 700 sine 800 gain -6; ff -i in.wav in.ogg");
    let (got, want) = (studio.by_baton("in.ogg"), studio.by_ffmpeg("in.ogg"));
    assert_eq!(got.len(), 6 * 9600);
    assert!(largest_difference(&got[..6 * 9000], &want[..6 * 9000]) < 1e-5);
    assert_eq!(studio.info("in.ogg")["channel_mask"], 0x3f);
}

#[test]
fn surround_vorbis_keeps_its_place_whichever_block_ends_a_page() {
    let studio = Studio::new();
    let clicks = noise(3 * 48_000, 0.5).into_iter().enumerate();
    let clicks =
        Vec::from_iter(clicks.map(|(index, x)| if index % 15_000 < 300 { x } else { x / 300.0 }));
    studio.write_floats("in.wav", 48_000, 3, &clicks);
    for milliseconds in (40..200).step_by(10) {
        studio.run(&format!(
            "ff -i in.wav -page_duration {milliseconds}000 in.ogg"
        ));
        let (got, want) = (studio.by_baton("in.ogg"), studio.by_ffmpeg("in.ogg"));
        assert_eq!(got.len(), clicks.len(), "pages of {milliseconds} ms");
        assert!(largest_difference(&got[..3 * 46_000], &want[..3 * 46_000]) < 1e-5);
    }
}

#[test]
fn a_cut_file_gives_what_is_there_with_a_warning() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 44_100, 2, &noise(200_000, 0.5));
    studio.run("ff -i in.wav a.flac b.mp3 c.ogg -movflags faststart d.m4a");
    for name in ["a.flac", "b.mp3", "c.ogg", "d.m4a"] {
        let file = studio.read(name);
        studio.write("cut", &file[..file.len() * 2 / 3]);
        studio.says(
            0,
            "cut short",
            "baton render cut out.raw --format f64 --force",
        );
        let got = doubles(&studio.read("out.raw"));
        assert!(
            got.len() > 70_000 && studio.by_baton(name).starts_with(&got),
            "{name}"
        );
    }
}

#[test]
fn a_damaged_flac_frame_becomes_silence_and_the_rest_stays_in_time() {
    let (studio, _) = studio_with_tone();
    studio.run("ff -i in.wav -frame_size 1024 in.flac");
    let (whole, mut file) = (studio.by_baton("in.flac"), studio.read("in.flac"));
    let middle = file.len() / 2;
    file[middle] ^= 0xff;
    studio.write("in.flac", file);
    studio.says(0, "1024 damaged frames", "baton render in.flac out.wav");
    let got = studio.samples("out.wav");
    let changed: Vec<_> = got
        .iter()
        .zip(&whole)
        .filter(|(got, want)| got != want)
        .collect();
    assert_eq!(got.len(), whole.len());
    assert!(changed.len() <= 2048 && changed.iter().all(|(got, _)| **got == 0.0));
}
