//! `design=matched`, against the analogue filters' closed forms.

use baton_engine::Format;
use baton_tests::{build, error_db, gain_at, impulse, noise, run, run_text};
use realfft::num_complex::Complex64;

const RATE: f64 = 44_100.0;

/// The gain at `s`, in units of the centre, with 12 dB for those that have a gain.
fn analogue(name: &str, q: f64, s: Complex64) -> f64 {
    let a = 10f64.powf(12.0 / 40.0);
    let (resonator, shelf) = (s * s + s / q + 1.0, a.sqrt() / q * s);
    let response = match name {
        "peak" => (s * s + s * a / q + 1.0) / (s * s + s / (a * q) + 1.0),
        "lowshelf" => a * (s * s + shelf + a) / (a * s * s + shelf + 1.0),
        "highshelf" => a * (a * s * s + shelf + 1.0) / (s * s + shelf + a),
        "lowpass" => 1.0 / resonator,
        "highpass" => s * s / resonator,
        "bandpass" => s / q / resonator,
        "notch" => (s * s + 1.0) / resonator,
        _ => Complex64::ONE,
    };
    response.norm()
}

/// The greatest error in dB up to half the rate, where the analogue gain is over −20 dB.
fn worst_db(name: &str, freq: f64, q: f64, design: &str) -> f64 {
    let gain = if name == "peak" || name.ends_with("shelf") {
        "gain=12"
    } else {
        ""
    };
    let mut rack = build(
        &format!("{name} {freq} q={q} {gain} design={design}"),
        Format::new(44_100, 1),
    );
    let response = run(&mut rack, &impulse(1, 4096, 1.0)).remove(0);
    let errors = (1..=100).filter_map(|step| {
        let share = f64::from(step) / 200.0;
        let want = analogue(name, q, Complex64::i() * share * RATE / freq);
        (want > 0.1).then(|| (20.0 * (gain_at(&response, share).norm() / want).log10()).abs())
    });
    errors.fold(0.0, f64::max)
}

#[test]
fn a_bell_at_16_khz_keeps_its_shape() {
    assert!(worst_db("peak", 16_000.0, 1.0, "cookbook") > 8.0);
    for q in [0.1, 0.5, 1.0, 2.0, 4.0, 16.0] {
        let error = worst_db("peak", 16_000.0, q, "matched");
        assert!(error < 0.35, "q={q}: {error} dB");
    }
}

#[test]
fn every_shape_follows_its_analogue_even_from_beyond_half_the_rate() {
    for name in [
        "peak",
        "lowshelf",
        "highshelf",
        "lowpass",
        "highpass",
        "bandpass",
        "notch",
        "allpass",
    ] {
        for freq in [500.0, 5000.0, 16_000.0, 30_000.0] {
            for q in [0.3, 0.707, 2.0] {
                let error = worst_db(name, freq, q, "matched");
                assert!(error < 0.8, "{name} {freq} q={q}: {error} dB");
            }
        }
    }
}

#[test]
fn a_cut_undoes_a_boost_and_a_notch_is_exact() {
    let input = noise(1, 4000);
    let both = "peak 15k gain=18 bw=1 design=matched; peak 15k gain=-18 bw=1 design=matched";
    assert!(error_db(&run_text(both, &input), &input) < -120.0);
    let response = run_text("notch 21k q=5 design=matched", &impulse(1, 4096, 1.0));
    assert!(gain_at(&response[0], 21.0 / 48.0).norm() < 1e-5);
}
