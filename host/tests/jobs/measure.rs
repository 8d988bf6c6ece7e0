//! Test material, and what ffmpeg makes of a result.

use std::f64::consts::{PI, TAU};

use crate::studio::Studio;

#[derive(Debug)]
pub(crate) struct Loudness {
    pub(crate) lufs: f64,
    pub(crate) range_lu: f64,
    pub(crate) true_peak_db: f64,
}

pub(crate) fn loudness(studio: &Studio, name: &str) -> Loudness {
    let meter = "ebur128=peak=true:metadata=1,ametadata=print:file=-";
    let text = studio.text(&format!("ff -i {name} -vn -af {meter} -f null -"));
    let last = |key: &str| -> f64 {
        let mut values = text.lines().filter_map(|line| line.strip_prefix(key));
        values.next_back().expect(key).parse().unwrap()
    };
    Loudness {
        lufs: last("lavfi.r128.I="),
        range_lu: last("lavfi.r128.LRA="),
        true_peak_db: 20.0 * last("lavfi.r128.true_peak=").log10(),
    }
}

pub(crate) fn rms_db(samples: &[f64]) -> f64 {
    10.0 * (samples.iter().map(|x| x * x).sum::<f64>() / samples.len() as f64).log10()
}

/// Something like talk: four voiced syllables a second, each rising from nothing.
pub(crate) fn talk(rate: u32, seconds: f64, peak: f64) -> Vec<f64> {
    let sample = |frame: usize| {
        let time = frame as f64 / f64::from(rate);
        let phase = TAU * 140.0 * time + 6.0 * (TAU * 1.3 * time).sin();
        let voice: f64 = (1..8).map(|n| (phase * f64::from(n)).cos() / 7.0).sum();
        peak * voice * (4.0 * PI * time).sin().abs()
    };
    (0..(seconds * f64::from(rate)) as usize)
        .map(sample)
        .collect()
}

#[track_caller]
pub(crate) fn assert_near(got: f64, want: f64, within: f64) {
    assert!(
        (got - want).abs() <= within,
        "{got} is not within {within} of {want}"
    );
}
