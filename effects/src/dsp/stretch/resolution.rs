//! A grain as one length of window sees it: its peaks, and the angle that each must turn by.
//!
//! The angle is that between the grain and its *sequel*, which is what the last grain would have
//! gone on to. So no frequency is estimated, and grains may be taken any distance apart.

use std::ops::Range;

use super::timeline::Grain;
use crate::dsp::delay_line::DelayLine;
use crate::dsp::fir::kaiser;
use crate::dsp::fourier::real::RealTransform;
use crate::dsp::resources::{OutOfMemory, Resources};
use crate::dsp::simd::{Kernels, vectorised};

/// The bins of the longest window that choose a resolution together.
pub(super) const BAND: usize = 16;
/// The bands on each side that have a say in the choice.
const NEIGHBOURS: usize = 2;
/// The share of its blur that a band carries to the next grain.
const INERTIA: f32 = 0.5;
/// A peak that grows by this much in power at an onset is a new sound.
const RISE: f32 = 3.0;
/// A dip's two neighbours add up to this many times it. A click's flat spectrum stays one peak.
const DIP: f32 = 2.02;
/// The windows are scaled so that a bin's fourth power fits an `f32`, from −240 to +120 dBFS.
const HEIGHT: f64 = 2048.0;
/// The most frames that go into or out of the delay line at once.
pub(crate) const RUN: usize = 256;

/// Real parts and imaginary parts.
pub(super) type Rows = [Box<[f32]>; 2];

pub(super) fn rows(resources: Resources<'_>, length: usize) -> Result<Rows, OutOfMemory> {
    Ok([resources.buffer(length)?, resources.buffer(length)?])
}

#[derive(Clone, Copy)]
pub(super) struct Design {
    /// How many times shorter its window is than the longest.
    pub(super) step: usize,
    /// Of its Kaiser window.
    pub(super) beta: f64,
    /// What its blur counts for. Noise is as blurred under any window, and a short one smears less.
    pub(super) weight: f32,
}

pub(super) struct Resolution {
    kernels: Kernels,
    design: Design,
    /// The onset that the grain is at, once the window reaches it.
    onset: Option<i64>,
    pub(super) transform: RealTransform,
    pub(super) window: Box<[f32]>,
    /// Each bin's, summed over the channels: of this grain, and of the last before an onset.
    pub(super) power: Box<[f32]>,
    before: Box<[f32]>,
    /// The sequel times the grain's conjugate, summed over the channels.
    cross: Rows,
    /// What each bin has beyond a [`RISE`]; and 0 for one that starts a peak, 1 for the rest.
    risen: Box<[f32]>,
    kept: Box<[f32]>,
    /// The peak that each bin belongs to. Peaks are parted at every dip.
    peak_of: Box<[u32]>,
    /// Over each peak's bins: the turn that it needs, as a complex number, and how far it has risen.
    peaks: Box<[[f32; 3]]>,
    /// Each band's sums of magnitude and of power, between empty neighbours.
    bands: Box<[[f32; 2]]>,
    blurs: Box<[f32]>,
}

impl Resolution {
    /// `length` and `size` are those of the longest window and of its transform.
    pub(super) fn new(
        resources: Resources<'_>,
        design: Design,
        length: usize,
        size: usize,
    ) -> Result<Self, OutOfMemory> {
        let (length, bands) = (length / design.step, bands(size));
        let mut window = resources.buffer(length)?;
        let scale = HEIGHT / (kaiser(0.0, design.beta) * length as f64);
        for sample in 0..=length / 2 {
            let weight = scale * kaiser(2.0 * sample as f64 / length as f64 - 1.0, design.beta);
            (window[sample], window[(length - sample) % length]) = (weight as f32, weight as f32);
        }
        let bins = bands * BAND / design.step + 1;
        Ok(Self {
            kernels: resources.kernels,
            design,
            onset: None,
            transform: RealTransform::new(resources, size / design.step)?,
            window,
            power: resources.buffer(bins)?,
            before: resources.buffer(bins)?,
            cross: rows(resources, bins)?,
            risen: resources.buffer(bins)?,
            kept: resources.buffer(bins)?,
            peak_of: resources.buffer(bins)?,
            peaks: resources.buffer(bins / 2 + 1)?,
            bands: resources.buffer(bands + 2 * NEIGHBOURS)?,
            blurs: resources.buffer(bands)?,
        })
    }

    pub(super) fn bins(&self) -> usize {
        self.transform.samples.len() / 2 + 1
    }

    /// Starts a grain. As an onset enters the window, the last grain becomes what it rises from.
    pub(super) fn begin(&mut self, grain: Grain) {
        let reach = self.window.len() as i64 / 2;
        let onset = grain.onset.filter(|onset| onset - grain.centre < reach);
        if onset.is_some() && onset != self.onset {
            std::mem::swap(&mut self.power, &mut self.before);
        }
        self.onset = onset;
    }

    /// A band's power. A steady sound has about the same under every window.
    #[inline(always)]
    pub(super) fn band_power(&self, band: usize) -> f32 {
        self.bands[band + NEIGHBOURS][1]
    }

    /// Whether an onset has multiplied a band's power by this much.
    #[inline(always)]
    pub(super) fn has_risen(&self, band: usize, rise: f32) -> bool {
        let width = BAND / self.design.step;
        let before = || self.before[band * width..][..width].iter().sum::<f32>();
        self.onset.is_some() && self.band_power(band) > rise * before()
    }

    /// Puts these samples of a window, whose middle came in `age` frames ago, in the transform.
    #[inline(never)]
    pub(super) fn take(
        &mut self,
        input: &DelayLine,
        channel: usize,
        age: usize,
        samples: Range<usize>,
    ) {
        let age = age + self.window.len() / 2;
        let padded = self.transform.samples[samples.clone()].chunks_mut(RUN);
        let runs = padded.zip(self.window[samples.clone()].chunks(RUN));
        vectorised!(self.kernels, _simd => {
            for ((padded, weights), first) in runs.zip(samples.step_by(RUN)) {
                let input = input.read(channel, age - first);
                for ((padded, weight), sample) in padded.iter_mut().zip(weights).zip(input) {
                    *padded = weight * sample;
                }
            }
        });
    }

    /// Adds a channel's spectra to the sums, which the first channel starts.
    #[inline(never)]
    pub(super) fn compare(&mut self, grain: &Rows, sequel: &Rows, first: bool, bins: Range<usize>) {
        vectorised!(self.kernels, _simd => {
            let (power, [re, im]) = (&mut self.power[bins.clone()], &mut self.cross);
            let (re, im) = (&mut re[bins.clone()], &mut im[bins.clone()]);
            let (a, b) = (&grain[0][bins.clone()], &grain[1][bins.clone()]);
            let (c, d) = (&sequel[0][bins.clone()], &sequel[1][bins.clone()]);
            let kept = if first { 0 } else { u32::MAX };
            let so_far = |sum: f32| f32::from_bits(sum.to_bits() & kept);
            for (bin, power) in power.iter_mut().enumerate() {
                *power = so_far(*power) + (a[bin] * a[bin] + b[bin] * b[bin]);
            }
            for (bin, re) in re.iter_mut().enumerate() {
                *re = so_far(*re) + (a[bin] * c[bin] + b[bin] * d[bin]);
            }
            for (bin, im) in im.iter_mut().enumerate() {
                *im = so_far(*im) + (a[bin] * d[bin] - b[bin] * c[bin]);
            }
        });
    }

    /// Sums these bands' bins into their peaks. `turns` is the last grain's filter, and `homing` is
    /// how hard each angle is drawn to zero.
    #[inline(never)]
    pub(super) fn gather(&mut self, turns: &Rows, homing: f32, bands: Range<usize>) {
        let width = BAND / self.design.step;
        let bins = bands.start * width..bands.end * width;
        vectorised!(self.kernels, _simd => match self.design.step {
            1 => self.weigh::<1>(turns, homing, bins.clone()),
            2 => self.weigh::<2>(turns, homing, bins.clone()),
            _ => self.weigh::<4>(turns, homing, bins.clone()),
        });
        let (mut peak, mut sum) = (0, [0.0; 3]);
        if let Some(bin) = bins.start.checked_sub(1) {
            peak = self.peak_of[bin];
            sum = self.peaks[peak as usize];
        }
        let (re, im) = (&self.cross[0][bins.clone()], &self.cross[1][bins.clone()]);
        let (risen, kept) = (&self.risen[bins.clone()], &self.kept[bins.clone()]);
        for (bin, peak_of) in self.peak_of[bins].iter_mut().enumerate() {
            // Dips come at random, so a branch would be slow.
            let kept = kept[bin];
            sum = [
                kept * sum[0] + re[bin],
                kept * sum[1] + im[bin],
                kept * sum[2] + risen[bin],
            ];
            peak += u32::from(kept.to_bits() == 0);
            (*peak_of, self.peaks[peak as usize]) = (peak, sum);
        }
    }

    /// Works out what each of these bins adds to its peak and to its band.
    #[inline(always)]
    fn weigh<const STEP: usize>(&mut self, turns: &Rows, homing: f32, bins: Range<usize>) {
        let fine = bins.start * STEP..bins.end * STEP;
        let cos = &turns[0][fine.clone()].as_chunks::<STEP>().0[..bins.len()];
        let sin = &turns[1][fine].as_chunks::<STEP>().0[..bins.len()];
        let (power, before) = (&self.power[bins.clone()], &self.before[bins.clone()]);
        let (risen, [re, im]) = (&mut self.risen[bins.clone()], &mut self.cross);
        let (re, im) = (&mut re[bins.clone()], &mut im[bins.clone()]);
        for bin in 0..bins.len() {
            let (a, b, cos, sin) = (re[bin], im[bin], cos[bin][0], sin[bin][0]);
            (re[bin], im[bin]) = (a * cos - b * sin + homing * power[bin], a * sin + b * cos);
            risen[bin] = power[bin] - RISE * before[bin];
        }
        self.kept[0] = 1.0;
        let first = bins.start.max(1);
        let threes = self.power[first - 1..=bins.end].array_windows();
        for (kept, [below, here, above]) in self.kept[first..bins.end].iter_mut().zip(threes) {
            let is_dip = (here < below) & (here <= above) & (below + above > DIP * here);
            *kept = if is_dip { 0.0 } else { 1.0 };
        }
        let bands = &mut self.bands[bins.start * STEP / BAND + NEIGHBOURS..];
        for (band, power) in bands.iter_mut().zip(power.chunks_exact(BAND / STEP)) {
            let (mut magnitudes, mut powers) = ([0.0; 4], [0.0; 4]);
            for four in power.as_chunks::<4>().0 {
                for lane in 0..4 {
                    magnitudes[lane] += four[lane].sqrt();
                    powers[lane] += four[lane];
                }
            }
            let total = |[a, b, c, d]: [f32; 4]| (a + c) + (b + d);
            *band = [total(magnitudes), total(powers)];
        }
    }

    /// How evenly the sound about a band is spread over its bins. The window that fits the sound
    /// gathers it into the fewest. Call it once for each grain.
    #[inline(always)]
    pub(super) fn blur(&mut self, band: usize, is_first: bool) -> f32 {
        let near = &self.bands[band..][..=2 * NEIGHBOURS];
        let [magnitudes, powers] = near
            .iter()
            .fold([0.0; 2], |sum, band| [sum[0] + band[0], sum[1] + band[1]]);
        // Silence gives NaN, which `max` drops.
        let spread = (magnitudes / powers * magnitudes).max(0.0);
        let carried = if is_first { 0.0 } else { self.blurs[band] };
        self.blurs[band] =
            INERTIA * carried + spread * self.design.step as f32 * self.design.weight;
        self.blurs[band]
    }

    /// Writes a band of the filter. At an onset, what is new is left unturned, and so keeps its shape.
    /// So are the peaks below `first_turned`.
    #[inline(always)]
    pub(super) fn turn(&self, band: usize, first_turned: u32, turns: &mut Rows) {
        match self.design.step {
            1 => self.turn_by::<BAND>(band, first_turned, turns),
            2 => self.turn_by::<{ BAND / 2 }>(band, first_turned, turns),
            _ => self.turn_by::<{ BAND / 4 }>(band, first_turned, turns),
        }
    }

    #[inline(always)]
    fn turn_by<const WIDTH: usize>(&self, band: usize, first_turned: u32, turns: &mut Rows) {
        let (mut cos, mut sin) = ([0.0; BAND + 1], [0.0; BAND + 1]);
        for (bin, &peak) in self.peak_of[band * WIDTH..][..=WIDTH].iter().enumerate() {
            let [re, im, risen] = self.peaks[peak as usize];
            let square = re * re + im * im;
            let has_angle = (square > 1e-36) & (square < f32::INFINITY) & (peak >= first_turned);
            let is_turned = has_angle & !(self.onset.is_some() & (risen > 0.0));
            let scale = square.sqrt().recip();
            cos[bin] = if is_turned { re * scale } else { 1.0 };
            sin[bin] = if is_turned { im * scale } else { 0.0 };
        }
        // Sloping from bin to bin keeps the filter as short as this window.
        let step = BAND / WIDTH;
        for (turns, coarse) in turns.iter_mut().zip([&cos, &sin]) {
            for (bin, turn) in turns[band * BAND..][..BAND].iter_mut().enumerate() {
                let (low, high) = (coarse[bin / step], coarse[bin / step + 1]);
                *turn = low + (high - low) * ((bin % step) as f32 / step as f32);
            }
        }
    }

    /// Writes every page, to spare the audio thread the faults.
    pub(super) fn touch(&mut self) {
        let rows = [
            &mut self.power,
            &mut self.before,
            &mut self.risen,
            &mut self.kept,
            &mut self.blurs,
        ];
        (rows.into_iter().chain(&mut self.cross)).for_each(|row| row.fill(0.0));
        self.peak_of.fill(0);
        self.peaks.fill([0.0; 3]);
        self.bands.fill([0.0; 2]);
    }
}

/// How many bands cover the bins of the longest window's transform.
pub(super) fn bands(size: usize) -> usize {
    size / 2 / BAND + 1
}
