//! `--normalize` and `baton info`, against ffmpeg's meter and closed forms.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use crate::studio::{Studio, largest_difference, noise, shared_audio, sine};

/// Integrated loudness and true peak.
fn ffmpeg_levels(studio: &Studio, name: &str) -> (f64, f64) {
    let log = studio.text(&format!(
        "ff -i {name} -af ebur128=peak=true:metadata=1,ametadata=print:file=- -f null -"
    ));
    let last = |key: &str| -> f64 {
        log.lines()
            .rev()
            .find_map(|line| line.strip_prefix(key))
            .unwrap()
            .parse()
            .unwrap()
    };
    let peaks = log
        .lines()
        .filter(|line| line.starts_with("lavfi.r128.true_peaks_ch"));
    let peak = peaks
        .map(|line| line.split_once('=').unwrap().1.parse().unwrap())
        .fold(0.0, f64::max);
    (last("lavfi.r128.I="), 20.0 * peak.log10())
}

fn assert_holds(studio: &Studio, command: &str, lufs: f64, ceiling_db: f64) {
    studio.says(
        0,
        "",
        &format!("{command} out.wav --force --normalize {lufs}LUFS --true-peak {ceiling_db}dB"),
    );
    let (loudness, peak_db) = ffmpeg_levels(studio, "out.wav");
    assert!(
        (loudness - lufs).abs() <= 0.1 && peak_db <= ceiling_db,
        "{command}: {loudness} LUFS, {peak_db} dBTP"
    );
}

#[test]
fn gain_alone_is_used_when_it_keeps_the_ceiling() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 2, &noise(200_000, 0.01));
    assert_holds(&studio, "cat in.wav | baton render -", -16.0, -1.0);
    let (input, output) = (studio.samples("in.wav"), studio.samples("out.wav"));
    let scaled: Vec<f64> = input
        .iter()
        .map(|sample| sample * output[0] / input[0])
        .collect();
    assert!(largest_difference(&output, &scaled) < 1e-6);
}

#[test]
fn both_levels_hold_when_peaks_must_be_limited() {
    let studio = Studio::new();
    let bursts = noise(100_000, 0.5)
        .into_iter()
        .enumerate()
        .map(|(n, x)| x * 0.9992f64.powi(n as i32 % 9000));
    studio.write_floats("in.wav", 44_100, 1, &bursts.collect::<Vec<_>>());
    assert_holds(&studio, "baton render in.wav --format s16", -16.0, -1.0);
    assert_eq!(studio.samples("out.wav").len(), 100_000);
    assert_holds(
        &studio,
        "baton render pink --duration 2 --rate 96k --channels 6 -e 'gain -70'",
        -12.0,
        -6.0,
    );
    studio.says(
        0,
        "dB of limiting",
        "baton render in.wav loud.wav --normalize -11LUFS",
    );
    assert_holds(&studio, "baton render white --duration 2", -6.0, -2.0);
    let Some(folder) = shared_audio() else { return };
    for (name, lufs) in [
        ("drums_loop_compus.flac", -14.0),
        ("speech_librispeech_5703.ogg", -16.0),
    ] {
        let path = folder.join("material").join(name);
        assert_holds(
            &studio,
            &format!("baton render '{}' --duration 4", path.display()),
            lufs,
            -1.0,
        );
    }
}

#[test]
fn a_level_that_cannot_be_set_is_never_passed_off_as_set() {
    let studio = Studio::new();
    studio.write_floats("silent.wav", 48_000, 1, &[0.0; 48_000]);
    studio.says(
        0,
        "silent",
        "baton render silent.wav a.wav --normalize -16LUFS",
    );
    assert!(studio.samples("a.wav") == [0.0; 48_000]);
    studio.says(
        0,
        "no measurable loudness",
        "baton render sine b.wav --duration 0.1 --level 0 --normalize -16LUFS",
    );
    assert!(
        studio
            .samples("b.wav")
            .iter()
            .all(|sample| sample.abs() < 0.892)
    );
    studio.says(
        1,
        "cannot reach",
        "baton render sine c.wav --duration 0.5 --normalize -5LUFS --true-peak -20dB",
    );
    assert!(!studio.path("c.wav").exists());
}

#[test]
fn a_sample_peak_is_reached_exactly() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 1, &[0.01, -0.04, 0.02]);
    studio.run("baton render in.wav out.wav --normalize -20dB");
    assert!(largest_difference(&studio.samples("out.wav"), &[0.025, -0.1, 0.05]) < 1e-7);
}

#[test]
fn info_measures_peak_true_peak_and_loudness() {
    let studio = Studio::new();
    let near = |value: &serde_json::Value, want: f64, within: f64| {
        (value.as_f64().unwrap() - want).abs() <= within
    };
    // BS.1770: a full-scale 997 Hz sine in one channel reads −3.01.
    studio.write_floats("tone.wav", 48_000, 1, &sine(997.0, 48_000, 96_000));
    let tone = studio.info("tone.wav");
    assert!(
        near(&tone["loudness_lufs"], -9.03, 0.02) && near(&tone["seconds"], 2.0, 0.0),
        "{tone}"
    );
    assert!(studio.text("baton info tone.wav").contains("-9.0 LUFS"));

    // Every sample of this tone lies 3 dB under its crest.
    let fade = |n: i32| f64::from(n.min(4800 - n).min(1000)) / 1000.0;
    let between: Vec<f64> = (0..4800)
        .map(|n| 0.5 * fade(n) * (FRAC_PI_2 * f64::from(n) + FRAC_PI_4).sin())
        .collect();
    studio.write_floats("between.wav", 48_000, 1, &between);
    let info = studio.info("between.wav");
    assert!(
        near(&info["peak_dbfs"], -9.03, 0.01) && near(&info["true_peak_dbtp"], -6.02, 0.1),
        "{info}"
    );
    assert!(info["loudness_lufs"].is_null());

    for layout in ["5.1", "7.1", "quad", "2.1"] {
        studio.run(&format!("baton render pink - --duration 1 --channels 8 | ff -i - -af 'channelmap=channel_layout={layout}' -c:a pcm_f32le surround.wav"));
        assert!(
            near(
                &studio.info("surround.wav")["loudness_lufs"],
                ffmpeg_levels(&studio, "surround.wav").0,
                0.05
            ),
            "{layout}"
        );
    }
}

#[test]
fn a_spectrogram_shows_each_tone_at_its_time_and_frequency() {
    let studio = Studio::new();
    // Long enough for columns to be merged.
    studio.write_floats(
        "in.wav",
        8000,
        1,
        &[sine(1000.0, 8000, 400_000), sine(3000.0, 8000, 400_000)].concat(),
    );
    studio.run("baton info in.wav --spectrogram out.png");
    let mut reader = png::Decoder::new(std::io::Cursor::new(studio.read("out.png")))
        .read_info()
        .unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut pixels).unwrap().width as usize;
    // The plot is 1,200 by 512, from (76, 16).
    let brightest_bin = |x: usize| {
        (0..512)
            .max_by_key(|bin| pixels[3 * ((527 - bin) * width + 76 + x) + 1])
            .unwrap()
    };
    assert_eq!([5, 595, 605, 1195].map(brightest_bin), [128, 128, 384, 384]);
    studio.says(1, "--force", "baton info in.wav --spectrogram out.png");
}
