//! How much of the floor has shown itself to be noise.
//!
//! Music has a floor too, and a held note is all floor. But a band of noise keeps coming back to
//! one lowest level, its phases are random, and its spectrum has no comb of partials. Bands that
//! pass these tests set a limit on the noise in every bin. Until some do, the limit is zero.

use std::ops::Range;

use super::floor::{Floor, GROUP, Group};
use super::{greater, lesser};
use crate::dsp::resources::{OutOfMemory, Resources};

/// Bands of two groups of bins, or about 1 kHz, from 0 Hz up.
pub(super) const BANDS: usize = 8;
const WIDTH: usize = 2 * GROUP;
/// The frames from one judgement to the next.
const TICK: u32 = 8;
/// Phases are compared between frames this far apart, whose windows do not overlap.
const LAG: u32 = 4;
/// What is left of each comparison at the next.
const KEPT: f32 = 0.9;
/// Over a tick, a band of noise stays within these ratios of its mean magnitude.
const STEADY: Range<f32> = 0.84..1.15;
/// The ticks at one level that settle a band, and that let it count as noise.
const SETTLED: f32 = 3.0;
const PROVEN: f32 = 4.0;
/// The share of a bin's phase that the last frame predicts: 0 for noise, and 1/n for n partials.
const MOST_COHERENCE: f32 = 0.06;
/// The mean ratio of the floor in nearby bins is about 0.8 for noise, and 0.3 for a chord.
const LEAST_SMOOTHNESS: f32 = 0.6;
/// The groups in which that is measured: 0.5 to 2.5 kHz, over hum and among the plainest partials.
const MIDDLE: Range<usize> = 1..5;
/// A lowest level is given up once its band has stayed over it for this many ticks.
const STALE_ALONE: u32 = 64;
/// The same once all bands have: the noise has risen.
const STALE_TOGETHER: u32 = 16;
/// Noise's mean power, against the square of its mean magnitude.
const POWER: f32 = 4.0 / std::f32::consts::PI;
/// Rumble and hum may stand this far over a slope of 6 dB an octave through the proven noise.
const HEADROOM: f32 = 6.0;

#[derive(Clone, Copy, Default)]
struct Band {
    /// Each bin's magnitude, summed over this tick.
    magnitudes: [f32; WIDTH],
    /// The real and imaginary parts of a leaky sum of how each bin has turned.
    turns: [[f32; WIDTH]; 2],
    /// The lowest level, and about how many ticks have lately been at it.
    lowest: f32,
    visits: f32,
    /// The ticks since one was.
    absence: u32,
    /// Whether `lowest` is more than a dip in the signal.
    is_settled: bool,
    /// The level that has been proven to be noise.
    noise: f32,
    /// A limit on the noise in each bin, times the bin's number.
    pink_limit: f32,
}

pub(super) struct Evidence {
    groups: usize,
    /// Those that the rate has room for.
    bands: Box<[Band]>,
    /// For each band, both rows of each channel, at the last comparison.
    past: Box<[[f32; WIDTH]]>,
    /// The leaky sums of 1 over the comparisons, by their weights and by the squares of those.
    comparisons: [f32; 2],
    frame: u32,
    /// The ticks for which every band has been well over its lowest level.
    absence: u32,
    /// A limit on the noise in each bin, times the square of the bin's number.
    brown_limit: f32,
}

impl Band {
    fn visit(&mut self, level: f32) -> bool {
        let is_lower = level < STEADY.start * self.lowest;
        if is_lower || self.absence >= STALE_ALONE {
            self.is_settled &= level > 0.6 * self.lowest;
            (self.lowest, self.visits, self.absence) = (level, 1.0, 0);
        } else if level < STEADY.end * self.lowest {
            (self.visits, self.absence) = ((self.visits + 1.0).min(8.0), 0);
            self.lowest += (level - self.lowest) / self.visits;
        } else {
            (self.visits, self.absence) = (0.97 * self.visits, self.absence + 1);
        }
        self.is_settled |= self.visits >= SETTLED;
        self.noise = self.noise.min(self.lowest);
        self.absence == 0 && self.visits >= PROVEN
    }

    fn is_random(&self, [weights, squares]: [f32; 2]) -> bool {
        let parts = self.turns.as_flattened().iter();
        let mean = parts.map(|part| part * part).sum::<f32>() / WIDTH as f32;
        mean - squares < MOST_COHERENCE * (weights * weights - squares)
    }
}

impl Evidence {
    pub(super) fn new(resources: Resources<'_>, groups: usize) -> Result<Self, OutOfMemory> {
        let bands = BANDS.min(groups / 2);
        resources.reserve(bands * size_of::<Band>())?;
        Ok(Self {
            groups,
            bands: vec![Band::default(); bands].into(),
            past: resources.buffer(bands * 2 * resources.format.channels)?,
            comparisons: [0.0; 2],
            frame: 0,
            absence: 0,
            brown_limit: 0.0,
        })
    }

    pub(super) fn reset(&mut self) {
        self.bands.fill(Band::default());
        self.bands
            .iter_mut()
            .for_each(|band| band.lowest = f32::MAX);
        self.past.fill([0.0; WIDTH]);
        (self.comparisons, self.frame) = ([0.0; 2], 0);
        (self.absence, self.brown_limit) = (0, 0.0);
    }

    /// The most power that can be noise, in each bin of a group.
    #[inline(always)]
    pub(super) fn most_noise(&self, group: usize) -> Group {
        let band = self.bands.get(group / 2);
        let (pink, first) = (
            band.map_or(f32::MAX, |band| band.pink_limit),
            (group * GROUP) as f32,
        );
        let mut most: Group = const { counting() };
        for most in &mut most {
            let per_bin = lesser(greater(first + *most, 2.0), (BANDS * WIDTH) as f32).recip();
            *most = lesser(self.brown_limit * per_bin, pink) * per_bin;
        }
        most
    }

    /// Takes in these bands of a frame. When all are in, [`judge`](Self::judge) is next.
    #[inline(always)]
    pub(super) fn listen(&mut self, bands: Range<usize>, floor: &Floor, spectra: &[Group]) {
        let rows = self.past.len() / self.bands.len();
        for index in bands.start..bands.end.min(self.bands.len()) {
            let band = &mut self.bands[index];
            for (half, sums) in band.magnitudes.chunks_exact_mut(GROUP).enumerate() {
                for (sum, power) in sums.iter_mut().zip(floor.read(2 * index + half).0) {
                    *sum += power.sqrt();
                }
            }
            if !self.frame.is_multiple_of(LAG) {
                continue;
            }
            let [mut re, mut im] = [[0.0; WIDTH]; 2];
            let (pasts, _) = self.past[index * rows..][..rows].as_chunks_mut::<2>();
            for (channel, [past_re, past_im]) in pasts.iter_mut().enumerate() {
                let row = |row: usize| spectra[row * self.groups + 2 * index..][..2].as_flattened();
                let (a, b) = (row(2 * channel), row(2 * channel + 1));
                for bin in 0..WIDTH {
                    re[bin] += a[bin] * past_re[bin] + b[bin] * past_im[bin];
                    im[bin] += b[bin] * past_re[bin] - a[bin] * past_im[bin];
                }
                past_re.copy_from_slice(a);
                past_im.copy_from_slice(b);
            }
            for bin in 0..WIDTH {
                let scale = (re[bin] * re[bin] + im[bin] * im[bin] + 1e-37)
                    .sqrt()
                    .recip();
                band.turns[0][bin] = KEPT * band.turns[0][bin] + scale * re[bin];
                band.turns[1][bin] = KEPT * band.turns[1][bin] + scale * im[bin];
            }
        }
    }

    /// Ends a frame, and at the end of a tick sets the limits.
    #[inline(never)]
    pub(super) fn judge(&mut self, floor: &mut Floor) {
        // The very first frame has none before it.
        if self.frame > 0 && self.frame.is_multiple_of(LAG) {
            let [weights, squares] = self.comparisons;
            self.comparisons = [KEPT * weights + 1.0, KEPT * KEPT * squares + 1.0];
        }
        self.frame = self.frame % TICK + 1;
        if self.frame < TICK {
            return;
        }
        let mut levels = [0.0; BANDS];
        for (level, band) in levels.iter_mut().zip(&mut self.bands) {
            let sum: f32 = std::mem::take(&mut band.magnitudes).iter().sum();
            *level = sum / (TICK * WIDTH as u32) as f32;
        }
        let is_smooth = smoothness(floor) > LEAST_SMOOTHNESS;
        if self.has_risen(&levels) {
            self.bands
                .iter_mut()
                .for_each(|band| band.absence = STALE_ALONE);
            floor.restart();
        }
        for (band, level) in self.bands.iter_mut().zip(levels) {
            if band.visit(level) && is_smooth && band.is_random(self.comparisons) {
                band.noise = band.lowest;
            }
        }
        self.set_limits();
    }

    fn has_risen(&mut self, levels: &[f32; BANDS]) -> bool {
        // A band 60 dB down is one that the recording lacks.
        let lacking = 1e-3 * levels.iter().copied().fold(0.0, f32::max);
        let mut bands = self.bands.iter().zip(levels);
        let is_up = bands.all(|(band, &level)| level > 1.4 * band.lowest || level < lacking);
        self.absence = u32::from(is_up) * (self.absence % STALE_TOGETHER + 1);
        self.absence == STALE_TOGETHER
    }

    fn set_limits(&mut self) {
        let (mut greatest, mut second, mut pink) = (0.0_f32, 0.0_f32, f32::MAX);
        let is_pause = self.bands.iter().all(|band| band.absence == 0);
        for (index, band) in self.bands.iter_mut().enumerate().rev() {
            let middle = (index * WIDTH + GROUP) as f32;
            let brown = POWER * (band.noise * middle).powi(2);
            (greatest, second) = (greatest.max(brown), second.max(greatest.min(brown)));
            // A band that has had no pause yet takes after the nearest one above that has.
            band.pink_limit = if band.is_settled || is_pause {
                f32::MAX
            } else {
                pink
            };
            if band.is_settled {
                pink = POWER * band.lowest * band.lowest * middle;
            }
        }
        // One band alone may pass by chance.
        self.brown_limit = HEADROOM * second;
    }
}

const fn counting() -> Group {
    let (mut numbers, mut index) = ([0.0; GROUP], 0);
    while index < GROUP {
        numbers[index] = index as f32;
        index += 1;
    }
    numbers
}

fn smoothness(floor: &Floor) -> f32 {
    const APART: usize = 3;
    let mut sums = [0.0; GROUP - APART];
    for group in MIDDLE {
        let floor = floor.read(group).1;
        for (sum, (&a, &b)) in sums.iter_mut().zip(floor.iter().zip(&floor[APART..])) {
            *sum += lesser(a, b) / greater(a, b);
        }
    }
    sums.iter().sum::<f32>() / (MIDDLE.len() * sums.len()) as f32
}
