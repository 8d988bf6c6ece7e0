//! Legal streams that common encoders do not make, built bit by bit.

use crate::studio::{Studio, largest_difference, noise};

/// The low `width` bits of `value`, as text.
fn bits(value: i64, width: usize) -> String {
    (0..width)
        .rev()
        .map(|bit| if value >> bit & 1 == 1 { '1' } else { '0' })
        .collect()
}

/// Pads with zeros to a whole byte.
fn pack(text: &str) -> Vec<u8> {
    let byte = |digits: &[u8]| {
        (0..8).fold(0, |n, at| {
            n << 1 | digits.get(at).map_or(0, |digit| digit & 1)
        })
    };
    text.as_bytes().chunks(8).map(byte).collect()
}

fn with_crc(mut bytes: Vec<u8>, polynomial: u32, width: usize) -> Vec<u8> {
    let mut crc = 0u32;
    for &byte in &bytes {
        crc ^= u32::from(byte) << 24;
        for _ in 0..8 {
            crc = (crc << 1) ^ ((crc >> 31) * (polynomial << (32 - width)));
        }
    }
    bytes.extend(&crc.to_be_bytes()[..width / 8]);
    bytes
}

/// The start of a FLAC file at 44.1 kHz, with blocks of these least and most frames.
fn flac_header(blocks: [i64; 2], channels: i64, depth: i64, frames: i64) -> Vec<u8> {
    let fields = [
        (blocks[0], 16),
        (blocks[1], 16),
        (0, 48),
        (44_100, 20),
        (channels - 1, 3),
        (depth - 1, 5),
        (frames, 36),
    ];
    let fields: String = fields
        .iter()
        .map(|&(value, width)| bits(value, width))
        .collect();
    [b"fLaC\x80\0\0\x22", &pack(&fields)[..], &[0; 16]].concat()
}

/// A frame of verbatim subframes, each with its depth. `coding` is the header's fourth byte.
fn flac_frame(coding: u8, number: u32, subframes: &[(&[i64], usize)]) -> Vec<u8> {
    let number = char::from_u32(number).unwrap().to_string();
    let length = (subframes[0].0.len() as u16 - 1).to_be_bytes();
    let mut frame = with_crc(
        [&[0xff, 0xf8, 0x79, coding], number.as_bytes(), &length].concat(),
        7,
        8,
    );
    let verbatim = |&(samples, depth): &(&[i64], usize)| {
        samples
            .iter()
            .fold(bits(2, 8), |text, &sample| text + &bits(sample, depth))
    };
    frame.extend(pack(&subframes.iter().map(verbatim).collect::<String>()));
    with_crc(frame, 0x8005, 16)
}

fn integers(count: usize, depth: i32) -> Vec<i64> {
    noise(count, 0.999 * 2f64.powi(depth - 1))
        .iter()
        .map(|&sample| sample as i64)
        .collect()
}

#[test]
fn flac_of_32_bits_is_exact_however_its_channels_are_coupled() {
    let studio = Studio::new();
    let samples = integers(512, 32);
    let (left, right) = samples.split_at(256);
    let pairs = || left.iter().zip(right);
    let mid: Vec<_> = pairs().map(|(left, right)| (left + right) >> 1).collect();
    let side: Vec<_> = pairs().map(|(left, right)| left - right).collect();
    let file = [
        flac_header([256; 2], 2, 32, 1024),
        flac_frame(0x1e, 0, &[(left, 32), (right, 32)]),
        flac_frame(0x8e, 1, &[(left, 32), (&side, 33)]),
        flac_frame(0x9e, 2, &[(&side, 33), (right, 32)]),
        flac_frame(0xae, 3, &[(&mid, 32), (&side, 33)]),
    ];
    studio.write("in.flac", file.concat());
    let want: Vec<_> = pairs()
        .flat_map(|(&left, &right)| [left, right].map(|n| n as f64 / 2f64.powi(31)))
        .collect();
    assert!(studio.by_baton("in.flac") == want.repeat(4));
}

#[test]
fn old_flac_that_numbers_its_samples_is_read_and_keeps_time_when_damaged() {
    let studio = Studio::new();
    let samples = integers(1600, 16);
    let mut frames = [0..400, 400..500, 500..1200, 1200..1600]
        .map(|block| flac_frame(0x08, block.start as u32, &[(&samples[block], 16)]));
    let write = |frames: &[Vec<u8>]| {
        studio.write(
            "in.flac",
            [flac_header([100, 700], 1, 16, 1600), frames.concat()].concat(),
        )
    };
    let mut want: Vec<_> = samples
        .iter()
        .map(|&sample| sample as f64 / 32768.0)
        .collect();
    write(&frames);
    assert!(studio.by_baton("in.flac") == want);
    frames[2][50] ^= 1;
    write(&frames);
    want[500..1200].fill(0.0);
    studio.says(0, "700 damaged frames", "baton render in.flac out.wav");
    assert!(studio.samples("out.wav") == want);
}

/// An MP3 granule of 64 lines of ±1. Its `window` is 0 for long, then start, short and stop.
fn granule(window: i64, is_mixed: bool) -> String {
    let blocks = match window {
        0 => bits(0, 23),
        _ => format!("1{}{}{}", bits(window, 2), u8::from(is_mixed), bits(0, 19)),
    };
    [
        bits(128, 12),
        bits(0, 9),
        bits(175, 8),
        bits(0, 4),
        blocks,
        bits(1, 3),
    ]
    .concat()
}

#[test]
fn mp3_with_mixed_blocks_or_a_window_for_each_channel_decodes_as_in_ffmpeg() {
    let studio = Studio::new();
    for (mode, channels) in [(0xc0, 1), (0x40, 2)] {
        let frame = |windows: [i64; 2]| {
            let mut text = bits(0, 16 + 2 * channels);
            for window in windows {
                text += &(granule(window, channels == 1) + &granule(0, false).repeat(channels - 1));
            }
            let mut frame = [
                vec![0xff, 0xfb, 0x94, mode],
                pack(&(text + &"00000101".repeat(32 * channels))),
            ]
            .concat();
            frame.resize(384, 0);
            frame
        };
        studio.write(
            "in.mp3",
            [[0, 0], [0, 1], [2, 2], [3, 0]]
                .map(frame)
                .concat()
                .repeat(5),
        );
        let want = studio.by_ffmpeg("in.mp3");
        assert!(want.iter().any(|&sample| sample > 0.01));
        assert!(
            largest_difference(&studio.by_baton("in.mp3"), &want) < 1e-4,
            "{channels}"
        );
    }
}

#[test]
fn free_format_mp3_is_read() {
    let studio = Studio::new();
    studio.run("ff -f lavfi -i sine=r=48000:d=0.5 -b:a 128k -write_xing 0 -id3v2_version 0 in.mp3");
    let mut file = studio.read("in.mp3");
    file.chunks_mut(384).for_each(|frame| frame[2] &= 0x0f);
    studio.write("free.mp3", file);
    assert!(studio.by_baton("free.mp3") == studio.by_baton("in.mp3"));
}

#[test]
fn mp3_bits_that_mean_nothing_change_nothing() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 2, &noise(40_000, 0.5));
    for (channels, private) in [(1, 0x7c), (2, 0x70)] {
        studio.run(&format!("ff -i in.wav -ac {channels} -joint_stereo 0 -b:a 128k -write_xing 0 -id3v2_version 0 in.mp3"));
        let mut file = studio.read("in.mp3");
        for frame in file.chunks_mut(384) {
            frame[3] |= 0x30;
            frame[5] |= private;
        }
        studio.write("odd.mp3", file);
        assert!(studio.by_baton("odd.mp3") == studio.by_baton("in.mp3"));
    }
}

#[test]
fn mixed_blocks_at_8_khz_count_as_damage() {
    let studio = Studio::new();
    studio.run("ff -f lavfi -i sine=r=8000:d=2 -b:a 32k -write_xing 0 -id3v2_version 0 in.mp3");
    let mut file = studio.read("in.mp3");
    // The window's four bits start at the last of the side information's sixth byte.
    let side_info = &mut file[10 * 288 + 4..];
    (side_info[5], side_info[6]) = (side_info[5] | 1, side_info[6] & 0x1f | 0xa0);
    studio.write("odd.mp3", file);
    studio.says(0, "damaged frames", "baton render odd.mp3 out.wav");
    assert_eq!(
        studio.samples("out.wav").len(),
        studio.by_baton("in.mp3").len()
    );
}

/// ADTS with `elements` added to each frame, before its end marker.
fn with_elements(mut adts: &[u8], elements: &str) -> Vec<u8> {
    let mut file = Vec::new();
    while !adts.is_empty() {
        let text =
            |bytes: &[u8]| -> String { bytes.iter().map(|&byte| bits(byte.into(), 8)).collect() };
        let (header, frame);
        header = text(&adts[..7]);
        (frame, adts) = adts.split_at(usize::from_str_radix(&header[30..43], 2).unwrap());
        let body = text(&frame[7..]);
        let body = pack(
            &[
                body.trim_end_matches('0').strip_suffix("111").unwrap(),
                elements,
                "111",
            ]
            .concat(),
        );
        file.extend(pack(
            &[
                &header[..30],
                &bits(7 + body.len() as i64, 13),
                &header[43..],
            ]
            .concat(),
        ));
        file.extend(body);
    }
    file
}

#[test]
fn he_aac_is_left_to_ffmpeg_even_if_only_its_packets_say_so() {
    let studio = Studio::new();
    let fill = |kind, bytes: usize| {
        let count = if bytes < 15 {
            bits(bytes as i64, 4)
        } else {
            bits(15, 4) + &bits(bytes as i64 - 14, 8)
        };
        format!("110{count}{}{}", bits(kind, 4), "0".repeat(8 * bytes - 4))
    };
    let data = format!("100{}{}", bits(2, 13), bits(0x1234, 16));
    for channels in [1, 2] {
        studio.run(&format!(
            "ff -f lavfi -i anoisesrc=r=22050:d=20:seed=1 -ac {channels} -aac_pns 0 lc.aac"
        ));
        let plain = studio.read("lc.aac");
        // Some of these frames end in bits that look like band replication.
        studio.write("in.aac", with_elements(&plain, &(fill(0, 3) + &data)));
        assert!(studio.by_baton("in.aac") == studio.by_baton("lc.aac"));
        for elements in [
            fill(13, 2),
            fill(14, 40),
            fill(13, 9) + &data + &fill(0, 20),
        ] {
            studio.write("he.aac", with_elements(&plain, &elements));
            studio.run("ff -v quiet -i he.aac -c copy he.m4a; cat lc.aac he.aac > late.aac");
            for name in ["he.aac", "he.m4a", "late.aac"] {
                let without_ffmpeg = format!("b=$(which baton); PATH= $b render {name} out.wav");
                studio.says(1, "it is HE-AAC", &without_ffmpeg);
            }
        }
    }
}
