//! Which speaker each channel is for, in every container.

use crate::riff::{body, chunk, extensible, wav, words};
use crate::studio::{Studio, largest_difference};

/// A tone of its own in each channel of one of ffmpeg's layouts, as `in.wav`.
fn write_tones(studio: &Studio, layout: &str, channels: usize) {
    let tones: Vec<_> = (1..=channels)
        .map(|n| format!("0.2*sin(2*PI*{n}0*t)"))
        .collect();
    let source = format!("aevalsrc={}:c={layout}:d=0.2:s=48000", tones.join("|"));
    studio.run(&format!("ff -f lavfi -i '{source}' in.wav"));
}

#[test]
fn each_containers_layout_comes_out_in_mask_order_and_survives_a_copy() {
    let studio = Studio::new();
    for (layout, mask, kinds) in [
        ("3.0", 0x7u32, "flac ogg aiff m4a"),
        ("2.1", 0xb, "flac aiff"),
        ("4.0", 0x107, "flac aiff m4a"),
        ("quad", 0x33, "flac ogg"),
        ("5.0", 0x37, "flac ogg m4a"),
        ("5.0(side)", 0x607, "flac aiff"),
        ("5.1", 0x3f, "flac ogg m4a mov"),
        ("5.1(side)", 0x60f, "flac oga aiff"),
        ("6.1", 0x70f, "flac ogg aiff"),
        ("6.1(back)", 0x13f, "flac aiff m4a mov"),
        ("7.1", 0x63f, "flac ogg aiff"),
        ("7.1(wide)", 0xff, "flac aiff m4a mov"),
    ] {
        write_tones(&studio, layout, mask.count_ones() as usize);
        let want = studio.by_baton("in.wav");
        let output = |kind| {
            format!(
                " -c:a {} x.{kind}",
                match kind {
                    "m4a" | "mov" => "alac",
                    "ogg" => "libvorbis -q:a 8",
                    "aiff" => "pcm_s16be",
                    _ => "flac",
                }
            )
        };
        studio.run(&format!(
            "ff -v fatal -i in.wav {}",
            kinds.split(' ').map(output).collect::<String>()
        ));
        for kind in kinds.split(' ') {
            studio.run(&format!(
                "baton render x.{kind} a.flac --force; baton render a.flac b.wav --force"
            ));
            assert_eq!(
                studio.info("b.wav")["channel_mask"],
                mask,
                "{layout} {kind}"
            );
            let error = largest_difference(&studio.by_baton("b.wav"), &want);
            assert!(
                error <= if kind == "ogg" { 0.1 } else { 0.0 },
                "{layout} {kind}: {error}"
            );
        }
        assert_eq!(
            studio.probe("a.flac", "stream=channel_layout").trim(),
            format!("channel_layout={layout}")
        );
    }
}

fn aiff(common: &[u8], extra: &[u8], samples: &[u8]) -> Vec<u8> {
    let chunk = |id: &[u8], body: &[u8]| [id, &(body.len() as u32).to_be_bytes(), body].concat();
    let chunks = [
        chunk(b"COMM", common),
        chunk(b"CHAN", extra),
        chunk(b"SSND", &[&[0; 8], samples].concat()),
    ];
    chunk(b"FORM", &[b"AIFC", &chunks.concat()[..]].concat())
}

/// The format of one frame at 48 kHz.
fn common(channels: u8, bits: u8, coding: &str) -> Vec<u8> {
    [
        &[0, channels, 0, 0, 0, 1, 0, bits, 0x40, 0x0e, 0xbb, 0x80][..],
        &[0; 6],
        coding.as_bytes(),
        &[0; 2],
    ]
    .concat()
}

#[test]
fn aiff_channels_are_sorted_by_their_tag_or_their_labels() {
    let studio = Studio::new();
    let labelled = |labels: [u32; 6]| {
        [
            vec![0, 0, 6],
            labels.map(|label| [label, 0, 0, 0, 0]).concat(),
        ]
        .concat()
    };
    for (layout, mask, order) in [
        (vec![123 << 16 | 6, 0, 0], Some(0x60f), [0, 2, 1, 5, 3, 4]),
        (vec![124 << 16 | 6, 0, 0], Some(0x60f), [1, 2, 0, 5, 3, 4]),
        (labelled([4, 3, 2, 1, 6, 5]), Some(0x3f), [3, 2, 1, 0, 5, 4]),
        (
            labelled([1, 2, 5, 6, 33, 34]),
            Some(0x633),
            [0, 1, 4, 5, 2, 3],
        ),
        // Discrete channels, a speaker named twice, and a layout of too few.
        (vec![147 << 16 | 6, 0, 0], None, [0, 1, 2, 3, 4, 5]),
        (labelled([2, 1, 1, 3, 4, 5]), None, [0, 1, 2, 3, 4, 5]),
        (vec![114 << 16 | 3, 0, 0], None, [0, 1, 2, 3, 4, 5]),
    ] {
        let layout: Vec<_> = layout.iter().flat_map(|word| word.to_be_bytes()).collect();
        studio.write(
            "in.aiff",
            aiff(&common(6, 8, "NONE"), &layout, &[0, 1, 2, 3, 4, 5]),
        );
        assert_eq!(
            studio.by_baton("in.aiff"),
            order.map(|channel| f64::from(channel) / 128.0)
        );
        assert_eq!(studio.info("in.aiff")["channel_mask"].as_u64(), mask);
    }
}

#[test]
fn aiff_7_1_has_its_sides_before_its_backs() {
    let studio = Studio::new();
    let layout = [&[0, 128, 0, 8][..], &[0; 8]].concat();
    studio.write(
        "in.aiff",
        aiff(&common(8, 8, "NONE"), &layout, &[0, 1, 2, 3, 4, 5, 6, 7]),
    );
    assert_eq!(
        studio.by_baton("in.aiff"),
        [0., 1., 2., 3., 6., 7., 4., 5.].map(|n| n / 128.0)
    );
}

#[test]
fn little_endian_aiff_is_not_compressed() {
    let studio = Studio::new();
    for (coding, bytes) in [
        ("sowt", 2),
        ("sowt", 3),
        ("42ni", 3),
        ("42n1", 3),
        ("23ni", 4),
    ] {
        let frame = [
            &[0, 0, 0, 0x40][4 - bytes..],
            &[0, 0, 0x80, 0xc0][4 - bytes..],
        ]
        .concat();
        studio.write(
            "in.aiff",
            aiff(&common(2, 8 * bytes as u8, coding), &[], &frame),
        );
        assert_eq!(studio.by_baton("in.aiff"), [0.5, -0.496_093_75], "{coding}");
    }
}

#[test]
fn b_format_is_still_b_format_after_a_trip_through_flac() {
    let studio = Studio::new();
    let guid = words(&[0x11d3_0721, 0xc1c8_4486, 0xca]);
    let header = [&extensible(1, 4, 2, 16, 0)[..28], &guid].concat();
    studio.write(
        "in.wav",
        wav(&[&chunk("fmt ", &header), &chunk("data", &[0; 80])]),
    );
    studio.run("baton render in.wav a.flac; baton render a.flac b.wav");
    assert_eq!(body(&studio.read("b.wav"), "fmt "), header);
}
