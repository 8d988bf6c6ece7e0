//! The gains that leave a spectrum's envelope where it was when its partials move.
//!
//! The envelope joins the peaks by straight lines in decibels. It skips those that it would have to
//! bend sharply to reach, which are the noise between harmonics, and so needs no pitch.

use std::ops::Range;

use super::resources::{OutOfMemory, Resources};
use super::schedule::Task;

/// Levels are base-2 logarithms of power.
const DB: f32 = 0.332_193;
/// A peak may lie this far below the line between its neighbours, times its distance in Hz from each.
const BEND: f32 = 2e-4 * DB;
/// The most that a partial is raised or lowered, before the whole is brought back to its level.
const RANGE: f32 = 30.0 * DB;

/// Each counts in bins.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    Trace,
    Join,
    Compare,
}

pub(crate) struct Formants {
    /// [`BEND`], for distances in bins.
    bend: f32,
    /// The bin and level of each peak on the envelope.
    corners: Box<[[f32; 2]]>,
    count: usize,
    /// The first corner that [`Step::Join`] has not passed.
    next: usize,
    levels: Box<[f32]>,
    gains: Box<[f32]>,
    /// The whole power without the gains and with them, and the gain that makes them equal.
    powers: [f64; 2],
    makeup: f32,
}

impl Formants {
    /// For spectra of this many bins, from 0 Hz to half the rate.
    pub(crate) fn new(resources: Resources<'_>, bins: usize) -> Result<Self, OutOfMemory> {
        let bin_hz = resources.format.rate as f32 / (2 * (bins - 1)) as f32;
        Ok(Self {
            bend: BEND * bin_hz * bin_hz,
            corners: resources.buffer(bins / 2 + 1)?,
            count: 0,
            next: 0,
            levels: resources.buffer(bins)?,
            gains: resources.buffer(bins)?,
            powers: [0.0; 2],
            makeup: 1.0,
        })
    }

    pub(crate) fn tasks(&self) -> [Task<Step>; 3] {
        [
            (Step::Trace, 24.0),
            (Step::Join, 10.0),
            (Step::Compare, 36.0),
        ]
        .map(|(step, cycles)| Task::new(step, 0..self.gains.len(), cycles))
    }

    /// Does these units of a step, for partials whose frequencies will be multiplied by `ratio`.
    #[inline(never)]
    pub(crate) fn work(&mut self, step: Step, bins: Range<usize>, power: &[f32], ratio: f32) {
        let power = &power[..self.gains.len()];
        match step {
            Step::Trace => self.trace(bins, power),
            Step::Join => self.join(bins),
            Step::Compare => self.compare(bins, power, ratio),
        }
    }

    /// For what lies in this bin before it moves.
    #[inline(always)]
    pub(crate) fn gain(&self, bin: usize) -> f32 {
        self.makeup * self.gains[bin]
    }

    fn trace(&mut self, bins: Range<usize>, power: &[f32]) {
        if bins.start == 0 {
            (self.count, self.next, self.powers) = (0, 0, [0.0; 2]);
        }
        for bin in bins.start.max(1)..bins.end.min(power.len() - 1) {
            if !((power[bin] > power[bin - 1]) & (power[bin] >= power[bin + 1])) {
                continue;
            }
            let (high, level) = (bin as f32, power[bin].log2());
            while let [earlier @ .., [middle, dip]] = &self.corners[..self.count] {
                // Below the first peak lies the mirror image of the spectrum.
                let [low, start] = *earlier.last().unwrap_or(&[-high, level]);
                let line = start + (level - start) * (middle - low) / (high - low);
                if line - dip <= self.bend * (middle - low) * (high - middle) {
                    break;
                }
                self.count -= 1;
            }
            self.corners[self.count] = [high, level];
            self.count += 1;
        }
    }

    fn join(&mut self, bins: Range<usize>) {
        let corners = &self.corners[..self.count];
        for bin in bins {
            let at = bin as f32;
            self.next += usize::from(corners.get(self.next).is_some_and(|it| it[0] <= at));
            self.levels[bin] = match (corners[..self.next].last(), corners.get(self.next)) {
                (Some([low, start]), Some([high, end])) => {
                    start + (end - start) * (at - low) / (high - low)
                }
                (Some(&[_, level]), None) | (None, Some(&[_, level])) => level,
                (None, None) => 0.0,
            };
        }
    }

    fn compare(&mut self, bins: Range<usize>, power: &[f32], ratio: f32) {
        let last = self.levels.len() - 1;
        for bin in bins {
            let target = (bin as f32 * ratio).min(last as f32);
            let below = (target as usize).min(last - 1);
            let (low, high) = (self.levels[below], self.levels[below + 1]);
            let change = low + (high - low) * (target - below as f32) - self.levels[bin];
            let gain = (0.5 * change.clamp(-RANGE, RANGE)).exp2();
            self.gains[bin] = gain;
            self.powers[0] += f64::from(power[bin]);
            self.powers[1] += f64::from(power[bin] * gain * gain);
        }
        let [plain, shaped] = self.powers;
        self.makeup = if shaped > 0.0 {
            (plain / shaped).sqrt() as f32
        } else {
            1.0
        };
    }

    /// Writes every page, to spare the audio thread the faults.
    pub(crate) fn touch(&mut self) {
        self.corners.fill([0.0; 2]);
        self.levels.fill(0.0);
        self.gains.fill(0.0);
    }
}
