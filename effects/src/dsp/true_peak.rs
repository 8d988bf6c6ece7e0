//! Finds the peaks that lie between samples, at 8 times the rate.
//!
//! Clipped sound reaches right up to half the rate, where only a long sinc is true. So a long one
//! finds the midpoints, and a short one, with an octave to spare, does the rest. Meters and
//! converters roll off sooner, which lowers some peaks and raises others, so the midpoints are found
//! their ways too, and the highest peak counts.

use std::array::from_fn;
use std::sync::LazyLock;

use baton_engine::Format;
use fearless_simd::prelude::*;

use super::delay_line::DelayLine;
use super::fir::{OVERREAD, correlate, windowed_sinc};
use super::resources::{Budget, OutOfMemory, Resources};
use super::simd::{Kernels, SimdLevel, vectorised};

/// The frames by which a peak is found late.
pub(crate) const LATENCY: usize = 96;
/// The age of the sample after the newest midpoint: each point needs a midpoint beyond its frame.
const MIDPOINT_AGE: usize = LATENCY - 2;
const LONG: usize = 2 * (MIDPOINT_AGE + 1);
/// The lengths of a usual resampler's sinc and of the one in ITU-R BS.1770.
const MEDIUM: usize = 32;
const SHORT: usize = 12;
const SINCS: usize = 3;
/// The samples and midpoints that each point between them is made from.
const NEAR: usize = 8;
/// The most frames that are worked on at once.
const RUN: usize = 256;

struct Taps {
    long: [f32; LONG],
    medium: [f32; MEDIUM],
    short: [f32; SHORT],
    quarters: [[f32; NEAR]; 3],
}

/// Reads `fraction` of the way between the middle two of `N` samples.
fn interpolator<const N: usize>(fraction: f64, beta: f64) -> [f32; N] {
    let reach = (N / 2) as f64;
    let taps: [f64; N] =
        from_fn(|tap| windowed_sinc(tap as f64 + 1.0 - reach - fraction, reach, beta));
    let sum: f64 = taps.iter().sum();
    taps.map(|tap| (tap / sum) as f32)
}

static TAPS: LazyLock<Taps> = LazyLock::new(|| Taps {
    long: interpolator(0.5, 3.0),
    medium: interpolator(0.5, 8.0),
    short: interpolator(0.5, 5.0),
    quarters: [0.25, 0.5, 0.75].map(|fraction| interpolator(fraction, 6.0)),
});

pub(crate) struct TruePeak {
    kernels: Kernels,
    taps: &'static Taps,
    samples: DelayLine,
    /// A line for each sinc of each channel.
    midpoints: DelayLine,
    work: Box<[f32]>,
}

impl TruePeak {
    pub(crate) fn new(resources: Resources<'_>) -> Result<Self, OutOfMemory> {
        let (channels, run) = (resources.format.channels, RUN.min(resources.format.block));
        let line = |lines, reach| DelayLine::new(resources, lines, reach, run + reach + OVERREAD);
        Ok(Self {
            kernels: resources.kernels,
            taps: &TAPS,
            samples: line(channels, LONG)?,
            midpoints: line(SINCS * channels, NEAR / 2)?,
            work: resources.buffer(run)?,
        })
    }

    /// Takes in a block, and raises each level to the peak from the sample [`LATENCY`] frames ago
    /// back to the one before it.
    #[inline(never)]
    pub(crate) fn raise<'a>(
        &mut self,
        channel: impl Fn(usize) -> Option<&'a [f32]>,
        levels: &mut [f32],
    ) {
        for (start, levels) in (0..).step_by(RUN).zip(levels.chunks_mut(RUN)) {
            for (index, samples) in (0..).map_while(&channel).enumerate() {
                self.samples.write(index, &samples[start..][..levels.len()]);
                self.raise_channel(index, levels);
            }
            self.samples.advance(levels.len());
            self.midpoints.advance(levels.len());
        }
    }

    fn raise_channel(&mut self, channel: usize, levels: &mut [f32]) {
        let (taps, work) = (self.taps, &mut self.work[..levels.len()]);
        let sincs: [&[f32]; SINCS] = [&taps.long, &taps.medium, &taps.short];
        for (line, sinc) in (SINCS * channel..).zip(sincs) {
            let past = self.samples.read(channel, MIDPOINT_AGE + sinc.len() / 2);
            correlate(self.kernels, sinc, past, work);
            self.midpoints.write(line, work);
            let samples = self.samples.read(channel, LATENCY + 2);
            let midpoints = self.midpoints.read(line, NEAR / 2);
            vectorised!(self.kernels, simd => refine(simd, taps, samples, midpoints, levels));
        }
    }

    pub(crate) fn reset(&mut self) {
        self.samples.reset();
        self.midpoints.reset();
        self.work.fill(0.0);
    }
}

/// Raises `levels[n]` to the peak after `samples[n + 1]` and up to `samples[n + 2]`. Each midpoint
/// comes just before the sample of its index.
#[inline(always)]
fn refine<S: Simd>(simd: S, taps: &Taps, samples: &[f32], midpoints: &[f32], levels: &mut [f32]) {
    let lanes = S::f32s::LEN;
    for (start, levels) in (0..).step_by(lanes).zip(levels.chunks_mut(lanes)) {
        let sources = [midpoints, samples].map(|source| &source[start..][..lanes + NEAR / 2]);
        let mut near = [S::f32s::splat(simd, 0.0); NEAR + 1];
        for (index, near) in near.iter_mut().enumerate() {
            *near = S::f32s::from_slice(simd, &sources[index % 2][index / 2..][..lanes]);
        }
        let mut highest = near[NEAR / 2].abs().max(near[NEAR / 2 + 1].abs());
        // Left to itself, the compiler hoists the taps out of the loop and onto the stack.
        for quarter in &std::hint::black_box(taps).quarters {
            let (mut early, mut late) = (near[0] * quarter[0], near[1] * quarter[0]);
            for tap in 1..NEAR {
                early = near[tap].mul_add(quarter[tap], early);
                late = near[tap + 1].mul_add(quarter[tap], late);
            }
            highest = highest.max(early.abs().max(late.abs()));
        }
        if levels.len() == lanes {
            highest
                .max(S::f32s::from_slice(simd, levels))
                .store_slice(levels);
        } else {
            for (level, &highest) in levels.iter_mut().zip(highest.as_slice()) {
                *level = level.max(highest);
            }
        }
    }
}

/// The highest peak of a whole stream, as `limiter peak=true` sees it.
pub struct TruePeakMeter {
    finder: TruePeak,
    channels: usize,
    /// The highest at each place in a run.
    levels: [f32; RUN],
}

impl TruePeakMeter {
    /// A meter that has heard nothing, or `None` if there is no memory for one.
    pub fn new(channels: usize) -> Option<Self> {
        let resources = Resources {
            format: Format::new(1, channels).with_block(RUN),
            kernels: Kernels::new(SimdLevel::best())?,
            budget: &Budget::new(u64::MAX),
        };
        Some(Self {
            finder: TruePeak::new(resources).ok()?,
            channels,
            levels: [0.0; RUN],
        })
    }

    /// Takes in as many frames of each channel.
    pub fn add(&mut self, planes: &[&[f32]]) {
        for start in (0..planes[0].len()).step_by(RUN) {
            let levels = &mut self.levels[..RUN.min(planes[0].len() - start)];
            let channel = |index| planes.get(index).map(|plane: &&[f32]| &plane[start..]);
            self.finder.raise(channel, levels);
        }
    }

    /// Ends the stream, and gives its peak in dBTP.
    pub fn finish(&mut self) -> f64 {
        self.add(&vec![&[0.0; LONG][..]; self.channels]);
        20.0 * f64::from(self.levels.into_iter().fold(0.0, f32::max)).log10()
    }
}
