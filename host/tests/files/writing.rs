//! What the output holds: sample formats, headers, FLAC, dither and clipping.

use crate::riff::{body, chunk, chunks, extensible, format, wav, word};
use crate::studio::{Studio, largest_difference, noise, sine};

fn random_bytes(count: usize) -> Vec<u8> {
    noise(count, 1e6)
        .iter()
        .map(|&value| value as i64 as u8)
        .collect()
}

#[test]
fn an_empty_rack_is_bit_exact_in_every_format() {
    let studio = Studio::new();
    let floats = noise(30_000, 3.0).into_iter().chain([-0.0, 1e-42, 1e-310]);
    let f32s = floats
        .clone()
        .flat_map(|x| (x as f32).to_le_bytes())
        .collect();
    let f64s = floats.flat_map(f64::to_le_bytes).collect();
    let integers = (1..=4).map(|bytes| (1, bytes, random_bytes(30_003 * bytes as usize)));
    for (tag, bytes, data) in integers.chain([(3, 4, f32s), (3, 8, f64s)]) {
        studio.write(
            "in.wav",
            wav(&[
                &chunk("fmt ", &format(tag, 3, bytes, 8 * bytes)),
                &chunk("data", &data),
            ]),
        );
        studio.run("baton render in.wav out.wav -e '' --force");
        assert!(
            body(&studio.read("out.wav"), "data") == data,
            "{bytes} bytes, tag {tag}"
        );
        assert_eq!(
            body(&studio.read("out.wav"), "fmt "),
            extensible(tag, 3, bytes, 8 * bytes, 0)
        );
    }
}

#[test]
fn widening_is_exact_and_undithered() {
    let studio = Studio::new();
    for (bytes, formats) in [(2, "s24 s32 f32 f64"), (4, "f64")] {
        studio.write(
            "in.wav",
            wav(&[
                &chunk("fmt ", &format(1, 1, bytes, 8 * bytes)),
                &chunk("data", &random_bytes(4000)),
            ]),
        );
        for format in formats.split(' ') {
            studio.run(&format!(
                "baton render in.wav out.wav --format {format} --force"
            ));
            assert!(
                studio.by_sox("out.wav") == studio.samples("in.wav"),
                "{format}"
            );
        }
    }
}

#[test]
fn one_mono_24_bit_frame_is_three_bytes_and_a_pad() {
    let studio = Studio::new();
    let file = wav(&[
        &chunk("fmt ", &format(1, 1, 3, 24)),
        &chunk("data", &[1, 2, 3]),
    ]);
    studio.write("in.wav", &file);
    studio.run("baton render in.wav out.wav");
    assert_eq!((studio.read("out.wav"), file.len()), (file, 48));
}

#[test]
fn a_channel_mask_is_kept_and_none_is_invented() {
    let studio = Studio::new();
    studio.run("baton render sine mono.wav --channels 1 --duration 10ms");
    let mono = studio.read("mono.wav");
    assert_eq!(
        body(&mono, "fmt "),
        [format(3, 1, 4, 32), vec![0, 0]].concat()
    );
    assert_eq!(word(body(&mono, "fact"), 0), 480);
    for (channels, mask, layout) in [(6, 0x3f, "5.1"), (6, 0x60f, "5.1(side)"), (3, 0xb, "2.1")] {
        let header = extensible(1, channels, 2, 16, mask);
        studio.write(
            "in.wav",
            wav(&[&chunk("fmt ", &header), &chunk("data", &[0; 600])]),
        );
        studio.run("baton render in.wav out.flac -e 'gain -1' --force; baton render out.flac out.wav --force");
        assert_eq!(
            studio.probe("out.flac", "stream=channel_layout").trim(),
            format!("channel_layout={layout}")
        );
        assert_eq!(body(&studio.read("out.wav"), "fmt "), header);
    }
    studio.run("baton render in.wav mixed.wav -e 'matrix stereo'");
    assert_eq!(body(&studio.read("mixed.wav"), "fmt "), format(1, 2, 2, 16));
}

#[test]
fn flac_decodes_exactly_at_every_depth_rate_and_length() {
    let studio = Studio::new();
    for (bits, rate, channels, frames) in [
        (16, 44_100, 2, 8193),
        (24, 192_000, 2, 9000),
        (24, 705_600, 1, 4096),
        (8, 8000, 8, 5),
        (24, 12_345, 3, 20_000),
    ] {
        let mut samples = noise(frames * channels, 1.0);
        let quiet = samples.len() / 2;
        samples[..quiet].copy_from_slice(&sine(100.0, rate, quiet));
        studio.write_floats("in.wav", rate, channels as u16, &samples);
        let format = if bits == 8 {
            "u8".into()
        } else {
            format!("s{bits}")
        };
        studio.run(&format!("baton render in.wav pcm.wav --format {format} --no-dither --force; baton render pcm.wav out.flac --force"));
        let want = studio.samples("pcm.wav");
        // sox decodes with libFLAC, which checks the MD5 sum.
        let decoded = [
            studio.by_sox("out.flac"),
            studio.by_ffmpeg("out.flac"),
            studio.by_baton("out.flac"),
        ];
        assert!(
            decoded.iter().all(|got| *got == want),
            "{bits} bits at {rate} Hz"
        );
        assert_eq!(
            studio.text("soxi -r out.flac; soxi -s out.flac"),
            format!("{rate}\n{frames}\n")
        );
    }
}

#[test]
fn flac_is_exact_and_about_as_small_as_libflacs_for_every_kind_of_signal() {
    const BLOCK: usize = 4096;
    let studio = Studio::new();
    let (loud, tone) = (noise(4 * BLOCK, 1.0), sine(440.0, 48_000, 4 * BLOCK));
    let kinds: [&dyn Fn(usize) -> [f64; 2]; 8] = [
        &|n| [tone[n] + 0.01 * loud[n], 0.9 * tone[n]],
        &|n| [0.3 * loud[n], 0.3 * loud[n]],
        &|n| [0.3 * loud[n], 0.15 * loud[n]],
        &|n| [0.15 * loud[n], 0.3 * loud[n]],
        &|n| [loud[n].signum(), -loud[n].signum()],
        &|n| [(tone[n] * 1000.0).round() / 1024.0, -1.0],
        &|n| [if n % 1500 == 0 { -1.0 } else { 1e-6 * loud[n] }, 0.0],
        &|n| [if n % 2 == 0 { 1.0 } else { -1.0 }, n as f64 / 16_384.0],
    ];
    let mut samples: Vec<f64> = kinds
        .iter()
        .flat_map(|kind| (0..4 * BLOCK).flat_map(kind))
        .collect();
    samples.truncate(samples.len() - 2 * 1001);
    studio.write_floats("in.wav", 48_000, 2, &samples);
    for format in ["s16", "s24"] {
        studio.run(&format!("baton render in.wav pcm.wav --format {format} --no-dither --force; baton render pcm.wav out.flac --force; sox pcm.wav -C 5 peer.flac"));
        assert!(
            studio.by_sox("out.flac") == studio.samples("pcm.wav"),
            "{format}"
        );
        let [ours, theirs] = ["out.flac", "peer.flac"].map(|name| studio.read(name).len() as f64);
        assert!(
            ours < 1.1 * theirs,
            "{format}: {ours} bytes against {theirs}"
        );
    }
    // Enough blocks for their numbers to take one, two and three bytes.
    let count = studio.text("head -c 8500000 /dev/zero | baton render - long.flac --raw u8,8000,1; sox long.flac -t u8 - trim 8400000s | wc -c");
    assert_eq!(count.trim(), "100000");
}

#[test]
fn flac_takes_floats_as_24_bits_but_refuses_what_it_cannot_hold() {
    let studio = Studio::new();
    studio.says(
        0,
        "the output is s24",
        "baton render sine a.flac --duration 0.1",
    );
    studio.says(2, "--format s24", "baton render sine b.flac --format f32");
    studio.says(1, "8 channels", "baton render sine c.flac --channels 9");
    assert_eq!(studio.files(), ["a.flac"]);
}

#[test]
fn reduced_or_processed_output_is_dithered_the_same_way_each_time() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 2, &sine(997.0, 48_000, 100_000));
    let error_power = |options: &str| {
        studio.run(&format!(
            "baton render in.wav out.wav --force --format s16 {options}"
        ));
        let pairs = studio
            .samples("out.wav")
            .into_iter()
            .zip(studio.samples("in.wav"));
        pairs
            .map(|(got, want)| ((got - want) * 32768.0).powi(2))
            .sum::<f64>()
            / 100_000.0
    };
    assert!((error_power("--no-dither") - 1.0 / 12.0).abs() < 0.01);
    assert!((error_power("") - 0.25).abs() < 0.01);
    let first = studio.read("out.wav");
    error_power("-e 'gain 0' --block 37 --jobs 1");
    assert!(studio.read("out.wav") == first);

    studio.run("mv out.wav in.wav");
    assert!(error_power("") == 0.0 && error_power("-e 'gain 0.00001'") > 0.2);
}

#[test]
fn overs_saturate_and_are_counted() {
    let studio = Studio::new();
    let square: Vec<f64> = (0..4800)
        .map(|n| if n / 240 % 2 == 0 { 1.0 } else { -1.0 })
        .collect();
    studio.write_floats("in.wav", 48_000, 1, &square);
    studio.run("baton render in.wav float.wav -e 'highpass 80'");
    let float = studio.samples("float.wav");
    let overs = float.iter().filter(|sample| sample.abs() > 1.0).count();
    assert!(overs > 100);
    studio.says(
        0,
        &format!(" {overs} samples clipped"),
        "baton render in.wav out.wav -e 'highpass 80' --format s16",
    );
    let saturated: Vec<f64> = float.iter().map(|sample| sample.clamp(-1.0, 1.0)).collect();
    assert!(largest_difference(&studio.samples("out.wav"), &saturated) < 3.0 / 32768.0);
    assert_eq!(chunks(&studio.read("out.wav")).len(), 2);
}
