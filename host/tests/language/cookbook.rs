//! The Audio EQ Cookbook's responses in closed form.

use std::f64::consts::{LN_2, TAU};

use realfft::num_complex::Complex64;

#[derive(Clone, Copy)]
pub(crate) enum Width {
    Q(f64),
    Octaves(f64),
    Slope(f64),
}

/// A filter as the coefficients of its numerator and denominator.
pub(crate) struct Filter(pub(crate) Vec<f64>, pub(crate) Vec<f64>);

impl Filter {
    pub(crate) fn new(kind: &str, freq: f64, gain: f64, width: Width, rate: f64) -> Self {
        let (w, a) = (TAU * freq / rate, 10_f64.powf(gain / 40.0));
        let (sin, cos) = w.sin_cos();
        let alpha = match width {
            Width::Q(q) => sin / (2.0 * q),
            Width::Octaves(octaves) => sin * (LN_2 / 2.0 * octaves * w / sin).sinh(),
            Width::Slope(s) => sin / 2.0 * ((a + 1.0 / a) * (1.0 / s - 1.0) + 2.0).sqrt(),
        };
        let resonator = |alpha: f64| vec![1.0 + alpha, -2.0 * cos, 1.0 - alpha];
        // One half of a shelf. `side` and `half` flip the signs that tell the four apart.
        let shelf = |side: f64, half: f64, scale: f64| {
            let (even, root) = (
                a + 1.0 + side * half * (a - 1.0) * cos,
                2.0 * a.sqrt() * alpha,
            );
            let odd = -2.0 * (side * half * (a - 1.0) + (a + 1.0) * cos);
            vec![scale * (even + root), scale * odd, scale * (even - root)]
        };
        let over_resonator = |b: [f64; 3]| Self(b.into(), resonator(alpha));
        match kind {
            "peak" => Self(resonator(alpha * a), resonator(alpha / a)),
            "lowshelf" => Self(shelf(-1.0, 1.0, a), shelf(-1.0, -1.0, 1.0)),
            "highshelf" => Self(shelf(1.0, 1.0, a), shelf(1.0, -1.0, 1.0)),
            "lowpass" => over_resonator([0.5, 1.0, 0.5].map(|b| b * (1.0 - cos))),
            "highpass" => over_resonator([0.5, -1.0, 0.5].map(|b| b * (1.0 + cos))),
            "bandpass" => over_resonator([alpha, 0.0, -alpha]),
            "notch" => over_resonator([1.0, -2.0 * cos, 1.0]),
            "allpass" => Self(resonator(-alpha), resonator(alpha)),
            _ => panic!("no closed form for {kind}"),
        }
    }

    pub(crate) fn gain(db: f64) -> Self {
        Self(vec![10_f64.powf(db / 20.0)], vec![1.0])
    }

    fn at(&self, share_of_rate: f64) -> Complex64 {
        let delay = Complex64::cis(-TAU * share_of_rate);
        let sum = |terms: &[f64]| {
            terms
                .iter()
                .rfold(Complex64::ZERO, |sum, x| sum * delay + x)
        };
        sum(&self.0) / sum(&self.1)
    }
}

/// Checks one trace of a plot against filters in series, to 0.01 dB and 0.1°, down to −70 dB.
#[track_caller]
pub(crate) fn assert_follows(rows: &[Vec<f64>], trace: usize, filters: &[Filter], rate: f64) {
    for row in rows {
        let (freq, db, degrees) = (row[0], row[1 + 2 * trace], row[2 + 2 * trace]);
        let expected: Complex64 = filters
            .iter()
            .map(|filter| filter.at(freq / rate))
            .product();
        let measured = Complex64::from_polar(10_f64.powf(db / 20.0), degrees.to_radians());
        let allowed = 0.00115 * expected.norm().max(3e-4);
        assert!(
            (measured - expected).norm() < allowed,
            "at {freq} Hz: {db} dB, {degrees}°, not {} dB, {}°",
            20.0 * expected.norm().log10(),
            expected.arg().to_degrees()
        );
    }
}
