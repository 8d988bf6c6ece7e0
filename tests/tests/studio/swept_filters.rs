use std::f64::consts::PI;

use realfft::num_complex::Complex64;

use crate::probe::*;

/// The analogue `s` that the bilinear transform gives `hz`, with the cutoff at 1.
fn laplace(hz: f64, cutoff_hz: f64) -> Complex64 {
    Complex64::i() * (PI * hz / RATE).tan() / (PI * cutoff_hz / RATE).tan()
}

#[test]
fn svf_has_the_analogue_prototypes_response() {
    for hz in [100.0, 2000.0, 15_000.0] {
        let s = laplace(hz, 2000.0);
        let (one, band) = (Complex64::ONE, s / 3.0);
        for (mode, zeros) in [
            ("lowpass", one),
            ("highpass", s * s),
            ("bandpass", band),
            ("notch", s * s + one),
            ("allpass", s * s - band + one),
        ] {
            let actual = response(&format!("svf 2k q=3 mode={mode}"), hz);
            assert_near((actual - zeros / (s * s + band + one)).norm(), 0.0, 1e-5);
        }
    }
}

#[test]
fn svf_takes_fast_modulation() {
    let text = "svf freq=lfo(20Hz..20kHz rate=100Hz) q=10";
    assert!(peak(&run_mono(text, &noise(1, SECOND / 2))) < 10.0);
    // A low-pass that has settled on a constant must not thump when it is swept.
    let output = run_mono(text, &[1.0; SECOND / 2]);
    assert!(
        output[SECOND / 4..]
            .iter()
            .all(|sample| (sample - 1.0).abs() < 1e-6)
    );
}

#[test]
fn a_quiet_ladder_has_the_circuits_response() {
    for hz in [100.0, 5000.0, 12_000.0] {
        let s = laplace(hz, 5000.0);
        let pole = (1.0 + s).inv();
        let modes = [
            ("lowpass", pole.powi(4)),
            ("lowpass12", pole.powi(2)),
            ("highpass", (s * pole).powi(4)),
            ("highpass12", (s * pole).powi(2)),
            ("bandpass", 4.0 * s * s * pole.powi(4)),
        ];
        for (mode, forward) in modes {
            let actual = response(&format!("ladder 5k resonance=75% mode={mode}"), hz);
            assert_near(
                (actual - forward / (1.0 + 3.0 * pole.powi(4))).norm(),
                0.0,
                1e-4,
            );
        }
    }
}

#[test]
fn ladder_sings_in_tune_above_full_resonance() {
    for hz in [440, 3000] {
        let output = run_mono(&format!("ladder {hz} resonance=110%"), &impulse(2 * SECOND));
        let bins = spectrum(&output[SECOND..]);
        let loudest = (0..bins.len())
            .max_by(|&a, &b| bins[a].total_cmp(&bins[b]))
            .unwrap();
        assert_near(loudest as f64 / f64::from(hz), 1.0, 0.003);
        assert!((0.1..1.0).contains(&peak(&output[SECOND..])));
    }
    assert!(peak(&run_mono("ladder 440 resonance=95%", &impulse(SECOND))[SECOND / 2..]) < 1e-6);
}
