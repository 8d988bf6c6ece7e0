//! The pitch of the input, against the nearest note.

use ratatui::style::Stylize;
use ratatui::text::Line;
use realfft::RealFftPlanner;

const NOTES: [&str; 12] = [
    "C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B",
];
/// −60 dBFS, as a mean square.
const QUIETEST: f32 = 1e-6;
/// How like itself a sound must be, a period later.
const CLEAREST: f32 = 0.8;
/// A repeat this nearly as good as the best is the period, and the best is a multiple of it.
const AS_GOOD: f32 = 0.93;
const IN_TUNE_CENTS: f32 = 3.0;
/// The share of the way to each new reading that the needle moves.
const SMOOTHING: f32 = 0.35;

pub(super) struct Tuner {
    planner: RealFftPlanner<f32>,
    /// As a MIDI note number.
    note: Option<f32>,
}

impl Tuner {
    pub(super) fn new() -> Self {
        Self {
            planner: RealFftPlanner::new(),
            note: None,
        }
    }

    pub(super) fn update(&mut self, recent: &[f32], rate: f32) {
        let heard = self
            .period(recent)
            .map(|period| 69.0 + 12.0 * (rate / period / 440.0).log2());
        self.note = heard.map(
            |heard| match self.note.filter(|note| (heard - note).abs() < 0.5) {
                Some(note) => note + SMOOTHING * (heard - note),
                None => heard,
            },
        );
    }

    /// In frames, by McLeod and Wyvill's normalised square difference.
    fn period(&mut self, samples: &[f32]) -> Option<f32> {
        let (length, mean) = (
            samples.len(),
            samples.iter().sum::<f32>() / samples.len() as f32,
        );
        let samples = Vec::from_iter(samples.iter().map(|sample| sample - mean));
        let mut power = 2.0 * samples.iter().map(|sample| sample * sample).sum::<f32>();
        if power < 2.0 * QUIETEST * length as f32 {
            return None;
        }
        let mut likeness = samples.clone();
        likeness.resize(2 * length, 0.0);
        let forward = self.planner.plan_fft_forward(2 * length);
        let mut bins = forward.make_output_vec();
        forward.process(&mut likeness, &mut bins).ok()?;
        bins.iter_mut().for_each(|bin| *bin = bin.norm_sqr().into());
        self.planner
            .plan_fft_inverse(2 * length)
            .process(&mut bins, &mut likeness)
            .ok()?;
        likeness.truncate(length / 2);
        for (lag, value) in likeness.iter_mut().enumerate() {
            *value /= length as f32 * power;
            power -= samples[lag].powi(2) + samples[length - 1 - lag].powi(2);
        }
        // Each peak's lag and height, between the frames.
        let first = likeness.iter().position(|&value| value < 0.0)?;
        let peaks = Vec::from_iter(likeness.windows(3).enumerate().skip(first).filter_map(
            |(lag, near)| {
                let (before, top, after) = (near[0], near[1], near[2]);
                let shift = (top > before && top >= after)
                    .then(|| (after - before) / (4.0 * top - 2.0 * (before + after)))?;
                Some((
                    lag as f32 + 1.0 + shift,
                    top + shift * (after - before) / 4.0,
                ))
            },
        ));
        let best = peaks.iter().map(|peak| peak.1).fold(0.0, f32::max);
        let (period, _) = *peaks
            .iter()
            .find(|peak| peak.1 >= (AS_GOOD * best).max(CLEAREST))?;
        // Later repeats divide the error, which a short period needs.
        Some(peaks.iter().filter(|peak| peak.1 >= AS_GOOD * best).fold(
            period,
            |period, &(lag, _)| {
                let count = (lag / period).round();
                if (lag / period - count).abs() < 0.1 {
                    lag / count
                } else {
                    period
                }
            },
        ))
    }

    pub(super) fn line(&self, width: u16) -> Line<'static> {
        let Some(note) = self.note else {
            return "tuner: play a note".dim().into();
        };
        let (nearest, cents) = (note.round() as usize, 100.0 * (note - note.round()));
        let name = format!("{}{}", NOTES[nearest % 12], nearest as i32 / 12 - 1);
        let title = format!("{name:3} {:+3} cents ", cents.round() as i32);
        let half = (usize::from(width).saturating_sub(title.len() + 1) / 2).min(50);
        let needle = (half as f32 * (1.0 + cents / 50.0)).round() as usize;
        let scale = (0..=2 * half).map(|cell| match cell {
            _ if cell == needle => '█',
            _ if cell == half => '┃',
            _ => '·',
        });
        let text = title + &String::from_iter(scale);
        if cents.abs() < IN_TUNE_CENTS {
            text.green()
        } else {
            text.yellow()
        }
        .bold()
        .into()
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use super::*;

    #[test]
    fn a_string_with_a_weak_fundamental_is_read_within_a_cent() {
        // A five-string bass's lowest, a guitar's lowest, and one far up its neck.
        for (hertz, reading) in [
            (30.868, "B0   +0"),
            (81.0, "E2  -30"),
            (440.0, "A4   +0"),
            (1326.0, "E6  +10"),
        ] {
            let partial = |frame: usize, n: f32| (TAU * n * hertz * frame as f32 / 48e3 + n).sin();
            let string = |frame| {
                0.01 + 0.04 * partial(frame, 1.0)
                    + 0.1 * partial(frame, 2.0)
                    + 0.05 * partial(frame, 3.0)
            };
            let mut tuner = Tuner::new();
            tuner.update(&Vec::from_iter((0..4096).map(string)), 48e3);
            assert!(
                tuner.line(40).to_string().starts_with(reading),
                "{}",
                tuner.line(40)
            );
        }
        let mut tuner = Tuner::new();
        tuner.update(&baton_conformance::noise(1, 4096)[0], 48e3);
        assert_eq!(tuner.note, None);
    }
}
