//! The steady power that lies under each bin.
//!
//! It is the mean of the frames in which the bin and its neighbours are near it, kept within reach
//! of the bin's recent minimum: minima-controlled recursive averaging, after Cohen and Berdugo.

use std::ops::Range;

use super::{greater, lesser};
use crate::dsp::resources::{OutOfMemory, Resources};

/// Bins that are worked on together: the lanes of the widest vector.
pub(super) const GROUP: usize = 16;
pub(super) type Group = [f32; GROUP];

/// A power that stands for none: −200 dB.
pub(super) const TINY: f32 = 1e-20;
/// A neighbourhood reaches this many bins each way.
const REACH: usize = 12;
/// The first frames are only averaged, since their minimum would be mere chance.
const FIRST_FRAMES: u32 = 6;
/// The minimum is over one to two stretches of this many frames.
const STRETCH: u32 = 300;
/// The mean is over about this many frames of noise.
const SPAN: f32 = 120.0;
/// What noise's mean can be, against the minimum of its smoothed power.
const OVER_MINIMUM: Range<f32> = 2.1..5.5;
/// A minimum takes this many frames to sink that far.
const SINKING: f32 = 60.0;

/// What is known of a group of bins.
#[derive(Clone, Copy, Default)]
struct Bins {
    smoothed: Group,
    /// The least of `smoothed` in this stretch and in the last.
    minima: [Group; 2],
    floor: Group,
    /// How many frames the floor is the mean of.
    weight: Group,
    /// The neighbourhood's power against the floor, over the last few frames.
    presence: Group,
    /// The same, but quick to show an onset.
    onset: Group,
}

pub(super) struct Floor {
    bins: usize,
    groups: Box<[Bins]>,
    /// This frame's power, and that against the floor. Each has a group of margin at both ends.
    power: Box<[Group]>,
    excess: Box<[Group]>,
    /// The frames since it last started afresh, with this one. It skips back by whole stretches.
    age: u32,
}

impl Floor {
    pub(super) fn new(resources: Resources<'_>, bins: usize) -> Result<Self, OutOfMemory> {
        let groups = bins.div_ceil(GROUP);
        resources.reserve(groups * size_of::<Bins>())?;
        Ok(Self {
            bins,
            groups: vec![Bins::default(); groups].into(),
            power: resources.buffer(groups + 2)?,
            excess: resources.buffer(groups + 2)?,
            age: 0,
        })
    }

    /// Writes all its memory, so that no page is first touched while it runs.
    pub(super) fn touch(&mut self) {
        self.groups.fill(Bins::default());
        self.power.fill([0.0; GROUP]);
        self.excess.fill([0.0; GROUP]);
    }

    /// Has the next frame taken for the first.
    pub(super) fn restart(&mut self) {
        self.age = 0;
    }

    /// A group's power in this frame, its floor, and its neighbourhood's power against that.
    #[inline(always)]
    pub(super) fn read(&self, group: usize) -> (&Group, &Group, &Group) {
        let bins = &self.groups[group];
        (&self.power[group + 1], &bins.floor, &bins.onset)
    }

    /// Takes in a group's power. When all are in, [`begin`](Self::begin) is next.
    #[inline(always)]
    pub(super) fn take(&mut self, group: usize, mut power: Group) {
        let (floor, mut excess) = (self.groups[group].floor, [1.0; GROUP]);
        for bin in 0..GROUP {
            power[bin] = lesser(power[bin], 1e24);
            if self.age > 0 {
                // One loud bin must not speak for its whole neighbourhood.
                excess[bin] = lesser(power[bin] / floor[bin], 20.0);
            }
        }
        (self.power[group + 1], self.excess[group + 1]) = (power, excess);
    }

    /// Readies it to [`track`](Self::track) the frame that it has taken in.
    pub(super) fn begin(&mut self) {
        self.age += 1;
        if self.age > 2 * STRETCH {
            self.age -= STRETCH;
        }
        let (excess, last) = (self.excess.as_flattened_mut(), GROUP + self.bins - 1);
        for distance in 1..=REACH {
            excess[GROUP - distance] = excess[GROUP + distance];
            excess[last + distance] = excess[last - distance];
        }
    }

    #[inline(always)]
    pub(super) fn track(&mut self, groups: Range<usize>) {
        let age = self.age as f32;
        let (pace, lowest) = (
            age.recip().max(0.3),
            OVER_MINIMUM.start * (age / SINKING).min(1.0),
        );
        for group in groups {
            let power = &self.power.as_flattened()[(group + 1) * GROUP - 1..][..GROUP + 2];
            let around = neighbourhoods(self.excess[group..group + 3].as_flattened());
            let bins = &mut self.groups[group];
            if self.age == 1 {
                *bins = Bins {
                    minima: [[f32::MAX / OVER_MINIMUM.end; GROUP]; 2],
                    presence: [1.0; GROUP],
                    ..Bins::default()
                };
            } else if self.age.is_multiple_of(STRETCH) {
                bins.minima = [[f32::MAX; GROUP], bins.minima[0]];
            }
            for bin in 0..GROUP {
                let near = 0.25 * (power[bin] + power[bin + 2]) + 0.5 * power[bin + 1] + TINY;
                bins.smoothed[bin] += pace * (near - bins.smoothed[bin]);
                bins.presence[bin] += 0.25 * (around[bin] - bins.presence[bin]);
                bins.onset[bin] = greater(bins.presence[bin], 0.55 * around[bin]);
            }
            if self.age <= FIRST_FRAMES {
                bins.floor = bins.smoothed;
            } else {
                bins.learn(&power[1..=GROUP], &around, lowest);
            }
        }
    }
}

impl Bins {
    #[inline(always)]
    fn learn(&mut self, power: &[f32], around: &Group, lowest: f32) {
        for bin in 0..GROUP {
            let (smoothed, floor) = (self.smoothed[bin], self.floor[bin]);
            self.minima[0][bin] = lesser(self.minima[0][bin], smoothed);
            let minimum = lesser(self.minima[0][bin], self.minima[1][bin]);
            let is_noise =
                (smoothed < 4.0 * floor) & (self.presence[bin] < 1.5) & (around[bin] < 2.0);
            let share = if is_noise { 1.0 } else { 0.0 };
            let weight = lesser(greater(self.weight[bin], FIRST_FRAMES as f32) + share, SPAN);
            let mean = floor + share * (lesser(power[bin], 6.0 * floor) - floor) / weight;
            // A mean that the minimum shows to be too high was of something else, and counts less.
            let kept = lesser(OVER_MINIMUM.end * minimum / mean, 1.0);
            self.weight[bin] = weight * kept * kept;
            self.floor[bin] = greater(mean * kept, lowest * minimum);
        }
    }
}

/// For each bin of the middle one of three groups, the mean around it under a Welch window squared.
#[inline(always)]
fn neighbourhoods(values: &[f32]) -> Group {
    const WEIGHTS: [f32; REACH + 1] = {
        let (mut weights, mut distance, span) = ([0.0; REACH + 1], 0, (REACH + 1) as f32);
        while distance <= REACH {
            let height = 1.0 - (distance * distance) as f32 / (span * span);
            weights[distance] = height * height * 15.0 / (16.0 * span);
            distance += 1;
        }
        weights
    };
    let values = &values[..3 * GROUP];
    let mut means: Group = std::array::from_fn(|bin| WEIGHTS[0] * values[GROUP + bin]);
    for distance in 1..REACH + 1 {
        for (bin, mean) in means.iter_mut().enumerate() {
            *mean += WEIGHTS[distance]
                * (values[GROUP + bin - distance] + values[GROUP + bin + distance]);
        }
    }
    means
}
