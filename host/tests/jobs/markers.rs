//! Cue points, regions, loops and timecode stay on their audio.

use crate::riff::{body, chunk, mono_s16, wav, word, words};
use crate::studio::{Studio, noise};

/// Two seconds at 48 kHz, silent from 0.5 to 1.5 s. Cue 1 is on the only full-scale sample, and
/// cue 2 starts a region that is also the loop.
fn marked() -> Vec<u8> {
    let mut samples = Vec::from_iter(noise(96_000, 3000.0).into_iter().map(|x| x as i16));
    samples[24_000..72_000].fill(0);
    samples[80_000] = i16::MAX;
    let data = Vec::from_iter(samples.iter().flat_map(|x| x.to_le_bytes()));
    let cue = |id, frame| words(&[id, frame, u32::from_le_bytes(*b"data"), 0, 0, frame]);
    let labels = [
        &b"adtl"[..],
        &chunk("labl", b"\x01\0\0\0hit\0"),
        &chunk("ltxt", &words(&[2, 8000, 0, 0, 0])),
    ];
    let mut bext = vec![0; 602];
    bext[338..342].copy_from_slice(&480_000u32.to_le_bytes());
    wav(&[
        &mono_s16(),
        &chunk("bext", &bext),
        &chunk(
            "cue ",
            &[words(&[2]), cue(1, 80_000), cue(2, 4000)].concat(),
        ),
        &chunk("LIST", &labels.concat()),
        &chunk(
            "smpl",
            &words(&[0, 0, 20_833, 60, 0, 0, 0, 1, 0, 2, 0, 4000, 11_999, 0, 0]),
        ),
        &chunk("data", &data),
    ])
}

/// The cue's frame, the region, the loop and the timecode.
fn positions(file: &[u8]) -> [u32; 6] {
    let (cues, labels, sampler) = (body(file, "cue "), body(file, "LIST"), body(file, "smpl"));
    let (start, length) = (word(cues, 48), word(labels, 32));
    [
        word(cues, 24),
        start,
        start + length,
        word(sampler, 44),
        word(sampler, 48) + 1,
        word(body(file, "bext"), 338),
    ]
}

#[test]
fn positions_follow_every_edit() {
    let studio = Studio::new();
    studio.write("in.wav", marked());
    for (flags, [hit, start, end, time]) in [
        ("--pad 1,1", [128_000, 52_000, 60_000, 432_000]),
        ("--reverse", [15_999, 84_000, 92_000, 480_000]),
        ("--speed 2", [40_000, 2000, 6000, 480_000]),
        ("--tempo 2 --rate 24k", [20_000, 1000, 3000, 240_000]),
        ("--max-pause 0.25", [44_000, 4000, 12_000, 480_000]),
        (
            "--start 10ms --end 1.9 --reverse --pad 0.1,0 --max-pause 0.5",
            [15_999, 60_000, 68_000, 475_680],
        ),
    ] {
        // By way of a pipe and FLAC, neither of which can take a position late.
        studio.run(&format!(
            "baton render in.wav - --type flac {flags} | baton render - out.wav --force"
        ));
        assert_eq!(
            positions(&studio.read("out.wav")),
            [hit, start, end, start, end, time],
            "{flags}"
        );
        if !flags.contains(" 2") {
            assert!(studio.samples("out.wav")[hit as usize] > 0.99, "{flags}");
        }
    }
}

#[test]
fn a_join_keeps_the_markers_of_every_input() {
    let studio = Studio::new();
    studio.write("in.wav", marked());
    studio.run(
        "sox -n -r 8k -c 1 -b 16 gap.wav trim 0 1; baton render in.wav slow.wav --rate 24k
         baton join in.wav gap.wav slow.wav - --crossfade 10ms --pad 1,0 --type flac | baton render - out.wav",
    );
    let file = studio.read("out.wav");
    let (cues, sampler) = (body(&file, "cue "), body(&file, "smpl"));
    let points = Vec::from_iter(
        cues[4..]
            .chunks(24)
            .map(|point| (word(point, 0), word(point, 20))),
    );
    assert_eq!(
        points,
        [(1, 128_000), (2, 52_000), (4, 271_040), (5, 195_040)]
    );
    assert_eq!(
        [28, 44, 60, 68, 72].map(|at| word(sampler, at)),
        [2, 52_000, 5, 195_040, 203_039]
    );
    let labels = body(&file, "LIST");
    assert!(labels.windows(8).any(|entry| entry == b"\x04\0\0\0hit\0"));
}
