//! A grain as one length of window sees it: its peaks, and the angle that each must turn by.
//!
//! The angle is that between the grain and its *sequel*, which is what the last grain would have
//! gone on to. So no frequency is estimated, and grains may be taken any distance apart.

use std::ops::Range;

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
    pub(super) transform: RealTransform,
    pub(super) window: Box<[f32]>,
    /// Each bin's, summed over the channels: of this grain, and of the last before an onset.
    pub(super) power: Box<[f32]>,
    before: Box<[f32]>,
    /// The sequel times the grain's conjugate, summed over the channels.
    cross: Rows,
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
        let scale = (kaiser(0.0, design.beta) * length as f64).recip();
        for sample in 0..=length / 2 {
            let weight = scale * kaiser(2.0 * sample as f64 / length as f64 - 1.0, design.beta);
            (window[sample], window[(length - sample) % length]) = (weight as f32, weight as f32);
        }
        let bins = bands * BAND / design.step + 1;
        Ok(Self {
            kernels: resources.kernels,
            design,
            transform: RealTransform::new(resources, size / design.step)?,
            window,
            power: resources.buffer(bins)?,
            before: resources.buffer(bins)?,
            cross: rows(resources, bins)?,
            peak_of: resources.buffer(bins)?,
            peaks: resources.buffer(bins / 2 + 1)?,
            bands: resources.buffer(bands + 2 * NEIGHBOURS)?,
            blurs: resources.buffer(bands)?,
        })
    }

    pub(super) fn bins(&self) -> usize {
        self.transform.samples.len() / 2 + 1
    }

    /// Makes the last grain the one that a rise is measured from.
    pub(super) fn expect_onset(&mut self) {
        std::mem::swap(&mut self.power, &mut self.before);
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
        let [re, im] = &mut self.cross;
        let [power, re, im] = [&mut self.power, re, im].map(|row| &mut row[bins.clone()]);
        let [a, b, c, d] =
            [&grain[0], &grain[1], &sequel[0], &sequel[1]].map(|row| &row[bins.clone()]);
        vectorised!(self.kernels, _simd => {
            let so_far = |sum: f32| if first { 0.0 } else { sum };
            for (power, (a, b)) in power.iter_mut().zip(a.iter().zip(b)) {
                *power = so_far(*power) + (a * a + b * b);
            }
            let spectra = a.iter().zip(b).zip(c.iter().zip(d));
            for ((re, im), ((a, b), (c, d))) in re.iter_mut().zip(im).zip(spectra) {
                *re = so_far(*re) + (a * c + b * d);
                *im = so_far(*im) + (a * d - b * c);
            }
        });
    }

    /// Sums these bands' bins into their peaks. `turns` is the last grain's filter, and `homing` is
    /// how hard each angle is drawn to zero.
    #[inline(never)]
    pub(super) fn gather(&mut self, turns: &Rows, homing: f32, bands: Range<usize>) {
        match self.design.step {
            1 => self.gather_by::<BAND>(turns, homing, bands),
            2 => self.gather_by::<{ BAND / 2 }>(turns, homing, bands),
            _ => self.gather_by::<{ BAND / 4 }>(turns, homing, bands),
        }
    }

    #[inline(always)]
    fn gather_by<const WIDTH: usize>(&mut self, turns: &Rows, homing: f32, bands: Range<usize>) {
        let (mut peak, mut sum, mut below) = match (bands.start * WIDTH).checked_sub(1) {
            Some(bin) => {
                let peak = self.peak_of[bin];
                (peak, self.peaks[peak as usize], self.power[bin])
            }
            None => (0, [0.0; 3], 0.0),
        };
        for band in bands {
            let first = band * WIDTH;
            let (power, before) = (
                &self.power[first..][..=WIDTH],
                &self.before[first..][..WIDTH],
            );
            let (re, im) = (
                &self.cross[0][first..][..WIDTH],
                &self.cross[1][first..][..WIDTH],
            );
            let (cos, sin) = (
                &turns[0][band * BAND..][..BAND],
                &turns[1][band * BAND..][..BAND],
            );
            let peak_of = &mut self.peak_of[first..][..WIDTH];
            let (mut magnitudes, mut powers) = (0.0, 0.0);
            for bin in 0..WIDTH {
                let (here, cos, sin) =
                    (power[bin], cos[bin * BAND / WIDTH], sin[bin * BAND / WIDTH]);
                // Dips come at random, so a branch would be slow.
                let is_dip = (here < below) & (here <= power[bin + 1]);
                let kept = [1.0, 0.0][usize::from(is_dip)];
                sum = [
                    kept * sum[0] + (re[bin] * cos - im[bin] * sin + homing * here),
                    kept * sum[1] + (re[bin] * sin + im[bin] * cos),
                    kept * sum[2] + (here - RISE * before[bin]),
                ];
                peak += u32::from(is_dip);
                (peak_of[bin], self.peaks[peak as usize]) = (peak, sum);
                (magnitudes, powers, below) = (magnitudes + here.sqrt(), powers + here, here);
            }
            self.bands[band + NEIGHBOURS] = [magnitudes, powers];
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
        let spread = (magnitudes / powers * magnitudes).max(0.0).min(1e3);
        let carried = if is_first { 0.0 } else { self.blurs[band] };
        self.blurs[band] =
            INERTIA * carried + spread * self.design.step as f32 * self.design.weight;
        self.blurs[band]
    }

    /// Writes a band of the filter. At an onset, what is new is left unturned, and so keeps its shape.
    #[inline(always)]
    pub(super) fn turn(&self, band: usize, at_onset: bool, turns: &mut Rows) {
        match self.design.step {
            1 => self.turn_by::<BAND>(band, at_onset, turns),
            2 => self.turn_by::<{ BAND / 2 }>(band, at_onset, turns),
            _ => self.turn_by::<{ BAND / 4 }>(band, at_onset, turns),
        }
    }

    #[inline(always)]
    fn turn_by<const WIDTH: usize>(&self, band: usize, at_onset: bool, turns: &mut Rows) {
        let (mut cos, mut sin) = ([0.0; BAND + 1], [0.0; BAND + 1]);
        let most_risen = if at_onset { 0.0 } else { f32::INFINITY };
        for (bin, &peak) in self.peak_of[band * WIDTH..][..=WIDTH].iter().enumerate() {
            let [re, im, risen] = self.peaks[peak as usize];
            let square = re * re + im * im;
            let is_turned = (square > 1e-36) & (square < f32::INFINITY) & (risen <= most_risen);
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
        let rows = [&mut self.power, &mut self.before, &mut self.blurs];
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
