//! Reading Opus, Matroska, CAF, ADPCM, MP2 and the sound of a video, without ffmpeg's help.

use crate::studio::{Studio, doubles, largest_difference, sine};

const FRAMES: usize = 60_021;
/// With nothing but baton on the path.
pub(crate) const ALONE: &str = "PATH=$(dirname $(command -v baton)) baton";

fn studio_with_tone() -> (Studio, Vec<f64>) {
    let studio = Studio::new();
    let [left, right] = [440.0, 1234.0].map(|hertz| sine(hertz, 48_000, FRAMES));
    let tone = Vec::from_iter(left.into_iter().zip(right).flat_map(<[f64; 2]>::from));
    studio.write_floats("in.wav", 48_000, 2, &tone);
    (studio, tone)
}

/// The samples, which a pipe, an excerpt and a file cut short must agree with.
fn read_every_way(studio: &Studio, name: &str) -> Vec<f64> {
    let render = format!("{ALONE} render --type raw --format f64");
    let whole = doubles(&studio.run(&format!("{render} {name} -")));
    let piped = doubles(&studio.run(&format!("cat {name} | {render} - -")));
    assert!(piped == whole, "{name} in a pipe");
    let late = doubles(&studio.run(&format!("{render} {name} - --start 20001samples")));
    assert!(late == whole[2 * 20_001..], "{name} from a start");

    let file = studio.read(name);
    studio.write("cut", &file[..file.len() * 9 / 10 + 1]);
    studio.says(0, "cut short", &format!("{render} cut - > {name}.raw"));
    let cut = doubles(&studio.read(&format!("{name}.raw")));
    assert!(cut.len() > FRAMES && whole.starts_with(&cut), "{name} cut");
    whole
}

#[test]
fn lossless_tracks_are_exact() {
    let (studio, _) = studio_with_tone();
    let outputs = [
        ("-c:a flac", "a.mka"),
        ("-c:a alac", "b.mka"),
        ("-c:a pcm_s24be", "c.mka"),
        ("-c:a pcm_f32le", "d.mka"),
        ("-c:a pcm_s16be", "a.caf"),
        ("-c:a pcm_f32le", "b.caf"),
        ("-c:a pcm_mulaw", "c.caf"),
        ("-map 1 -c:a pcm_s16le -movflags faststart", "a.mov"),
        ("-map 1 -c:a pcm_s24be -movflags faststart", "b.mov"),
        ("-map 1 -c:a pcm_f32le -movflags faststart", "c.mov"),
    ];
    let arguments = outputs.map(|(options, name)| format!("-map 0 {options} {name}"));
    studio.run(&format!(
        "ff -i in.wav -f lavfi -i color=s=16x16:d=1:r=5 {} -map 0 -c:a alac d.caf",
        arguments.join(" ")
    ));
    for (_, name) in outputs {
        let got = read_every_way(&studio, name);
        assert!(
            got.len() == 2 * FRAMES && got == studio.by_ffmpeg(name),
            "{name}"
        );
    }
    // Its table of packets comes last.
    let piped = studio.run(&format!(
        "cat d.caf | {ALONE} render - - --type raw --format f64"
    ));
    assert!(doubles(&piped) == studio.by_ffmpeg("d.caf"));
}

#[test]
fn lossy_tracks_that_state_their_length_are_gapless() {
    let (studio, tone) = studio_with_tone();
    studio.run(
        "ff -i in.wav -b:a 256k -page_duration 100000 a.opus -b:a 256k a.webm -b:a 256k -c:a libopus -movflags faststart a.mp4",
    );
    for name in ["a.opus", "a.webm"] {
        let got = read_every_way(&studio, name);
        assert_eq!(got.len(), tone.len(), "{name}");
        // A shift of one frame would make a difference of 0.08.
        let difference = largest_difference(&got[8000..110_000], &tone[8000..110_000]);
        assert!(difference < 0.04, "{name}: {difference}");
    }
    let got = read_every_way(&studio, "a.mp4");
    assert!(got[..110_000] == studio.by_baton("a.opus")[..110_000]);
}

#[test]
fn other_lossy_tracks_are_as_ffmpeg_decodes_them() {
    let (studio, _) = studio_with_tone();
    studio.run(
        "ff -i in.wav -c:a libmp3lame a.mka -aac_pns 0 -c:a aac b.mka -c:a libvorbis c.webm -c:a mp2 d.mka \\
            -c:a libmp3lame -movflags faststart e.mp4 -c:a libmp3lame -movflags faststart f.mov g.mp2",
    );
    for name in [
        "a.mka", "b.mka", "c.webm", "d.mka", "e.mp4", "f.mov", "g.mp2",
    ] {
        let (got, want) = (read_every_way(&studio, name), studio.by_ffmpeg(name));
        // ffmpeg leaves in the padding after an edit, and decodes MP2 to 16 bits.
        assert!(
            got.len() >= 2 * FRAMES && got.len().abs_diff(want.len()) <= 2 * 1152,
            "{name}"
        );
        let difference = largest_difference(&got[..2 * FRAMES], &want[..2 * FRAMES]);
        assert!(difference < 1e-4, "{name}: {difference}");
    }
}

#[test]
fn adpcm_is_as_ffmpeg_decodes_it_and_ends_where_its_header_says() {
    let (studio, _) = studio_with_tone();
    for (name, encoding) in [("ms.wav", "ms-adpcm"), ("ima.wav", "ima-adpcm")] {
        studio.run(&format!("sox -V1 in.wav -e {encoding} {name}"));
        let (got, want) = (read_every_way(&studio, name), studio.by_ffmpeg(name));
        assert!(got.len() >= 2 * FRAMES && want.starts_with(&got), "{name}");
    }
}

#[test]
fn surround_tracks_come_out_in_wav_order() {
    let studio = Studio::new();
    studio.run(
        "sox -n -r 48000 -c 6 -b 16 in.wav synth 0.2 sine 300 sine 400 sine 500 sine 60 sine 700 sine 800 gain -6
         ff -i in.wav a.opus b.webm -c:a flac c.mka -c:a alac d.mka e.caf -c:a alac f.caf -c:a pcm_s16le g.mov",
    );
    let want = studio.samples("in.wav");
    for name in [
        "a.opus", "b.webm", "c.mka", "d.mka", "e.caf", "f.caf", "g.mov",
    ] {
        let got = studio.by_baton(name);
        assert_eq!(got.len(), want.len(), "{name}");
        assert!(
            largest_difference(&got[12_000..48_000], &want[12_000..48_000]) < 0.2,
            "{name}"
        );
    }
}

#[test]
fn a_damaged_cluster_becomes_silence_and_the_rest_stays_in_time() {
    let (studio, _) = studio_with_tone();
    studio.run("ff -i in.wav -c:a flac -cluster_time_limit 100 in.mka");
    let (whole, mut file) = (studio.by_baton("in.mka"), studio.read("in.mka"));
    let clusters = (0..file.len()).filter(|&at| file[at..].starts_with(b"\x1f\x43\xb6\x75"));
    let third = clusters.collect::<Vec<_>>()[2];
    file[third..third + 40].fill(0);
    studio.write("in.mka", file);
    studio.says(0, "damaged frames", "baton render in.mka out.wav");
    let got = studio.samples("out.wav");
    assert_eq!(got.len(), whole.len());
    let changed = Vec::from_iter(got.iter().zip(&whole).filter(|(got, want)| got != want));
    assert!(changed.len() < FRAMES / 2 && changed.iter().all(|(got, _)| **got == 0.0));
}
