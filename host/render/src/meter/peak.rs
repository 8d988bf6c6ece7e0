//! The highest sample, and the highest point between samples at about 192 kHz.

use std::f64::consts::PI;

use baton_files::Spec;

/// The interpolator's length at the higher rate.
const TAPS: usize = 48;
/// Frames that are interpolated, or passed over, together.
const RUN: usize = 64;

#[derive(Debug)]
pub(super) struct Peaks {
    /// The taps for each point between two samples, the oldest sample's first.
    phases: Vec<Vec<f32>>,
    /// No point is more than this times the samples around it.
    most_gain: f32,
    /// The end of what each channel has had.
    histories: Vec<Vec<f32>>,
    line: Vec<f32>,
    pub(super) sample: f32,
    pub(super) between: f32,
}

impl Peaks {
    pub(super) fn new(spec: Spec, true_peak: bool) -> Self {
        let factor = match spec.rate {
            ..96_000 if true_peak => 4,
            ..192_000 if true_peak => 2,
            _ => 1,
        };
        // A sinc under a Hann window.
        let tap = |index: usize| {
            let offset = PI * (index as f64 - TAPS as f64 / 2.0);
            let angle = offset / factor as f64;
            ((offset / TAPS as f64).cos().powi(2) * angle.sin() / angle) as f32
        };
        let phase = |first| (first..TAPS).step_by(factor).rev().map(tap).collect();
        let phases: Vec<Vec<f32>> = (1..factor).map(phase).collect();
        let gains = phases
            .iter()
            .map(|taps| taps.iter().map(|tap| tap.abs()).sum());
        Self {
            most_gain: gains.fold(0.0, f32::max),
            phases,
            histories: vec![vec![0.0; TAPS / factor - 1]; spec.channels],
            line: Vec::new(),
            sample: 0.0,
            between: 0.0,
        }
    }

    pub(super) fn add(&mut self, planes: &[&[f32]]) {
        fearless_simd::dispatch!(fearless_simd::Level::new(), _ => {
            for (channel, plane) in planes.iter().enumerate() {
                self.sample = self.sample.max(highest(plane));
                if !self.phases.is_empty() {
                    self.interpolate(channel, plane);
                }
            }
        });
    }

    #[inline(always)]
    fn interpolate(&mut self, channel: usize, plane: &[f32]) {
        let (line, history) = (&mut self.line, &mut self.histories[channel]);
        let reach = history.len();
        line.clear();
        line.extend_from_slice(history);
        line.extend_from_slice(plane);
        history.copy_from_slice(&line[plane.len()..]);
        line.resize(line.len() + RUN, 0.0);
        for start in (0..plane.len()).step_by(RUN) {
            let samples = &line[start..][..reach + RUN];
            if highest(samples) * self.most_gain <= self.between.max(self.sample) {
                continue;
            }
            for taps in &self.phases {
                let mut points = [0.0; RUN];
                for (tap, samples) in taps.iter().zip(samples.array_windows::<RUN>()) {
                    for index in 0..RUN {
                        points[index] += tap * samples[index];
                    }
                }
                self.between = self
                    .between
                    .max(highest(&points[..RUN.min(plane.len() - start)]));
            }
        }
    }
}

/// Magnitudes are ordered as their bits are, and a maximum of integers vectorises.
#[inline(always)]
fn highest(samples: &[f32]) -> f32 {
    let mut highest = 0;
    for sample in samples {
        highest = highest.max(sample.abs().to_bits());
    }
    f32::from_bits(highest)
}
