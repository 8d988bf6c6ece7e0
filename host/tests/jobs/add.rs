//! `add`, against sums worked out here and against sox.

use crate::studio::{Studio, largest_difference, noise, sine};

/// A second of mono noise at 48 kHz as `in.wav`.
fn studio() -> (Studio, Vec<f64>) {
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 1, &noise(48_000, 0.25));
    let input = studio.samples("in.wav");
    (studio, input)
}

fn render(studio: &Studio, arguments: &str) -> Vec<f64> {
    studio.run(&format!("baton render in.wav out.wav --force {arguments}"));
    studio.samples("out.wav")
}

/// `input`, lengthened as need be, with `added` on top from frame `at`.
fn summed(input: &[f64], added: impl IntoIterator<Item = f64>, at: usize) -> Vec<f64> {
    let mut sum = input.to_vec();
    for (sample, frame) in added.into_iter().zip(at..) {
        sum.resize(sum.len().max(frame + 1), 0.0);
        sum[frame] += sample;
    }
    sum
}

#[test]
fn a_file_lands_on_its_frame_past_any_latency_and_the_render_waits_for_it() {
    let (studio, input) = studio();
    let tone = sine(440.0, 48_000, 30_000);
    studio.write_floats("tone.wav", 48_000, 1, &tone);
    let want = summed(&input, tone.iter().map(|sample| 0.1 * sample), 36_000);
    for rack in [
        "add tone.wav at=0.75s gain=-20dB",
        "limiter 12; add tone.wav at=0:00.75 { gain -20; limiter 12 }",
        "add tone.wav at=36000samples gain=-20dB; chain bypass { add tone.wav at=9s }",
    ] {
        let got = render(&studio, &format!("-e '{rack}' --tail none --block 100"));
        assert!(largest_difference(&got, &want) < 1e-6, "{rack}");
    }
    let got = render(
        &studio,
        "-e 'add tone.wav at=0.75s gain=-20dB' --start 0.9s",
    );
    assert!(largest_difference(&got, &want[43_200..]) < 1e-6);
    let got = render(
        &studio,
        "-e 'add tone.wav at=0.75s gain=-20dB' --duration 0.8s",
    );
    assert!(largest_difference(&got, &want[..38_400]) < 1e-6);
}

#[test]
fn a_body_counts_time_from_the_start_of_its_file() {
    let (studio, input) = studio();
    studio.write_floats("dc.wav", 48_000, 1, &[0.5; 9600]);
    let got = render(
        &studio,
        "-e 'add dc.wav at=0.5s { gain ramp(0: -20, 0.2: 0) }'",
    );
    let rising = (0..9600).map(|frame| 0.05 * 10_f64.powf(f64::from(frame) / 9600.0));
    assert!(largest_difference(&got, &summed(&input, rising, 24_000)) < 1e-5);
}

#[test]
fn a_loop_at_another_rate_has_no_seam_and_ends_with_the_input() {
    let (studio, input) = studio();
    studio.write_floats("cycles.wav", 44_100, 1, &sine(1000.0, 44_100, 4410));
    let got = render(&studio, "-e 'add cycles.wav loop'");
    let want = summed(&input, sine(1000.0, 48_000, 48_000), 0);
    assert!(largest_difference(&got[1000..], &want[1000..]) < 1e-5);
    let with_tail = render(&studio, "-e 'delay 100ms feedback=0%; add cycles.wav loop'");
    assert!(
        (52_800..53_000).contains(&with_tail.len()),
        "{}",
        with_tail.len()
    );
}

#[test]
fn a_long_file_streams_in_little_memory_and_matches_sox() {
    let (studio, _) = studio();
    studio.run(
        "sox -n -r 44100 -c 2 -b 16 long.wav synth 300 sine 300 sine 5000 gain -12
         sox long.wav -e float -b 32 mono.wav rate -v 48000 remix - pad 0.5
         sox -V1 -m -v 1 in.wav -v 1 mono.wav want.wav trim 0 20",
    );
    // The file alone would take 106 MB.
    studio.run("ulimit -d 60000; baton render in.wav out.wav -j 1 -e 'add long.wav at=0.5s'");
    let (got, want) = (studio.samples("out.wav"), studio.samples("want.wav"));
    assert_eq!(got.len(), 300 * 48_000 + 24_000);
    assert!(largest_difference(&got[30_000..want.len()], &want[30_000..]) < 1e-4);
    let threaded = render(
        &studio,
        "-j 2 -e 'add long.wav at=0.5s; gain 0' --start 0.75s",
    );
    assert!(largest_difference(&threaded, &got[36_000..]) < 1e-6);
    studio.run(
        "baton check --channels 1 --rate 44100 -e 'add long.wav' | grep -q 'memory    10[01]'",
    );
}

#[test]
fn channels_go_where_they_belong() {
    let studio = Studio::new();
    let centre = 0.4 / (1.0 + 2_f64.sqrt()) / 2_f64.sqrt();
    for (file, want) in [
        (&[0.2][..], &[0.2, 0.2][..]),
        (&[0.2, 0.4], &[0.3]),
        (&[0.2, 0.4], &[0.2, 0.4, 0.0, 0.0, 0.0, 0.0]),
        (&[0.0, 0.0, 0.4, 0.9, 0.0, 0.0], &[centre, centre]),
    ] {
        studio.write_floats("in.wav", 48_000, want.len() as u16, &vec![0.0; want.len()]);
        studio.write_floats("add.wav", 48_000, file.len() as u16, file);
        assert!(
            largest_difference(&render(&studio, "-e 'add add.wav'"), want) < 1e-6,
            "{file:?}"
        );
    }
}

#[test]
fn a_missing_empty_or_mismatched_file_leaves_no_output() {
    let studio = Studio::new();
    studio.write_floats("in.wav", 48_000, 6, &[0.0; 6]);
    studio.write_floats("empty.wav", 48_000, 1, &[]);
    studio.write_floats("quad.wav", 48_000, 4, &[0.0; 4]);
    studio.write("nothing.wav", "");
    for (file, message) in [
        ("quod.wav", "did you mean `quad.wav`?"),
        ("nothing.wav", "nothing.wav"),
        ("empty.wav", "no audio"),
        ("quad.wav", "matrix"),
    ] {
        studio.says(
            2,
            message,
            &format!("baton render in.wav out.wav -e 'add {file}'"),
        );
        assert!(!studio.path("out.wav").exists());
    }
    let script = "baton render in.wav quad.wav --force -e 'add quad.wav { matrix stereo }'";
    studio.says(1, "quad.wav", script);
}
