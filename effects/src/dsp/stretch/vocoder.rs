//! Makes one grain after another, in steps that can stop anywhere.
//!
//! A long window parts the harmonics of a bass note, and a short one follows a voice. Each band
//! takes its angles from the window that shows it most sharply, but all are applied to the longest
//! window's spectrum. So there is no crossover, and with no angles the input comes back.

use std::f64::consts::PI;
use std::ops::Range;

use super::onsets::Onsets;
pub(crate) use super::resolution::RUN;
use super::resolution::{BAND, Design, Resolution, Rows, bands, rows};
use super::timeline::{Grain, Timeline};
use crate::dsp::delay_line::DelayLine;
use crate::dsp::formants::{self, Formants};
use crate::dsp::fourier::real;
use crate::dsp::resources::{FirstReset, OutOfMemory, Resources};
use crate::dsp::schedule::Task;
use crate::dsp::simd::{Kernels, vectorised};

/// The hops from the middle of the longest window to either end.
pub(crate) const REACH: usize = 8;
/// The most hops by which a grain strays from where it is due, at tempos from ¼ to 4.
pub(crate) const STRAY: usize = 3;
/// Longest first.
#[rustfmt::skip]
const DESIGNS: [Design; 3] = [
    Design { step: 1, beta: 9.0, weight: 1.0 },
    Design { step: 2, beta: 8.0, weight: 0.85 },
    Design { step: 4, beta: 7.0, weight: 0.72 },
];
const SHORTEST: usize = DESIGNS.len() - 1;
/// A hit that is this much more powerful than what it follows has a band to itself.
const ALONE: f32 = 100.0;
/// An offset alone puts a quarter of the lowest band's power in its first bin.
const OFFSET: f32 = 0.08;
/// How fast the angles come home at a tempo of 1, so that the sound is the input's again.
const HOMING: f32 = 0.15;
/// The share of the spectrum that a resampler is given, and that over which it fades out.
const CEILING: f32 = 0.95;
const SLOPE: f32 = 0.04;

/// A window of one channel.
#[derive(Clone, Copy)]
pub(crate) struct View {
    resolution: u8,
    channel: u16,
    is_sequel: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Take(View),
    Pad(View),
    Forward(View, real::Step),
    Compare(View),
    Gather(usize),
    Turn,
    Formants(formants::Step),
    Shape,
    Filter(usize),
    Back(real::Step),
    Add(usize),
}

pub(crate) struct Vocoder {
    kernels: Kernels,
    hop: usize,
    input: DelayLine,
    received: i64,
    onsets: Onsets,
    timeline: Timeline,
    resolutions: Box<[Resolution]>,
    grain: Grain,
    /// The input frame at the middle of the sequel.
    sequel: i64,
    /// The grains begun since the reset.
    grains: u64,
    tempo: f64,
    /// Each channel's, under the longest window.
    spectra: Box<[Rows]>,
    /// For the sequel's spectrum, and then the filtered one; and for a shorter window's.
    spare: [Rows; 2],
    /// The filter: a turn and a gain for each bin.
    turns: Rows,
    gains: Box<[f32]>,
    is_resampled: bool,
    formants: Option<Formants>,
    /// What turns the middle of the longest window into a Hann window of two hops.
    fade: Box<[f32]>,
    /// A hop for each channel: the finished sound, and the second half of the last grain.
    output: Box<[f32]>,
    overlap: Box<[f32]>,
    first_reset: FirstReset,
}

impl Vocoder {
    /// A grain may be due up to `lag` frames before the newest input, until it is finished.
    pub(crate) fn new(
        resources: Resources<'_>,
        hop: usize,
        lag: usize,
    ) -> Result<Self, OutOfMemory> {
        let (channels, length) = (resources.format.channels, 2 * REACH * hop);
        let sizes = [1, 3, 9].map(|odd| odd * length.div_ceil(odd).next_power_of_two().max(256));
        let size = sizes.into_iter().fold(usize::MAX, usize::min);
        let bins = bands(size) * BAND;
        let resolutions = DESIGNS.map(|design| Resolution::new(resources, design, length, size));
        let resolutions: Box<[_]> = resolutions.into_iter().collect::<Result<_, _>>()?;
        let (mut fade, longest) = (resources.buffer(2 * hop)?, &resolutions[0]);
        for (sample, fade) in fade.iter_mut().enumerate() {
            let hann = 0.5 - 0.5 * (PI * sample as f64 / hop as f64).cos();
            let window = f64::from(longest.window[(REACH - 1) * hop + sample]);
            *fade = (hann / (window * longest.transform.gain())) as f32;
        }
        // A sequel lies up to three hops before the grain that follows it is due.
        let memory = lag + (REACH + STRAY + 3) * hop + RUN;
        let spectra = (0..channels).map(|_| rows(resources, bins));
        Ok(Self {
            kernels: resources.kernels,
            hop,
            input: DelayLine::new(resources, channels, memory, RUN)?,
            received: 0,
            onsets: Onsets::new(resources, hop)?,
            timeline: Timeline::new(hop),
            resolutions,
            grain: Grain::default(),
            sequel: 0,
            grains: 0,
            tempo: 1.0,
            spectra: spectra.collect::<Result<_, _>>()?,
            spare: [rows(resources, bins)?, rows(resources, bins)?],
            turns: rows(resources, bins)?,
            gains: resources.buffer(bins)?,
            is_resampled: false,
            formants: None,
            fade,
            output: resources.buffer(channels * hop)?,
            overlap: resources.buffer(channels * hop)?,
            first_reset: FirstReset::default(),
        })
    }

    /// Readies the output for being resampled back to the input's speed: drops what would alias,
    /// and can move the formants the other way.
    pub(crate) fn before_resampling(
        mut self,
        resources: Resources<'_>,
        keeps_formants: bool,
    ) -> Result<Self, OutOfMemory> {
        let bins = self.resolutions[SHORTEST].bins();
        let formants = keeps_formants.then(|| Formants::new(resources, bins));
        (self.is_resampled, self.formants) = (true, formants.transpose()?);
        Ok(self)
    }

    /// The work of one grain.
    pub(crate) fn tasks(&self) -> Vec<Task<Step>> {
        let (longest, mut tasks) = (&self.resolutions[0], Vec::new());
        let (channels, bands) = (0..self.spectra.len(), 0..self.gains.len() / BAND);
        for (index, resolution) in self.resolutions.iter().enumerate() {
            let (length, size) = (resolution.window.len(), resolution.transform.samples.len());
            for channel in channels.clone() {
                let view = |is_sequel| View {
                    resolution: index as u8,
                    channel: channel as u16,
                    is_sequel,
                };
                for view in [true, false].map(view) {
                    tasks.push(Task::new(Step::Take(view), 0..length, 0.3));
                    tasks.push(Task::new(Step::Pad(view), length..size, 0.1));
                    let there = resolution.transform.tasks();
                    tasks.extend(there.map(|task| task.map(|step| Step::Forward(view, step))));
                }
                tasks.push(Task::new(
                    Step::Compare(view(false)),
                    0..resolution.bins(),
                    0.8,
                ));
            }
            let cycles = (8 * BAND / DESIGNS[index].step) as f64;
            tasks.push(Task::new(Step::Gather(index), bands.clone(), cycles));
        }
        tasks.push(Task::new(Step::Turn, bands, 120.0));
        if self.is_resampled {
            let formants = self.formants.iter().flat_map(Formants::tasks);
            tasks.extend(formants.map(|task| task.map(Step::Formants)));
            let cycles = if self.formants.is_some() { 8.0 } else { 1.5 };
            tasks.push(Task::new(Step::Shape, 0..longest.bins(), cycles));
        }
        for channel in channels {
            tasks.push(Task::new(Step::Filter(channel), 0..longest.bins(), 0.8));
            let back = longest.transform.tasks().rev();
            tasks.extend(back.map(|task| task.map(Step::Back)));
            tasks.push(Task::new(Step::Add(channel), 0..self.hop, 1.0));
        }
        tasks
    }

    /// Stores up to [`RUN`] frames of one channel.
    pub(crate) fn write(&mut self, channel: usize, frames: &[f32]) {
        self.input.write(channel, frames);
    }

    /// Moves past frames that every channel has been given.
    pub(crate) fn advance(&mut self, frames: usize) {
        self.input.advance(frames);
        self.received += frames as i64;
        (self.onsets).listen(&self.input, frames, |onset| self.timeline.add(onset));
    }

    pub(crate) fn received(&self) -> i64 {
        self.received
    }

    /// Has the input's end played as an onset is, so that no grain runs past it early.
    pub(crate) fn mark_end(&mut self) {
        self.timeline.add(self.received);
    }

    /// Starts the grain at whose middle input frame `due` should be heard. The input must have
    /// come [`REACH`] and [`STRAY`] hops further.
    #[inline(never)]
    pub(crate) fn begin(&mut self, due: f64, tempo: f64) {
        let last = std::mem::replace(&mut self.grain, self.timeline.grain(due, tempo));
        (self.sequel, self.tempo) = (last.centre + self.hop as i64, tempo);
        self.grains += 1;
        if self.grains == 1 {
            (self.sequel, self.grain.onset) = (self.grain.centre, None);
        }
        for resolution in &mut self.resolutions {
            resolution.begin(self.grain);
        }
    }

    /// Does these units of one of the [`tasks`](Self::tasks).
    #[inline(never)]
    pub(crate) fn work(&mut self, step: Step, units: Range<usize>) {
        match step {
            Step::Take(view) => {
                let centre = if view.is_sequel {
                    self.sequel
                } else {
                    self.grain.centre
                };
                let (channel, age) = (view.channel.into(), (self.received - centre) as usize);
                self.resolutions[usize::from(view.resolution)].take(
                    &self.input,
                    channel,
                    age,
                    units,
                );
            }
            Step::Pad(view) => {
                self.resolutions[usize::from(view.resolution)]
                    .transform
                    .samples[units]
                    .fill(0.0);
            }
            Step::Forward(view, step) => {
                let [re, im] = match (view.is_sequel, view.resolution) {
                    (true, _) => &mut self.spare[0],
                    (false, 0) => &mut self.spectra[usize::from(view.channel)],
                    (false, _) => &mut self.spare[1],
                };
                let resolution = &mut self.resolutions[usize::from(view.resolution)];
                resolution.transform.run::<false>(step, units, [re, im]);
            }
            Step::Compare(view) => {
                let grain = match view.resolution {
                    0 => &self.spectra[usize::from(view.channel)],
                    _ => &self.spare[1],
                };
                let resolution = &mut self.resolutions[usize::from(view.resolution)];
                resolution.compare(grain, &self.spare[0], view.channel == 0, units);
            }
            Step::Gather(resolution) => {
                let homing = if self.tempo == 1.0 { HOMING } else { 0.0 };
                self.resolutions[resolution].gather(&self.turns, homing, units);
            }
            Step::Turn => self.turn(units),
            Step::Formants(step) => {
                if let Some(formants) = &mut self.formants {
                    let power = &self.resolutions[SHORTEST].power;
                    formants.work(step, units, power, self.tempo.recip() as f32);
                }
            }
            Step::Shape => self.shape(units),
            Step::Filter(channel) => self.filter(channel, units),
            Step::Back(step) => {
                let [re, im] = &mut self.spare[0];
                self.resolutions[0]
                    .transform
                    .run::<true>(step, units, [re, im]);
            }
            Step::Add(channel) => self.add(channel, units),
        }
    }

    #[inline(never)]
    fn turn(&mut self, bands: Range<usize>) {
        let (is_first, at_onset) = (self.grains == 1, self.grain.onset.is_some());
        // An offset has no phase to turn. Only the longest window can tell one from a low note.
        let longest = &self.resolutions[0];
        let has_offset = longest.power[0] > OFFSET * longest.band_power(0);
        for band in bands {
            let (mut sharpest, mut least) = (0, f32::INFINITY);
            for (index, resolution) in self.resolutions.iter_mut().enumerate() {
                let blur = resolution.blur(band, is_first);
                if blur < least {
                    (sharpest, least) = (index, blur);
                }
            }
            if is_first || at_onset && self.is_all_hit(band) {
                self.turns[0][band * BAND..][..BAND].fill(1.0);
                self.turns[1][band * BAND..][..BAND].fill(0.0);
            } else {
                self.resolutions[sharpest].turn(band, u32::from(has_offset), &mut self.turns);
            }
        }
    }

    /// Whether a band holds only a hit: one that the shortest window has yet to reach, or has.
    #[inline(always)]
    fn is_all_hit(&self, band: usize) -> bool {
        let (longest, shortest) = (&self.resolutions[0], &self.resolutions[SHORTEST]);
        longest.band_power(band) > ALONE * shortest.band_power(band)
            || shortest.has_risen(band, ALONE)
    }

    #[inline(never)]
    fn shape(&mut self, bins: Range<usize>) {
        let nyquist = (self.resolutions[0].bins() - 1) as f32;
        // At its own speed the output is not resampled.
        let top = match self.tempo {
            1.0 => 1.0 + 2.0 * SLOPE,
            tempo => CEILING.min(tempo as f32),
        };
        let (top, slope) = (top * nyquist, (SLOPE * top * nyquist).recip());
        let gains = &mut self.gains[bins.clone()];
        for (gain, bin) in gains.iter_mut().zip(bins.start as i32..bins.end as i32) {
            *gain = ((top - bin as f32) * slope).clamp(0.0, 1.0);
        }
        if let Some(formants) = &self.formants {
            let step = const { DESIGNS[SHORTEST].step };
            for (gain, bin) in gains.iter_mut().zip(bins) {
                let (low, high) = (formants.gain(bin / step), formants.gain(bin.div_ceil(step)));
                *gain *= low + (high - low) * ((bin % step) as f32 / step as f32);
            }
        }
    }

    #[inline(never)]
    fn filter(&mut self, channel: usize, bins: Range<usize>) {
        vectorised!(self.kernels, _simd => {
            let ([re, im], [cos, sin]) = (&self.spectra[channel], &self.turns);
            let (re, im) = (&re[bins.clone()], &im[bins.clone()]);
            let (cos, sin) = (&cos[bins.clone()], &sin[bins.clone()]);
            let (gains, [to_re, to_im]) = (&self.gains[bins.clone()], &mut self.spare[0]);
            let (to_re, to_im) = (&mut to_re[bins.clone()], &mut to_im[bins.clone()]);
            for bin in 0..bins.len() {
                to_re[bin] = gains[bin] * (re[bin] * cos[bin] - im[bin] * sin[bin]);
                to_im[bin] = gains[bin] * (re[bin] * sin[bin] + im[bin] * cos[bin]);
            }
        });
    }

    #[inline(never)]
    fn add(&mut self, channel: usize, frames: Range<usize>) {
        let (hop, count) = (self.hop, frames.len());
        let output = &mut self.output[channel * hop..][frames.clone()];
        let overlap = &mut self.overlap[channel * hop..][frames.clone()];
        if self.grains == 1 {
            overlap.fill(0.0);
        }
        let grain = &self.resolutions[0].transform.samples[(REACH - 1) * hop..];
        let half = |first: usize| {
            grain[first..][..count]
                .iter()
                .zip(&self.fade[first..][..count])
        };
        let halves = half(frames.start).zip(half(hop + frames.start));
        for ((output, overlap), (rising, falling)) in output.iter_mut().zip(overlap).zip(halves) {
            (*output, *overlap) = (*overlap + rising.0 * rising.1, falling.0 * falling.1);
        }
    }

    /// The hop that leads up to the middle of the grain just finished.
    pub(crate) fn output(&self, channel: usize) -> &[f32] {
        &self.output[channel * self.hop..][..self.hop]
    }

    /// Starts a stream. The first grain of one reads nothing that another has left.
    pub(crate) fn reset(&mut self) {
        if self.first_reset.take() {
            self.resolutions.iter_mut().for_each(Resolution::touch);
            let spectra = self.spectra.iter_mut().chain(&mut self.spare).flatten();
            let rows = spectra.chain(&mut self.turns);
            (rows.chain([&mut self.output, &mut self.overlap])).for_each(|row| row.fill(0.0));
            self.gains.fill(1.0);
            if let Some(formants) = &mut self.formants {
                formants.touch();
            }
        }
        self.input.reset();
        self.onsets.reset();
        self.timeline.reset();
        (self.received, self.grains) = (0, 0);
    }
}
