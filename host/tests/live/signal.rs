//! Measurements of what was heard.

use std::f64::consts::PI;

pub(crate) fn peak_db(signal: &[f32]) -> f32 {
    20.0 * baton_conformance::peak(signal).log10()
}

/// The first frame above −60 dBFS.
pub(crate) fn onset(signal: &[f32]) -> usize {
    signal
        .iter()
        .position(|sample| sample.abs() > 1e-3)
        .expect("there is only silence")
}

/// Asserts that `heard` holds all of `expected`, somewhere, to within −120 dB of it.
#[track_caller]
pub(crate) fn assert_holds(heard: &[Vec<f32>], expected: &[Vec<f32>]) {
    assert_eq!(heard.len(), expected.len());
    let start = onset(&heard[0]) - onset(&expected[0]);
    for (heard, expected) in heard.iter().zip(expected) {
        let pairs = || heard[start..][..expected.len()].iter().zip(expected);
        let error: f64 = pairs().map(|(a, b)| f64::from(a - b).powi(2)).sum();
        let power: f64 = expected
            .iter()
            .map(|&sample| f64::from(sample).powi(2))
            .sum();
        let (error_db, first) = (
            10.0 * (error / power).log10(),
            pairs().position(|(a, b)| (a - b).abs() > 1e-5),
        );
        assert!(
            error_db < -120.0,
            "off by {error_db} dB, from frame {first:?}"
        );
    }
}

/// The peak above 1 kHz, by an eighth-order Butterworth high-pass that has had 50 ms to settle.
pub(crate) fn treble_db(signal: &[f32], rate: f64) -> f32 {
    let mut signal: Vec<f64> = signal.iter().copied().map(f64::from).collect();
    let k = (PI * 1000.0 / rate).tan();
    for section in 0..4 {
        let damping = 2.0 * (PI * f64::from(2 * section + 1) / 16.0).sin();
        let (mut band, mut low) = (0.0, 0.0);
        for sample in &mut signal {
            *sample = (*sample - (damping + k) * band - low) / (1.0 + k * (damping + k));
            low += 2.0 * k * (band + k * *sample);
            band += 2.0 * k * *sample;
        }
    }
    let settled: Vec<f32> = signal[rate as usize / 20..]
        .iter()
        .map(|&sample| sample as f32)
        .collect();
    peak_db(&settled)
}

#[test]
fn the_click_detector_hears_one_lost_frame() {
    let sine = |frame| (0.25 * (f64::from(frame) * PI / 240.0).sin()) as f32;
    let mut signal: Vec<f32> = (0..9600).map(sine).collect();
    assert!(treble_db(&signal, 48e3) < -130.0);
    signal.remove(4800);
    assert!(treble_db(&signal, 48e3) > -60.0);
}
