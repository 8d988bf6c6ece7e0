//! The spectrum of real samples, with its bins in order.
//!
//! The even samples are the real parts of a transform of half the size, and the odd ones the
//! imaginary. Each bin of that, with its mirror image, then gives two bins of the spectrum.

use std::f64::consts::TAU;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::pair::{add, load, rotate, store, subtract};
use super::transform::{Pass, Transform};
use crate::dsp::aligned::Aligned;
use crate::dsp::resources::{OutOfMemory, Resources};
use crate::dsp::schedule::Task;
use crate::dsp::simd::{Kernels, vectorised};

/// The real parts, and the imaginary parts, of the bins from 0 to half the size.
///
/// The two end bins are halved, since they are shared with the negative frequencies.
pub(crate) type Spectrum<'a> = [&'a mut [f32]; 2];

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Deinterleave,
    Pass(Pass),
    Sort,
    Untangle,
}

/// It gives the same bits at every SIMD level, so that decisions made on a spectrum agree.
pub(crate) struct RealTransform {
    kernels: Kernels,
    transform: Transform<false>,
    /// Each bin of that transform, with where it lies.
    places: Box<[[u32; 2]]>,
    /// In pairs, from bin 1 to the middle: the turn that parts each from its mirror image.
    turns: Aligned<f32>,
    /// What the way there starts from and the way back ends in. Both use it up.
    pub(crate) samples: Aligned<f32>,
    lanes: usize,
}

impl RealTransform {
    /// `size` is a multiple of 64, with no prime factor above 3.
    pub(crate) fn new(resources: Resources<'_>, size: usize) -> Result<Self, OutOfMemory> {
        let (half, lanes) = (size / 2, resources.kernels.f32_lanes());
        let transform = Transform::new(resources, half, 0.0)?;
        let mut samples = Aligned::new(resources, size)?;
        // An impulse that is one sample late turns each bin by its frequency, which finds it.
        samples[1] = 1.0;
        vectorised!(resources.kernels, simd => transform.forward(simd, &mut samples));
        let mut places = resources.buffer::<[u32; 2]>(half)?;
        let real_parts = (0..size).filter(|place| place / lanes % 2 == 0);
        for place in real_parts {
            let turn = f64::from(samples[place + lanes]).atan2(samples[place].into()) / TAU;
            let bin = ((1.0 - turn) * half as f64).round() as usize % half;
            // Bins a 32nd apart lie side by side, so this order keeps both ends in the cache.
            let step = half / 32;
            places[bin % step * 32 + bin / step] = [bin as u32, place as u32];
        }
        let mut turns = Aligned::new(resources, half)?;
        for index in 0..half / 2 {
            let (sin, cos) = (TAU * (index + 1) as f64 / size as f64).sin_cos();
            let at = index + index / lanes * lanes;
            (turns[at], turns[at + lanes]) = (-sin as f32, -cos as f32);
        }
        Ok(Self {
            kernels: resources.kernels,
            transform,
            places,
            turns,
            samples,
            lanes,
        })
    }

    /// What the way there and back multiplies by.
    pub(crate) fn gain(&self) -> f64 {
        2.0 * self.samples.len() as f64
    }

    /// The way there. The way back is the same in reverse.
    pub(crate) fn tasks(&self) -> impl DoubleEndedIterator<Item = Task<Step>> {
        let pairs = self.samples.len() / (2 * self.lanes);
        let passes = self
            .transform
            .passes()
            .map(move |pass| pass.task(0..pairs).map(Step::Pass));
        // Scattered reads cost more once the samples outgrow the nearest cache.
        let sort = if self.samples.len() > 8192 { 5.0 } else { 2.5 };
        [Task::new(Step::Deinterleave, 0..pairs, 4.0)]
            .into_iter()
            .chain(passes)
            .chain([
                Task::new(Step::Sort, 0..self.places.len(), sort),
                Task::new(Step::Untangle, 0..pairs / 2, 20.0),
            ])
    }

    /// Does these units of a step, or undoes them. The way back uses up the spectrum.
    #[inline(always)]
    pub(crate) fn run<const BACK: bool>(
        &mut self,
        step: Step,
        units: Range<usize>,
        spectrum: Spectrum<'_>,
    ) {
        let samples = &mut *self.samples;
        match step {
            Step::Deinterleave => {
                vectorised!(self.kernels, simd => deinterleave::<_, BACK>(simd, units, samples))
            }
            Step::Pass(pass) => {
                vectorised!(self.kernels, simd => self.transform.run::<_, BACK>(simd, pass, units, samples))
            }
            Step::Sort => self.sort::<BACK>(units, spectrum),
            Step::Untangle => {
                vectorised!(self.kernels, simd => self.untangle::<_, BACK>(simd, units, spectrum))
            }
        }
    }

    #[inline(never)]
    fn sort<const BACK: bool>(&mut self, entries: Range<usize>, [re, im]: Spectrum<'_>) {
        let (samples, lanes) = (&mut *self.samples, self.lanes);
        let im = &mut im[..re.len()];
        for &[bin, place] in &self.places[entries] {
            let (bin, place) = (bin as usize, place as usize);
            if BACK {
                (samples[place + lanes], samples[place]) = (im[bin], re[bin]);
            } else {
                (im[bin], re[bin]) = (samples[place + lanes], samples[place]);
            }
        }
    }

    #[inline(always)]
    fn untangle<S: Simd, const BACK: bool>(
        &self,
        simd: S,
        vectors: Range<usize>,
        [re, im]: Spectrum<'_>,
    ) {
        let (lanes, last) = (S::f32s::LEN, self.places.len());
        if vectors.start == 0 && BACK {
            (re[0], im[0]) = (2.0 * (re[0] + re[last]), 2.0 * (re[0] - re[last]));
        } else if vectors.start == 0 {
            (re[0], re[last], im[0], im[last]) = (re[0] + im[0], re[0] - im[0], 0.0, 0.0);
        }
        for first in vectors.map(|vector| vector * lanes) {
            let (low, high) = (
                first + 1..first + 1 + lanes,
                last - first - lanes..last - first,
            );
            let bins = [
                S::f32s::from_slice(simd, &re[low.clone()]),
                S::f32s::from_slice(simd, &im[low.clone()]),
            ];
            let mirrored = [
                S::f32s::from_slice(simd, &re[high.clone()]).reverse(),
                -S::f32s::from_slice(simd, &im[high.clone()]).reverse(),
            ];
            let turn = load(simd, &self.turns[2 * first..]);
            let even = add::<S>(bins, mirrored);
            let odd = rotate::<S, BACK, false>(subtract::<S>(bins, mirrored), turn);
            let (bins, mirrored) = (add::<S>(even, odd), subtract::<S>(even, odd));
            bins[0].store_slice(&mut re[low.clone()]);
            bins[1].store_slice(&mut im[low]);
            mirrored[0].reverse().store_slice(&mut re[high.clone()]);
            (-mirrored[1]).reverse().store_slice(&mut im[high]);
        }
    }
}

#[inline(always)]
fn deinterleave<S: Simd, const BACK: bool>(simd: S, pairs: Range<usize>, samples: &mut [f32]) {
    let length = 2 * S::f32s::LEN;
    for pair in samples[pairs.start * length..pairs.end * length].chunks_exact_mut(length) {
        let [a, b] = load(simd, pair);
        let (a, b) = if BACK {
            a.interleave(b)
        } else {
            a.deinterleave(b)
        };
        store::<S>([a, b], pair);
    }
}

#[cfg(test)]
mod tests {
    use baton_engine::Format;
    use realfft::RealFftPlanner;

    use super::*;
    use crate::dsp::resources::Budget;
    use crate::dsp::schedule::Schedule;
    use crate::dsp::simd::SimdLevel;

    /// Runs the tasks in many small pieces.
    fn run<const BACK: bool>(
        real: &mut RealTransform,
        tasks: Vec<Task<Step>>,
        [re, im]: &mut [Vec<f32>; 2],
    ) {
        let mut schedule = Schedule::new(tasks, 77);
        for frames in 1..=77 {
            while let Some((step, units)) = schedule.next(frames) {
                real.run::<BACK>(step, units, [re, im]);
            }
        }
    }

    #[test]
    fn it_agrees_with_realfft_and_comes_back_with_the_same_bits_at_every_level() {
        for size in [64, 128, 192, 576, 1024, 4608, 9 << 15] {
            let input: Vec<f32> = (0..size).map(|n| ((n * n) as f64).sin() as f32).collect();
            let mut want = vec![Default::default(); size / 2 + 1];
            let mut wide: Vec<f64> = input
                .iter()
                .map(|&sample| 2.0 * f64::from(sample))
                .collect();
            RealFftPlanner::new()
                .plan_fft_forward(size)
                .process(&mut wide, &mut want)
                .unwrap();
            want[0] *= 0.5;
            want[size / 2] *= 0.5;
            let mut first = None;
            for level in SimdLevel::available() {
                let resources = Resources {
                    format: Format::new(48_000, 1),
                    kernels: Kernels::new(level).unwrap(),
                    budget: &Budget::new(u64::MAX),
                };
                let mut real = RealTransform::new(resources, size).unwrap();
                let (there, back) = (real.tasks().collect(), real.tasks().rev().collect());
                let mut spectrum = [0, 1].map(|_| vec![0.0; want.len()]);
                real.samples.copy_from_slice(&input);
                run::<false>(&mut real, there, &mut spectrum);
                for (bin, want) in want.iter().enumerate() {
                    let error = (want.re - f64::from(spectrum[0][bin]))
                        .hypot(want.im - f64::from(spectrum[1][bin]));
                    assert!(
                        error < 3e-6 * (size as f64).sqrt(),
                        "{bin} of {size}: {error}"
                    );
                }
                run::<true>(&mut real, back, &mut spectrum.clone());
                for (&got, &want) in real.samples.iter().zip(&input) {
                    assert!((got / real.gain() as f32 - want).abs() < 2e-6, "{size}");
                }
                let bits = (spectrum, real.samples.to_vec());
                assert!(
                    *first.get_or_insert_with(|| bits.clone()) == bits,
                    "{size} at {level:?}"
                );
            }
        }
    }
}
