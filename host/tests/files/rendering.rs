//! Tails, latency, excerpts, rate conversion and threads.

use baton_engine::{Block, Effect, Error, Rack, Stage};
use baton_host::render::{Options, render_file};

use crate::studio::{Studio, largest_difference, noise, sine};

fn impulse(at: usize, frames: usize) -> Vec<f64> {
    (0..frames)
        .map(|n| if n == at { 0.5 } else { 0.0 })
        .collect()
}

fn render(studio: &Studio, options: &str) -> Vec<f64> {
    studio.run(&format!("baton render in.wav out.wav --force {options}"));
    studio.samples("out.wav")
}

#[test]
fn an_echo_is_in_the_output_unless_the_tail_says_otherwise() {
    let studio = Studio::new();
    let input = noise(48_000, 0.5);
    studio.write_floats("in.wav", 48_000, 1, &input);
    let delay = "-e 'delay time=500ms feedback=0% mix=100%'";
    let want = [vec![0.0; 24_000], input, vec![0.0; 24_000]].concat();
    for (tail, frames) in [
        ("auto", 72_000),
        ("none", 48_000),
        ("100ms", 52_800),
        ("1", 96_000),
    ] {
        let got = render(&studio, &format!("{delay} --tail {tail}"));
        assert!(largest_difference(&got, &want[..frames]) < 1e-6, "{tail}");
    }
    assert_eq!(render(&studio, "-e 'gain -3; limiter'").len(), 48_000);
    assert!(
        render(&studio, "--tail 3samples") == [studio.samples("in.wav"), vec![0.0; 3]].concat()
    );
}

#[test]
fn the_tail_ends_with_the_last_audible_echo_at_any_block_size() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 8000, 1, &impulse(0, 10));
    for block in [1, 257, 65_536] {
        let got = render(
            &studio,
            &format!("-e 'delay time=3s feedback=10% mix=100%; limiter' --block {block}"),
        );
        // The echoes are 0.5, 0.05, … and the fifth, at −86 dBFS, is the last over −96.
        let mut want = vec![0.0; 5 * 24_000 + 1];
        (0..5).for_each(|echo| want[24_000 * (echo + 1)] = 0.5 * 0.1f64.powi(echo as i32));
        assert!(largest_difference(&got, &want) < 1e-7, "block {block}");
    }
}

#[test]
fn a_tail_is_stopped_at_a_minute_with_a_warning_only_if_sound_is_lost() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 8000, 1, &impulse(0, 10));
    studio.says(
        0,
        "stopped at 60 s",
        "baton render in.wav out.wav -e 'delay time=7s feedback=90%'",
    );
    assert_eq!(studio.samples("out.wav").len(), 10 + 60 * 8000);
    let got = render(
        &studio,
        "-e 'repeat 4 { delay time=10s feedback=0% mix=100% }'",
    );
    assert!(got == impulse(320_000, 320_001));
}

#[test]
fn latency_is_compensated_even_when_it_is_longer_than_the_input() {
    let studio = Studio::new();
    for (input, limiters) in [(impulse(1000, 40_000), 1), (impulse(5, 10), 100)] {
        studio.write_floats("in.wav", 48_000, 1, &input);
        assert!(render(&studio, &format!("-e 'repeat {limiters} {{ limiter }}'")) == input);
    }
}

#[test]
fn float_files_of_either_width_serve_as_impulse_responses() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 1, &[0.5]);
    studio.write_floats("f32.wav", 48_000, 1, &[0.0, 1.5, -0.25]);
    studio.run("ff -i f32.wav -c:a pcm_f64le f64.wav");
    for name in ["f32.wav", "f64.wav"] {
        let got = render(&studio, &format!("-e 'convolve {name}'"));
        assert!(
            largest_difference(&got, &[0.0, 0.75, -0.125]) < 1e-6,
            "{name}"
        );
    }
}

#[test]
fn a_filter_above_a_files_nyquist_is_a_warning_and_does_nothing() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 16_000, 1, &noise(1000, 0.5));
    studio.says(
        0,
        "warning",
        "baton render in.wav out.wav -e 'lowpass 12kHz'",
    );
    assert!(largest_difference(&studio.samples("out.wav"), &studio.samples("in.wav")) < 1e-6);
}

#[test]
fn the_output_does_not_depend_on_the_number_of_threads() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 44_100, 2, &noise(200_000, 0.9));
    let rack = "-e 'repeat 6 { peak 1k gain=3 q=2; delay time=7ms feedback=30%; limiter -6 }' --format s24";
    let alone = render(&studio, &format!("{rack} --jobs 1"));
    assert!(alone.len() > 200_000);
    for jobs in [2, 5] {
        assert!(render(&studio, &format!("{rack} --jobs {jobs}")) == alone);
    }
}

#[test]
fn an_excerpt_is_exact_from_any_input() {
    let studio = Studio::new();
    studio.write_floats("float.wav", 8000, 2, &noise(40_000, 0.5));
    studio.run("baton render float.wav in.wav --format s16; baton render in.wav in.flac");
    let whole = studio.samples("in.wav");
    for command in [
        "baton render in.wav",
        "baton render in.flac",
        "cat in.wav | baton render -",
    ] {
        studio.run(&format!(
            "{command} out.wav --force --start 1.5 --duration 0.9s"
        ));
        assert!(
            studio.samples("out.wav") == whole[24_000..38_400],
            "{command}"
        );
        studio.run(&format!(
            "{command} out.wav --force --start 0:02 --duration 1h"
        ));
        assert!(studio.samples("out.wav") == whole[32_000..], "{command}");
        studio.says(
            1,
            "only 2.500 s long",
            &format!("{command} late.wav --start 3"),
        );
    }
}

#[test]
fn a_new_rate_has_the_exact_length_and_no_shift() {
    let studio = Studio::new();
    for (from, to) in [
        (44_100, 48_000),
        (48_000, 44_100),
        (96_000, 48_000),
        (8000, 192_000),
        (768_000, 8000),
        (8001, 8000),
        (44_101, 48_000),
        (96_000, 44_101),
    ] {
        let (frames, hertz) = (
            if from < 10_000 {
                50_007
            } else {
                from as usize / 2 + 7
            },
            0.95 * f64::from(from.min(to)) / 2.0,
        );
        studio.write_floats("in.wav", from, 1, &sine(hertz, from, frames));
        let got = render(&studio, &format!("--rate {to}"));
        assert_eq!(
            got.len(),
            (frames as f64 * f64::from(to) / f64::from(from)).round() as usize
        );
        let middle = got.len() * 2 / 5..got.len() * 3 / 5;
        let error = largest_difference(&got[middle.clone()], &sine(hertz, to, got.len())[middle]);
        assert!(error < 0.5e-6, "{from} to {to}: {error}");
    }
}

#[test]
fn a_tone_just_above_the_new_nyquist_is_120_db_down() {
    let studio = Studio::new();
    for (from, to, hertz) in [
        (48_000, 44_100, 22_060.0),
        (48_000, 44_101, 22_060.0),
        (96_000, 48_000, 24_010.0),
        (96_000, 16_000, 30_000.0),
    ] {
        studio.write_floats("in.wav", from, 1, &sine(hertz, from, from as usize / 2));
        let got = render(&studio, &format!("--rate {to}"));
        assert!(
            got[2000..got.len() - 2000]
                .iter()
                .all(|sample| sample.abs() < 0.5e-6),
            "{from} to {to}"
        );
    }
}

#[test]
fn a_failing_stage_fails_the_render_and_leaves_no_file() {
    struct FailsLate;
    impl Effect for FailsLate {
        fn process(&mut self, block: &mut Block) -> Result<(), Error> {
            if block.position() > 90_000 {
                Err(Error::new("worn out"))
            } else {
                Ok(())
            }
        }
    }
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 1, &noise(100_000, 0.5));
    for jobs in [1, 3] {
        let mut options = Options::default();
        options.jobs = jobs;
        let result = render_file(
            &studio.path("in.wav"),
            &studio.path("out.wav"),
            &options,
            |format| {
                let mut builder = Rack::builder(format);
                builder.push(Stage::effect(FailsLate));
                Ok(builder.build())
            },
        );
        assert!(result.unwrap_err().to_string().contains("worn out"));
        assert_eq!(studio.files(), ["in.wav"]);
    }
}

#[test]
fn memory_does_not_grow_with_the_length() {
    let studio = Studio::new();
    // 128 MB of audio pass through 32 MB of data segment.
    let bytes = studio.text(
        "ulimit -d 32000; head -c 128000000 /dev/zero | baton render - - --raw f64,48k,2 --type raw -e 'gain -1' -j 2 | wc -c",
    );
    assert_eq!(bytes.trim(), "128000000");
}
