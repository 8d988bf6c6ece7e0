//! Levels of a whole stream: peak, and loudness and true peak after ITU-R BS.1770.
//!
//! It reads as libebur128 does. That library cannot keep up with a render, and holds three seconds
//! of audio for each track of an album.

mod peak;
mod weighting;

use baton_files::Spec;
use baton_files::metadata::Speakers;

use peak::Peaks;
use weighting::Weighting;

/// Levels in decibels. Silence is −∞, as is the loudness of anything under 0.4 s or −70 LUFS.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Levels {
    /// The highest sample, in dBFS.
    pub peak_db: f64,
    /// The highest point between samples too, in dBTP.
    pub true_peak_db: f64,
    /// The integrated loudness.
    pub loudness_lufs: f64,
    /// The loudness range, after EBU Tech 3342.
    pub range_lu: f64,
}

impl Levels {
    /// The levels of several streams, gated as one.
    pub(crate) fn of_all<'a>(readings: impl Iterator<Item = &'a Reading> + Clone) -> Self {
        // Blocks of so many tenths of a second, over the absolute gate and then a relative one.
        let gated = |tenths: usize, step: usize, share: f64| {
            let blocks =
                (readings.clone()).flat_map(|one| one.powers.windows(tenths).step_by(step));
            let powers = blocks.map(mean);
            let mut powers: Vec<_> = powers.filter(|&power| lufs(power) >= -70.0).collect();
            let gate = share * mean(&powers);
            powers.retain(|&power| power >= gate);
            powers
        };
        let mut short_term = gated(30, 10, 0.01);
        short_term.sort_by(f64::total_cmp);
        let range_lu = short_term.len().checked_sub(1).map_or(0.0, |last| {
            let at = |share: f64| lufs(short_term[(last as f64 * share).round() as usize]);
            at(0.95) - at(0.1)
        });
        let highest = |level: fn(&Reading) -> f64| {
            (readings.clone().map(level)).fold(f64::NEG_INFINITY, f64::max)
        };
        Self {
            peak_db: highest(|one| one.peak_db),
            true_peak_db: highest(|one| one.true_peak_db),
            loudness_lufs: lufs(mean(&gated(4, 1, 0.1))),
            range_lu,
        }
    }
}

fn mean(powers: &[f64]) -> f64 {
    powers.iter().sum::<f64>() / powers.len().max(1) as f64
}

fn lufs(power: f64) -> f64 {
    10.0 * power.log10() - 0.691
}

/// All that a meter has heard.
#[derive(Clone, Debug)]
pub(crate) struct Reading {
    /// The weighted power of each tenth of a second.
    powers: Vec<f64>,
    peak_db: f64,
    pub(crate) true_peak_db: f64,
}

impl Reading {
    pub(crate) fn levels(&self) -> Levels {
        Levels::of_all([self].into_iter())
    }
}

#[derive(Debug)]
pub struct Meter {
    weighting: Weighting,
    peaks: Peaks,
}

impl Meter {
    /// Without `true_peak`, the sample peak stands in for it.
    pub fn new(spec: Spec, speakers: Speakers, true_peak: bool) -> Self {
        Self {
            weighting: Weighting::new(
                spec.rate,
                speakers.loudness_weights(spec.channels).collect(),
            ),
            peaks: Peaks::new(spec, true_peak),
        }
    }

    pub fn add(&mut self, planes: &[&[f32]]) {
        self.weighting.add(planes);
        self.peaks.add(planes);
    }

    pub fn levels(&self) -> Levels {
        self.reading().levels()
    }

    pub(crate) fn reading(&self) -> Reading {
        let decibels = |level: f32| 20.0 * f64::from(level).log10();
        Reading {
            powers: self.weighting.powers.clone(),
            peak_db: decibels(self.peaks.sample),
            true_peak_db: decibels(self.peaks.sample.max(self.peaks.between)),
        }
    }
}

#[cfg(test)]
mod tests {
    use ebur128::{EbuR128, Mode};

    use super::*;

    /// Noise that swells and fades, with a stretch of silence.
    fn sound(rate: u32, seed: u32) -> Vec<f32> {
        let mut state = seed;
        let sample = |frame: u32| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let swell = (frame as f32 / rate as f32 * 0.7).sin().max(0.0).powi(2);
            state as i32 as f32 / i32::MAX as f32 * swell * 0.5
        };
        (0..rate * 10).map(sample).collect()
    }

    #[test]
    fn it_reads_as_libebur128_does() {
        for (rate, channels) in [
            (8000, 6),
            (11_025, 1),
            (44_100, 2),
            (96_000, 1),
            (192_000, 1),
        ] {
            let planes: Vec<_> = (0..channels).map(|seed| sound(rate, seed)).collect();
            let spec = Spec::new(rate, planes.len()).unwrap();
            let mut ours = Meter::new(spec, Speakers::Unknown, true);
            let mut theirs =
                EbuR128::new(channels, rate, Mode::I | Mode::LRA | Mode::TRUE_PEAK).unwrap();
            let mut at = 0;
            for frames in [1, 7, 300, 5000].into_iter().cycle() {
                let end = planes[0].len().min(at + frames);
                let piece: Vec<_> = planes.iter().map(|plane| &plane[at..end]).collect();
                ours.add(&piece);
                theirs.add_frames_planar_f32(&piece).unwrap();
                if std::mem::replace(&mut at, end) == end {
                    break;
                }
            }
            let levels = ours.levels();
            let peaks = (0..channels).map(|channel| theirs.true_peak(channel).unwrap());
            for (ours, theirs) in [
                (levels.loudness_lufs, theirs.loudness_global().unwrap()),
                (levels.range_lu, theirs.loudness_range().unwrap()),
                (
                    levels.true_peak_db,
                    20.0 * peaks.fold(0.0, f64::max).log10(),
                ),
            ] {
                assert!((ours - theirs).abs() < 1e-5, "{rate}: {ours}, {theirs}");
            }
        }
    }
}
