//! Moves each peak of a spectrum, with the bins around it, to a multiple of its frequency.
//!
//! Nothing here fuses a multiplication, so that every SIMD level picks the same peaks.

use std::ops::Range;

use baton_engine::Controls;
use fearless_simd::prelude::*;

use crate::dsp::angle::{nearest_whole, phasor, turns_of};
use crate::dsp::formants::{self, Formants};
use crate::dsp::fourier::pair::{rotate, splat};
use crate::dsp::fourier::real::Spectrum;
use crate::dsp::resources::{FirstReset, OutOfMemory, Resources};
use crate::dsp::schedule::Task;
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::stft::{Framing, Spectral};

/// Room before the first bin of a row, and twice after its last, for vectors and taps to reach into.
const MARGIN: usize = 16;

/// The bins that move with one peak.
#[derive(Clone, Copy, Default)]
struct Region {
    peak: u32,
    start: u32,
    end: u32,
    /// The shift in bins, rounded down, and the taps that add its fraction.
    bins: i32,
    taps: [f32; 4],
    rotation: [f32; 2],
}

const BATCH: usize = 16;

/// Regions side by side, so that the compiler works them out a vector at a time.
#[derive(Default)]
struct Batch {
    peaks: [f32; BATCH],
    /// The real and imaginary parts of how far each peak has turned since the last frame.
    turned: [[f64; BATCH]; 2],
    /// The rotation in cycles, which [`work`](Self::work) brings from the last frame to this.
    turns: [f32; BATCH],
    bins: [f32; BATCH],
    taps: [[f32; BATCH]; 4],
    rotations: [[f32; BATCH]; 2],
}

impl Batch {
    #[inline(always)]
    fn work(&mut self, stretch: f64, cycles_per_hop: f64) {
        // With no shift the phases come home, so that the sound is the input's again.
        let kept = if stretch == 0.0 { 0.9 } else { 1.0 };
        let bins_per_cycle = cycles_per_hop.recip();
        for lane in 0..BATCH {
            let (re, im) = (self.turned[0][lane], self.turned[1][lane]);
            let expected = f64::from(self.peaks[lane]) * cycles_per_hop;
            let excess = turns_of(re, im) - expected;
            // A peak that was silent has no angle, and so lies on its bin.
            let excess = if excess.is_nan() { 0.0 } else { excess };
            let gained = stretch * (expected + (excess - nearest_whole(excess)));
            let turn = f64::from(self.turns[lane]) + gained;
            self.turns[lane] = (turn - nearest_whole(turn)) as f32 * kept;
            let shift = gained * bins_per_cycle;
            let bins = nearest_whole(shift - 0.5);
            let x = (1.0 - (shift - bins)) as f32;
            let (inner, outer) = (x * (x - 1.0) * (1.0 / 6.0), (x + 1.0) * (x - 2.0) * 0.5);
            self.bins[lane] = bins as f32;
            (self.taps[0][lane], self.taps[1][lane]) = (inner * (2.0 - x), outer * (x - 1.0));
            (self.taps[2][lane], self.taps[3][lane]) = (-outer * x, inner * (x + 1.0));
        }
        for lane in 0..BATCH {
            [self.rotations[0][lane], self.rotations[1][lane]] = phasor(self.turns[lane]);
        }
    }
}

/// The first three count in vectors of bins. The next three share out however many regions there are.
#[derive(Clone, Copy)]
pub(super) enum Step {
    SumPower,
    FindPeaks,
    Clear(usize),
    Part,
    Measure,
    Shift(usize),
    Formants(formants::Step),
}

pub(super) struct PeakShifter {
    kernels: Kernels,
    /// The index of the parameter that gives the semitones.
    param: usize,
    /// The ratio of the frequencies, less one.
    stretch: f64,
    bins: usize,
    /// The length of a row of bins, with its margins.
    stride: usize,
    /// Cycles that the first bin turns from one frame to the next.
    cycles_per_hop: f64,
    /// A peak stands above this many bins each way: more than the width of a side lobe.
    radius: usize,
    /// About how many peaks noise has.
    shares: usize,
    /// Two rows for each channel: of this frame, of the last, and of the output.
    spectra: Box<[f32]>,
    previous: Box<[f32]>,
    shifted: Box<[f32]>,
    /// A row, summed over the channels.
    power: Box<[f32]>,
    /// The cycles by which each bin's region is rotated, and was in the last frame.
    turns: Box<[f32]>,
    previous_turns: Box<[f32]>,
    has_previous: bool,
    regions: Box<[Region]>,
    region_count: usize,
    batch: Batch,
    formants: Option<Formants>,
    first_reset: FirstReset,
}

impl PeakShifter {
    pub(super) fn new(
        resources: Resources<'_>,
        framing: Framing,
        param: usize,
        keeps_formants: bool,
    ) -> Result<Self, OutOfMemory> {
        let Framing { hop, length, size } = framing;
        let bins = size / 2 + 1;
        let (stride, most_regions) = (bins - 1 + 3 * MARGIN, bins / 2 + 1);
        let spectra = || resources.buffer(2 * resources.format.channels * stride);
        resources.reserve(most_regions * size_of::<Region>())?;
        Ok(Self {
            kernels: resources.kernels,
            param,
            stretch: 0.0,
            bins,
            stride,
            cycles_per_hop: hop as f64 / size as f64,
            radius: (1.1 * size as f64 / length as f64).ceil() as usize,
            shares: length / 8,
            spectra: spectra()?,
            previous: spectra()?,
            shifted: spectra()?,
            power: resources.buffer(stride)?,
            turns: resources.buffer(stride)?,
            previous_turns: resources.buffer(stride)?,
            has_previous: false,
            regions: vec![Region::default(); most_regions].into(),
            region_count: 0,
            batch: Batch::default(),
            formants: (keeps_formants.then(|| Formants::new(resources, bins))).transpose()?,
            first_reset: FirstReset::default(),
        })
    }

    fn regions_in(&self, shares: Range<usize>) -> Range<usize> {
        let first = |share| (share as u64 * self.region_count as u64 / self.shares as u64) as usize;
        first(shares.start)..first(shares.end)
    }

    #[inline(always)]
    fn sum_power<S: Simd>(&mut self, simd: S, vectors: Range<usize>) {
        let lanes = S::f32s::LEN;
        let (first, length) = (MARGIN + vectors.start * lanes, vectors.len() * lanes);
        let power = &mut self.power[first..][..length];
        power.fill(0.0);
        for row in self.spectra.chunks_exact(self.stride) {
            for (power, part) in power
                .chunks_exact_mut(lanes)
                .zip(row[first..].chunks_exact(lanes))
            {
                let part = S::f32s::from_slice(simd, part);
                (S::f32s::from_slice(simd, power) + part * part).store_slice(power);
            }
        }
    }

    #[inline(always)]
    fn find_peaks<S: Simd>(&mut self, simd: S, vectors: Range<usize>) {
        let lanes = S::f32s::LEN;
        for first in vectors.map(|vector| vector * lanes) {
            let near = &self.power[first..][..2 * MARGIN + lanes];
            let power = vector(simd, near, MARGIN);
            let mut is_peak = power.simd_gt(vector(simd, near, MARGIN - 1))
                & power.simd_ge(vector(simd, near, MARGIN + 1));
            for distance in 2..self.radius + 1 {
                is_peak &= power.simd_gt(vector(simd, near, MARGIN - distance))
                    & power.simd_ge(vector(simd, near, MARGIN + distance));
            }
            let mut peaks = is_peak.to_bitmask();
            while peaks != 0 {
                self.regions[self.region_count].peak = first as u32 + peaks.trailing_zeros();
                self.region_count += 1;
                peaks &= peaks - 1;
            }
        }
    }

    /// Parts the regions at the lowest bin between each two peaks.
    #[inline(always)]
    fn part<S: Simd>(&mut self, simd: S, regions: Range<usize>) {
        let all = &mut self.regions[..self.region_count];
        let lane = S::f32s::from_fn(simd, |lane| lane as f32);
        for index in regions {
            all[index].start = index.checked_sub(1).map_or(0, |before| all[before].end);
            let Some(next) = all.get(index + 1).map(|next| next.peak) else {
                all[index].end = self.bins as u32;
                break;
            };
            let mut bin = all[index].peak + 1;
            let (mut lowest, mut least) = (bin, f32::INFINITY);
            while bin < next {
                let power = vector(simd, &self.power, MARGIN + bin as usize);
                let power = lane
                    .simd_lt((next - bin) as f32)
                    .select(power, S::f32s::splat(simd, f32::INFINITY));
                let here = power.reduce_min();
                if here < least {
                    (lowest, least) = (
                        bin + power.simd_eq(here).to_bitmask().trailing_zeros(),
                        here,
                    );
                }
                bin += S::f32s::LEN as u32;
            }
            all[index].end = lowest;
        }
    }

    /// Works out how up to a batch of regions move.
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, regions: Range<usize>) {
        let (regions, batch) = (&mut self.regions[regions], &mut self.batch);
        for (lane, region) in (0..BATCH).zip(&*regions) {
            let (peak, stride) = (region.peak as usize, self.stride);
            let (mut re, mut im, mut turn) = (0.0, 0.0, 0.0);
            if self.has_previous {
                let mut at = MARGIN + peak;
                while at < self.spectra.len() {
                    let value = |rows: &[f32]| (f64::from(rows[at]), f64::from(rows[at + stride]));
                    let ((a, b), (c, d)) = (value(&self.spectra), value(&self.previous));
                    (re, im, at) = (re + (a * c + b * d), im + (b * c - a * d), at + 2 * stride);
                }
                turn = self.previous_turns[peak];
            }
            (batch.peaks[lane], batch.turns[lane]) = (region.peak as f32, turn);
            (batch.turned[0][lane], batch.turned[1][lane]) = (re, im);
        }
        batch.work(self.stretch, self.cycles_per_hop);
        for (lane, region) in (0..BATCH).zip(regions) {
            region.bins = batch.bins[lane] as i32;
            region.taps = std::array::from_fn(|tap| batch.taps[tap][lane]);
            let gain = (self.formants.as_ref()).map_or(1.0, |it| it.gain(region.peak as usize));
            region.rotation = [
                gain * batch.rotations[0][lane],
                gain * batch.rotations[1][lane],
            ];
            // What spills over, the next region writes again.
            let (turn, mut bin) = (
                S::f32s::splat(simd, batch.turns[lane]),
                region.start as usize,
            );
            while bin < region.end as usize {
                turn.store_slice(&mut self.turns[bin..][..S::f32s::LEN]);
                bin += S::f32s::LEN;
            }
        }
    }

    /// Adds these regions to a channel's output. What would pass the Nyquist frequency is dropped.
    #[inline(always)]
    fn shift<S: Simd>(&mut self, simd: S, channel: usize, regions: Range<usize>) {
        let (lanes, stride, bins) = (S::f32s::LEN, self.stride, self.bins as isize);
        let (from_re, from_im) =
            self.spectra[2 * channel * stride..][..2 * stride].split_at(stride);
        let [re, im] = spectrum(&mut self.shifted, stride, channel);
        let (lane, zero) = (
            S::f32s::from_fn(simd, |lane| lane as f32),
            S::f32s::splat(simd, 0.0),
        );
        for region in &self.regions[regions] {
            let by = region.bins as isize;
            let (mut bin, end) = (region.start as isize, (region.end as isize).min(bins - by));
            while bin < end {
                let near = MARGIN + bin as usize - 2;
                let value = [
                    interpolate(simd, &from_re[near..], region.taps),
                    interpolate(simd, &from_im[near..], region.taps),
                ];
                let value = rotate::<S, false, false>(value, splat(simd, region.rotation));
                let target = (bin + by).unsigned_abs();
                if bin + by >= 0 {
                    let inside = lane.simd_lt((end - bin) as f32);
                    for (row, value) in [(&mut *re, value[0]), (&mut *im, value[1])] {
                        let sums = &mut row[target..][..lanes];
                        (S::f32s::from_slice(simd, sums) + inside.select(value, zero))
                            .store_slice(sums);
                    }
                    bin += lanes as isize;
                } else {
                    // A negative frequency comes back as its mirror image.
                    if target < self.bins {
                        re[target] += value[0][0];
                        im[target] -= value[1][0];
                    }
                    bin += 1;
                }
            }
        }
    }
}

#[inline(always)]
fn vector<S: Simd>(simd: S, values: &[f32], at: usize) -> S::f32s {
    S::f32s::from_slice(simd, &values[at..][..S::f32s::LEN])
}

#[inline(always)]
fn interpolate<S: Simd>(simd: S, near: &[f32], [a, b, c, d]: [f32; 4]) -> S::f32s {
    let near = &near[..S::f32s::LEN + 3];
    (vector(simd, near, 0) * a + vector(simd, near, 1) * b)
        + (vector(simd, near, 2) * c + vector(simd, near, 3) * d)
}

#[inline(always)]
fn spectrum(rows: &mut [f32], stride: usize, channel: usize) -> Spectrum<'_> {
    let (re, im) = rows[2 * channel * stride..][..2 * stride].split_at_mut(stride);
    [&mut re[MARGIN..], &mut im[MARGIN..]]
}

impl Spectral for PeakShifter {
    type Step = Step;

    fn tasks(&self) -> Vec<Task<Step>> {
        let channels = self.spectra.len() / (2 * self.stride);
        let lanes = self.kernels.f32_lanes();
        let (vectors, shares) = (0..self.bins.div_ceil(lanes), 0..self.shares);
        let mut tasks = vec![
            Task::new(Step::SumPower, vectors.clone(), 8.0 * channels as f64),
            Task::new(Step::FindPeaks, vectors.clone(), 32.0),
            Task::new(Step::Part, shares.clone(), (10 + 160 / lanes) as f64),
        ];
        let formants = self.formants.iter().flat_map(Formants::tasks);
        tasks.extend(formants.map(|task| task.map(Step::Formants)));
        let cycles = (10 + 10 * channels + 400 / lanes) as f64;
        tasks.push(Task::new(Step::Measure, shares.clone(), cycles));
        for channel in 0..channels {
            tasks.push(Task::new(Step::Clear(channel), vectors.clone(), 4.0));
            tasks.push(Task::new(Step::Shift(channel), shares.clone(), 28.0));
        }
        tasks
    }

    fn begin(&mut self, controls: &Controls, position: u64) {
        self.stretch = (controls.at(self.param, position) / 12.0).exp2() - 1.0;
        self.region_count = 0;
    }

    fn input(&mut self, channel: usize) -> Spectrum<'_> {
        spectrum(&mut self.spectra, self.stride, channel)
    }

    #[inline(never)]
    fn work(&mut self, step: Step, units: Range<usize>) {
        match step {
            Step::SumPower => vectorised!(self.kernels, simd => self.sum_power(simd, units)),
            Step::FindPeaks => vectorised!(self.kernels, simd => self.find_peaks(simd, units)),
            Step::Part => {
                vectorised!(self.kernels, simd => self.part(simd, self.regions_in(units)))
            }
            Step::Measure => {
                let regions = self.regions_in(units);
                for first in regions.clone().step_by(BATCH) {
                    let batch = first..regions.end.min(first + BATCH);
                    vectorised!(self.kernels, simd => self.measure(simd, batch));
                }
            }
            Step::Formants(step) => {
                if let Some(formants) = &mut self.formants {
                    formants.work(
                        step,
                        units,
                        &self.power[MARGIN..],
                        1.0 + self.stretch as f32,
                    );
                }
            }
            Step::Clear(channel) => {
                let lanes = self.kernels.f32_lanes();
                for row in self.output(channel) {
                    row[units.start * lanes..units.end * lanes].fill(0.0);
                }
            }
            Step::Shift(channel) => {
                vectorised!(self.kernels, simd => self.shift(simd, channel, self.regions_in(units)))
            }
        }
    }

    fn output(&mut self, channel: usize) -> Spectrum<'_> {
        spectrum(&mut self.shifted, self.stride, channel)
    }

    fn commit(&mut self) {
        std::mem::swap(&mut self.spectra, &mut self.previous);
        std::mem::swap(&mut self.turns, &mut self.previous_turns);
        self.has_previous = true;
    }

    fn reset(&mut self) {
        if self.first_reset.take() {
            let spectra = [&mut self.spectra, &mut self.previous, &mut self.shifted];
            let rows = [&mut self.power, &mut self.turns, &mut self.previous_turns];
            spectra
                .into_iter()
                .chain(rows)
                .for_each(|values| values.fill(0.0));
            self.regions.fill(Region::default());
            self.formants.iter_mut().for_each(Formants::touch);
            // So the first bin is a peak even in silence, and the regions always cover every bin.
            self.power[..MARGIN].fill(-1.0);
        }
        self.has_previous = false;
    }
}
