//! Damage in a compressed file becomes silence of its length, with a warning.

use crate::studio::{Studio, doubles, largest_difference, noise};

const KINDS: [&str; 11] = [
    "-f flac",
    "-f ogg -c:a flac -page_duration 200000",
    "-f ogg -page_duration 200000",
    "-f ogg -page_duration 200000 -ac 6",
    "-f mp3",
    "-f mp3 -q:a 2",
    "-f mp3 -write_xing 0",
    "-f adts -aac_pns 0",
    "-f ipod -aac_pns 0",
    "-f ipod -aac_pns 0 -bsf:a 'setts=ts=TS+mod(N\\,7)*40'",
    "-f ipod -c:a alac -sample_fmt s16p",
];

/// Noise whose level rises and falls, so that packets differ in size.
fn studio_with_every_kind() -> Studio {
    let studio = Studio::new();
    let swell = |(at, sample): (usize, &f64)| sample * (1.1 + (at as f64 / 5000.0).sin());
    let samples: Vec<_> = noise(200_000, 0.1).iter().enumerate().map(swell).collect();
    studio.write_floats("in.wav", 44_100, 2, &samples);
    let outputs: String = KINDS
        .iter()
        .enumerate()
        .map(|(index, kind)| format!(" {kind} {index}"))
        .collect();
    studio.run(&format!("ff -i in.wav {outputs}"));
    studio
}

fn read_damaged(studio: &Studio, file: &[u8]) -> Vec<f64> {
    studio.write("bad", file);
    let options = "--type raw --format f64 --force";
    studio.says(0, "damaged", &format!("baton render bad named {options}"));
    studio.says(
        0,
        "damaged",
        &format!("cat bad | baton render - piped {options}"),
    );
    assert!(studio.read("named") == studio.read("piped"));
    doubles(&studio.read("named"))
}

#[test]
fn what_follows_damage_stays_in_time_and_nothing_gets_louder() {
    let studio = studio_with_every_kind();
    for (index, kind) in KINDS.iter().enumerate() {
        let whole = studio.by_baton(&index.to_string());
        for garbage in [
            vec![0; 600],
            noise(1500, 127.0)
                .iter()
                .map(|&byte| byte as i8 as u8)
                .collect(),
        ] {
            let mut file = studio.read(&index.to_string());
            let middle = file.len() / 2;
            file[middle..][..garbage.len()].copy_from_slice(&garbage);
            let got = read_damaged(&studio, &file);
            assert_eq!(got.len(), whole.len(), "{kind}");
            let quarter = whole.len() / 4;
            assert!(got[..quarter] == whole[..quarter], "{kind}");
            assert!(
                largest_difference(&got[3 * quarter..], &whole[3 * quarter..]) < 1e-6,
                "{kind}"
            );
            assert!(got.iter().all(|sample| sample.abs() < 0.5), "{kind}");
        }
    }
}

#[test]
fn damage_to_the_first_or_last_packets_keeps_the_length() {
    let studio = studio_with_every_kind();
    // Each place is past the kind's headers.
    for (index, first) in [(0, 8400), (1, 1000), (2, 5000), (4, 700), (5, 700)] {
        let (name, kind) = (index.to_string(), KINDS[index]);
        let (whole, file) = (studio.by_baton(&name), studio.read(&name));
        let length = if kind.contains("mp3") { 1200 } else { 100 };
        for at in [first, file.len() - length] {
            let mut file = file.clone();
            file[at..][..length].fill(0x55);
            assert_eq!(
                read_damaged(&studio, &file).len(),
                whole.len(),
                "{kind} at {at}"
            );
        }
    }
}

#[test]
fn stray_bytes_take_no_time() {
    let studio = studio_with_every_kind();
    for (name, sync) in [
        ("0", &b"\xff\xf8\x59"[..]),
        ("2", b"OggS"),
        ("5", b"\xff\xfb"),
    ] {
        let mut file = studio.read(name);
        let at = file.len() / 2
            + file[file.len() / 2..]
                .windows(sync.len())
                .position(|bytes| bytes == sync)
                .unwrap();
        file.splice(at..at, [0x55; 3000]);
        assert_eq!(read_damaged(&studio, &file).len(), 200_000, "{name}");
    }
}
