//! Timecode, cue points, loops and tags.

use crate::riff::{body, chunk, chunks, mono_s16, wav, word, words};
use crate::studio::{Studio, shared_audio};

const DATA: u32 = u32::from_le_bytes(*b"data");
/// 13:00:00 at 48 kHz. At 96 kHz it needs more than 32 bits.
const TIMECODE: u64 = 13 * 3600 * 48_000;

fn ixml(rate: u64, stamp: u64, sync: u64) -> String {
    format!(
        "<BWFXML><NOTE>48000</NOTE><FILE_SAMPLE_RATE>{rate}</FILE_SAMPLE_RATE>\
         <TIMESTAMP_SAMPLE_RATE>{rate}</TIMESTAMP_SAMPLE_RATE>\
         <TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_HI>{}</TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_HI>\
         <TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_LO>{}</TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_LO>\
         <SYNC_POINT><SYNC_POINT_LOW>{sync}</SYNC_POINT_LOW></SYNC_POINT></BWFXML>",
        stamp >> 32,
        stamp & 0xffff_ffff
    )
}

fn cue(id: u32, frame: u32) -> [u32; 6] {
    [id, frame, DATA, 0, 0, frame]
}

fn region(length: u32) -> Vec<u8> {
    chunk("ltxt", &words(&[2, length, 0, 0, 0]))
}

/// A second of silence with metadata on both sides of it.
fn recording() -> Vec<u8> {
    let mut bext = vec![0; 602];
    bext[338..346].copy_from_slice(&TIMECODE.to_le_bytes());
    bext[346] = 2;
    wav(&[
        &chunk("bext", &bext),
        &mono_s16(),
        &chunk("data", &[0; 96_000]),
        &chunk("iXML", ixml(48_000, TIMECODE, 9000).as_bytes()),
        &chunk(
            "cue ",
            &words(&[&[2][..], &cue(1, 100), &cue(2, 12_000)].concat()),
        ),
        &chunk(
            "LIST",
            &[
                &b"adtl"[..],
                &chunk("labl", b"\x01\0\0\0early\0"),
                &region(6000),
            ]
            .concat(),
        ),
        &chunk(
            "smpl",
            &words(&[0, 0, 20_833, 60, 0, 0, 0, 1, 0, 7, 0, 10_000, 19_999, 0, 0]),
        ),
        &chunk("mine", b"odd"),
    ])
}

fn metadata_of(file: &[u8]) -> Vec<(&str, &[u8])> {
    chunks(file)
        .into_iter()
        .filter(|chunk| !["fmt ", "data", "JUNK"].contains(&chunk.0))
        .collect()
}

#[test]
fn chunks_survive_byte_for_byte_from_a_file_a_pipe_and_a_trip_through_flac() {
    let studio = Studio::new();
    studio.write("in.wav", recording());
    studio.run("baton render in.wav a.wav; cat in.wav | baton render - b.wav; baton render in.wav c.flac; baton render c.flac c.wav");
    for name in ["a.wav", "b.wav", "c.wav"] {
        assert_eq!(
            metadata_of(&studio.read(name)),
            metadata_of(&recording()),
            "{name}"
        );
    }
    assert!(
        studio
            .probe("c.flac", "format_tags")
            .contains(&format!("TIME_REFERENCE={TIMECODE}"))
    );
    studio.says(0, "came too late", "cat in.wav | baton render - d.flac");
}

#[test]
fn positions_follow_an_excerpt_and_a_new_rate() {
    let studio = Studio::new();
    studio.write("in.wav", recording());
    studio.says(
        0,
        "dropped: mine",
        "baton render in.wav out.wav --start 1000samples --rate 96k",
    );
    let out = studio.read("out.wav");
    let stamp = 2 * (TIMECODE + 1000);
    assert_eq!(
        studio.probe("out.wav", "format_tags=time_reference").trim(),
        format!("TAG:time_reference={stamp}")
    );
    assert_eq!(
        str::from_utf8(body(&out, "iXML")).unwrap(),
        ixml(96_000, stamp, 16_000)
    );
    assert_eq!(
        body(&out, "cue "),
        words(&[&[1][..], &cue(2, 22_000)].concat())
    );
    assert_eq!(body(&out, "LIST"), [&b"adtl"[..], &region(12_000)].concat());
    assert_eq!(
        body(&out, "smpl"),
        words(&[0, 0, 10_417, 60, 0, 0, 0, 1, 0, 7, 0, 18_000, 37_999, 0, 0])
    );

    studio.run("baton render in.wav short.wav --duration 15000samples");
    let short = studio.read("short.wav");
    assert!(body(&short, "LIST").ends_with(&region(3000)));
    assert_eq!(
        word(body(&short, "smpl"), 28),
        0,
        "a loop that the excerpt cuts is dropped"
    );
}

#[test]
fn real_recorders_chunks_are_carried() {
    let Some(folder) = shared_audio() else { return };
    let studio = Studio::new();
    for (name, ids) in [
        ("wavinfo/sounddevices_A101_3.WAV", &["bext", "iXML"][..]),
        ("wavinfo/protools_umid.wav", &["bext", "umid", "regn"]),
        ("go-audio/flloop.wav", &["smpl", "cue ", "LIST", "tlst"]),
        ("go-audio/listinfo.wav", &["LIST", "id3 "]),
    ] {
        let path = folder.join("wav").join(name);
        studio.run(&format!(
            "baton render '{}' out.wav --force -e 'gain -6'",
            path.display()
        ));
        let (input, output) = (std::fs::read(path).unwrap(), studio.read("out.wav"));
        for id in ids {
            let whole = chunk(id, body(&output, id));
            assert!(
                input
                    .windows(whole.len() - 1)
                    .any(|bytes| whole.starts_with(bytes)),
                "{name}: {id}"
            );
        }
    }
}

#[test]
fn tags_and_cover_art_cross_between_formats() {
    let studio = Studio::new();
    let tags = "-metadata title='Größe 音' -metadata artist=Someone -metadata album_artist=Several -metadata track=7";
    let art = "-map 0 -map 1 -c:v copy -disposition:v attached_pic";
    studio.run(&format!(
        "baton render sine in.wav --duration 0.1 --format s16; baton info in.wav --spectrogram art.png
         ff -i in.wav -i art.png {tags} {art} a.flac {tags} {art} b.mp3 {tags} {art} c.m4a {tags} -map 0 d.ogg {tags} -map 0 -write_id3v2 1 e.aiff"
    ));
    let art = studio.read("art.png");
    for name in ["a.flac", "b.mp3", "c.m4a", "d.ogg", "e.aiff"] {
        studio.run(&format!(
            "baton render {name} out.wav --force; baton render out.wav out.flac --force"
        ));
        for output in ["out.wav", "out.flac"] {
            let found = studio.probe(output, "format_tags").to_lowercase();
            // ffmpeg reads a WAV file's INFO list in preference to its ID3 chunk.
            let wanted = [
                "title=größe 音",
                "artist=someone",
                "track=7",
                "album_artist=several",
            ];
            for tag in &wanted[..if output == "out.wav" { 3 } else { 4 }] {
                assert!(
                    found.contains(&format!("tag:{tag}\n")),
                    "{name} to {output}: {found}"
                );
            }
        }
        if name < "d" {
            assert!(
                studio.run("ff -i out.flac -an -c copy -f image2pipe -") == art,
                "{name}"
            );
        }
    }
}

#[test]
fn loudness_figures_are_dropped_once_they_are_untrue() {
    let studio = Studio::new();
    studio.write("in.wav", recording());
    studio.run(
        "ff -i in.wav -metadata REPLAYGAIN_TRACK_GAIN='-7 dB' in.flac
         baton render in.flac copy.flac; baton render in.flac out.flac -e 'gain -3'; baton render in.wav out.wav -e 'gain -3'",
    );
    assert_eq!(
        studio.info("copy.flac")["tags"]["REPLAYGAIN_TRACK_GAIN"],
        "-7 dB"
    );
    assert!(
        studio.info("out.flac")["tags"]
            .get("REPLAYGAIN_TRACK_GAIN")
            .is_none()
    );
    assert_eq!(
        body(&studio.read("out.wav"), "bext")[412..414],
        [0xff, 0x7f]
    );
}

#[test]
fn aiff_markers_and_loops_become_cue_points_and_loops() {
    let studio = Studio::new();
    studio.run("sox -n -r 48000 -b 16 in.aiff trim 0 0.1");
    let markers = b"MARK\0\0\0\x14\0\x02\0\x01\0\0\0\x0a\x02in\0\0\x02\0\0\x01\0\0\0";
    let instrument = b"INST\0\0\0\x14\x3c\0\0\x7f\x01\x7f\0\0\0\x01\0\x01\0\x02\0\0\0\0\0\0";
    studio.write(
        "in.aiff",
        [&studio.read("in.aiff")[..], markers, instrument].concat(),
    );
    studio.run("baton render in.aiff out.wav");
    let out = studio.read("out.wav");
    assert_eq!(
        body(&out, "cue "),
        words(&[&[2][..], &cue(1, 10), &cue(2, 256)].concat())
    );
    assert_eq!(body(&out, "smpl")[36..], words(&[0, 0, 10, 255, 0, 0]));
}
