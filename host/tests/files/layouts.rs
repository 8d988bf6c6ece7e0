//! Channel layouts through a rack.

use crate::studio::{Studio, largest_difference};

/// Writes `in.wav`, in which frame N is an impulse on channel N alone.
fn impulses(studio: &Studio, channels: usize, mask: u32) {
    let count = channels * channels;
    let samples: Vec<_> = (0..count)
        .map(|at| f64::from(at % (channels + 1) == 0))
        .collect();
    studio.write_floats("in.wav", 48_000, channels as u16, &samples);
    set_mask(studio, mask);
}

fn set_mask(studio: &Studio, mask: u32) {
    let mut file = studio.read("in.wav");
    assert_eq!(file[20..22], [0xfe, 0xff], "the header is extensible");
    file[40..44].copy_from_slice(&mask.to_le_bytes());
    studio.write("in.wav", file);
}

fn rendered(studio: &Studio, rack: &str) -> Vec<f64> {
    studio.run(&format!("baton render in.wav out.wav --force -e '{rack}'"));
    studio.samples("out.wav")
}

fn downmixed_by_ffmpeg(studio: &Studio) -> Vec<f64> {
    studio.run("ff -i in.wav -af aresample=ochl=stereo:rematrix_maxval=1 -c:a pcm_f32le peer.wav");
    studio.by_ffmpeg("peer.wav")
}

#[test]
fn a_downmix_follows_the_mask_as_ffmpegs_does() {
    let studio = Studio::new();
    // 2.1, 3.0, 3.0 (back), 3.1, 4.0, quad, 4.1, 5.0, 5.1 (side), 6.0, hexagonal, 6.1, 7.0, 7.1,
    // 7.1 (wide) and octagonal.
    for mask in [
        0xb_u32, 0x7, 0x103, 0xf, 0x107, 0x33, 0x10f, 0x37, 0x60f, 0x707, 0x137, 0x70f, 0x637,
        0x63f, 0xff, 0x737,
    ] {
        impulses(&studio, mask.count_ones() as usize, mask);
        let expected = downmixed_by_ffmpeg(&studio);
        for rack in [
            "matrix stereo",
            "chain { oversample 2 mix=0% { gain 0 }; channels 1 { gain 0 } }; parallel { matrix stereo }",
        ] {
            let difference = largest_difference(&rendered(&studio, rack), &expected);
            assert!(difference < 1e-6, "{mask:#x}: {rack}");
        }
    }
}

#[test]
fn chosen_channels_keep_their_speakers() {
    let studio = Studio::new();
    impulses(&studio, 4, 0xf);
    let expected = downmixed_by_ffmpeg(&studio);
    impulses(&studio, 6, 0x3f);
    for rack in [
        "matrix from=1,2,3,4; matrix stereo",
        "chain { matrix from=1,2,3,4 }; matrix stereo",
        "channels 1,2,3,4 { matrix stereo; matrix from=1,2,1,2 }; matrix from=1,2",
    ] {
        assert!(
            largest_difference(&rendered(&studio, rack)[..8], &expected) < 1e-6,
            "{rack}"
        );
    }
}

#[test]
fn high_channels_stay_on_their_side() {
    let studio = Studio::new();
    impulses(&studio, 12, 0x2_d63f);
    let heard: Vec<_> = rendered(&studio, "matrix stereo")
        .iter()
        .map(|&x| u8::from(x > 0.0))
        .collect();
    assert_eq!(
        heard,
        [[1, 0, 0, 1, 1, 1, 0, 0].to_vec(), [1, 0, 0, 1].repeat(4)].concat()
    );
}

#[test]
fn b_format_becomes_two_cardioids() {
    let studio = Studio::new();
    // A source at the right.
    studio.write_floats("in.wav", 48_000, 4, &[0.5_f64.sqrt(), 0.0, -1.0, 0.0]);
    let mut file = studio.read("in.wav");
    file[48..60].copy_from_slice(b"\x21\x07\xd3\x11\x86\x44\xc8\xc1\xca\x00\x00\x00");
    studio.write("in.wav", file);
    let output = rendered(&studio, "matrix stereo");
    assert!(output[1] > 0.8 && output[0].abs() < 1e-6, "{output:?}");
}

#[test]
fn a_mask_that_places_too_few_channels_is_not_trusted() {
    let studio = Studio::new();
    impulses(&studio, 6, 0x3f);
    let expected = rendered(&studio, "matrix stereo");
    set_mask(&studio, 0x3);
    studio.says(
        0,
        "does not place all 6",
        "baton render in.wav out.wav --force -e 'matrix stereo'",
    );
    assert_eq!(studio.samples("out.wav"), expected);
}

#[test]
fn the_outputs_mask_says_what_the_rack_made() {
    let studio = Studio::new();
    impulses(&studio, 6, 0x60f);
    for (rack, mask) in [
        ("matrix swap; channels 3,4 { gain -3 }", Some(0x60f)),
        ("matrix from=1,2,5,6", Some(0x603)),
        ("oversample 2 { parallel { matrix from=1,2,4 } }", Some(0xb)),
        ("matrix from=5,6,1,2", None),
        ("matrix stereo; matrix from=1,2,1,2,1,2", None),
    ] {
        rendered(&studio, rack);
        assert_eq!(
            studio.info("out.wav")["channel_mask"].as_u64(),
            mask,
            "{rack}"
        );
    }
}

#[test]
fn loudness_is_weighed_by_the_outputs_layout() {
    let studio = Studio::new();
    studio.run("baton render pink in.wav --channels 6 --duration 1");
    set_mask(&studio, 0x3f);
    // The third is the LFE, which does not count.
    studio.run("baton render in.wav out.wav -e 'matrix from=1,2,4' --normalize -20LUFS");
    studio.run("sox -V1 out.wav front.wav remix 1 2");
    let loudness = studio.info("front.wav")["loudness_lufs"].as_f64().unwrap();
    assert!((loudness + 20.0).abs() < 0.1, "{loudness}");
}
