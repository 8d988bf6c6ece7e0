//! Reading uncompressed files.

use crate::riff::{chunk, extensible, format, mono_s16, wav, words};
use crate::studio::{Studio, doubles, largest_difference, noise, shared_audio};

/// 0.5, −0.5 and 0.25 as 16 bits.
const THREE: &[u8] = &[0, 0x40, 0, 0xc0, 0, 0x20];
const THREE_VALUES: [f64; 3] = [0.5, -0.5, 0.25];

/// Reads a file by name and through a pipe, which must agree.
fn read_both_ways(studio: &Studio, file: &[u8]) -> Vec<f64> {
    studio.write("in", file);
    let piped = doubles(&studio.run("cat in | baton render - - --type raw --format f64"));
    assert_eq!(piped, studio.by_baton("in"));
    piped
}

#[test]
fn every_real_file_reads_as_the_reference_decoders_agree() {
    let Some(folder) = shared_audio() else { return };
    let studio = Studio::new();
    let manifest = std::fs::read_to_string(folder.join("MANIFEST.tsv")).unwrap();
    let mut compared = 0;
    for row in manifest
        .lines()
        .skip(1)
        .map(|line| line.split('\t').collect::<Vec<_>>())
    {
        let path = folder.join(row[0]).display().to_string();
        let got = studio.by_baton(&path);
        let [channels, frames] = [row[5], row[6]].map(|n| n.parse::<usize>().unwrap());
        assert_eq!(got.len(), channels * frames, "{path}");
        // sox is quicker to start, but decodes Vorbis to 16 bits and rounds floats to 32.
        let is_vorbis = row[7] == "OggS";
        let want = match (row[8], row[9]) {
            // sox and libsndfile agree only by both ignoring the fourth byte of each container.
            _ if path.ends_with("pcmwaveformat-24bit-4byte-48kHz-stereo.wav") => {
                [-96.0, 23_052.0, 8_388_607.0, -8_360_672.0]
                    .map(|n| n / 8_388_608.0)
                    .into()
            }
            (_, "yes") if !is_vorbis => studio.by_sox(&path),
            ("yes", _) => studio.by_ffmpeg(&path),
            _ => continue,
        };
        assert!(
            largest_difference(&got, &want) <= if is_vorbis { 2e-6 } else { 1e-9 },
            "{path}"
        );
        compared += 1;
    }
    assert!(compared >= 43);
}

#[test]
fn every_container_and_coding_that_ffmpeg_and_sox_write_is_read_exactly() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 44_100, 2, &noise(2000, 0.99));
    let mut outputs = Vec::new();
    for (extension, options, codecs) in [
        ("wav", "", "u8 s16le s24le s32le f32le f64le alaw mulaw"),
        ("rf64", "-f wav -rf64 always", "s24le"),
        ("w64", "", "s16le s24le f32le"),
        (
            "aiff",
            "",
            "s8 u8 s16be s16le s24be s32be f32be f64be alaw mulaw",
        ),
    ] {
        let output = |codec| {
            (
                format!("{codec}.{extension}"),
                format!("{options} -c:a pcm_{codec}"),
            )
        };
        outputs.extend(codecs.split(' ').map(output));
    }
    let each = |part: &dyn Fn(usize, &str, &str) -> String| -> String {
        outputs
            .iter()
            .enumerate()
            .map(|(n, (name, options))| part(n, name, options))
            .collect()
    };
    studio.run(&format!(
        "ff -i in.wav {}",
        each(&|_, name, options| format!(" {options} {name}"))
    ));
    let (inputs, maps) = (
        each(&|_, name, _| format!(" -i {name}")),
        each(&|n, name, _| format!(" -map {n} -f f64le {name}.f64")),
    );
    studio.run(&format!("ff {inputs} {maps}"));
    for (name, _) in &outputs {
        let want = doubles(&studio.read(&format!("{name}.f64")));
        assert!(
            read_both_ways(&studio, &studio.read(name)) == want,
            "{name}"
        );
    }
    for options in [
        "-B -e signed -b 16",
        "-B -e float -b 32",
        "-B -t wavpcm -e signed -b 24",
        "-t aifc -e signed -b 16",
    ] {
        studio.run(&format!("sox -V1 in.wav {options} sox.wav"));
        let got = read_both_ways(&studio, &studio.read("sox.wav"));
        assert!(
            largest_difference(&got, &studio.samples("in.wav")) < 1e-4,
            "{options}"
        );
    }
    let mut bw64 = studio.read("s24le.rf64");
    bw64[..4].copy_from_slice(b"BW64");
    assert_eq!(
        read_both_ways(&studio, &bw64),
        studio.by_baton("s24le.rf64")
    );
}

#[test]
fn narrow_samples_in_wide_containers_have_the_right_sign_and_level() {
    let studio = Studio::new();
    let packed = vec![0, 0, 0x40, 0, 0, 0xc0];
    let high = words(&[0x4000_0000, 0xc000_0000]);
    for (format, data) in [
        ([format(1, 1, 3, 24), vec![0; 24]].concat(), packed.clone()),
        (format(1, 1, 3, 20), packed.clone()),
        (extensible(1, 1, 3, 20, 4), packed),
        (format(1, 1, 4, 24), words(&[0x0040_0000, 0x00c0_0000])),
        (format(1, 1, 4, 24), words(&[0x0040_0000, 0xffc0_0000])),
        (extensible(1, 1, 4, 24, 4), high.clone()),
        (extensible(1, 1, 4, 20, 4), high.clone()),
        (extensible(1, 1, 4, 0, 4), high),
        (format(1, 1, 2, 12), THREE[..4].to_vec()),
        (
            extensible(3, 1, 8, 64, 4),
            [0.5f64, -0.5].map(f64::to_le_bytes).concat(),
        ),
    ] {
        let file = wav(&[&chunk("fmt ", &format), &chunk("data", &data)]);
        assert_eq!(read_both_ways(&studio, &file), [0.5, -0.5], "{format:?}");
    }
}

#[test]
fn chunks_may_be_odd_unknown_misplaced_or_wrongly_sized() {
    let studio = Studio::new();
    let (format, data, odd) = (&mono_s16(), &chunk("data", THREE), &chunk("xyzw", b"odd"));
    let plain = wav(&[format, data]);
    let with =
        |at: usize, size: u32| [&plain[..at], &size.to_le_bytes(), &plain[at + 4..]].concat();
    let files = [
        wav(&[odd, format, odd, data, odd]),
        wav(&[data, odd, format]),
        wav(&[format, &odd[..odd.len() - 1], data]),
        wav(&[format, &chunk("LIST", b"INFO"), &[0; 6], data]),
        [&plain[..], b"TAG", &[0; 125]].concat(),
        [b"ID3\x03\0\0\0\0\0\x02\0\0", &plain[..]].concat(),
        with(4, 0),
        with(4, 20),
        with(4, u32::MAX),
        with(40, u32::MAX),
        with(40, 0x7fff_f000),
    ];
    for (index, file) in files.iter().enumerate() {
        assert_eq!(read_both_ways(&studio, file), THREE_VALUES, "file {index}");
    }
}

#[test]
fn a_file_of_no_frames_renders_to_one() {
    let studio = Studio::new();
    let file = wav(&[&mono_s16(), &chunk("data", &[]), &chunk("LIST", b"INFO")]);
    assert_eq!(read_both_ways(&studio, &file), [0.0; 0]);
    studio.run("baton render in a.flac -e limiter; baton render a.flac b.wav --rate 44100");
    assert_eq!(studio.samples("b.wav"), [0.0; 0]);
}

#[test]
fn a_recording_that_was_cut_short_renders_what_is_there_with_a_warning() {
    let studio = Studio::new();
    for (claimed, warning) in [
        (1000, "3 of 500 frames"),
        (0xf000_0000, "cut short"),
        (0, "never finished"),
    ] {
        studio.write(
            "in.wav",
            [
                &wav(&[&mono_s16()])[..],
                b"data",
                &words(&[claimed]),
                THREE,
                &[7],
            ]
            .concat(),
        );
        studio.says(
            0,
            warning,
            "ulimit -v 300000; baton render in.wav out.wav --force --jobs 1",
        );
        assert_eq!(studio.samples("out.wav"), THREE_VALUES);
    }
}

#[test]
fn a_size_that_wrapped_at_four_gigabytes_is_unwrapped() {
    let studio = Studio::new();
    studio.write("in.wav", wav(&[&mono_s16(), &chunk("data", THREE)]));
    studio.run(
        "truncate -s +4294967296 in.wav; baton render in.wav out.wav --start 2147483641samples",
    );
    assert_eq!(studio.samples("out.wav").len(), 10);
}
