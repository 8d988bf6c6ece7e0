//! Uniformly partitioned overlap-save convolution with one part of a response, in small steps.
//!
//! 2N real samples are a polynomial modulo x²ᴺ + 1, which is the same as N complex ones modulo
//! xᴺ − i: the first half of the samples are the real parts, and the second the imaginary.
//! Multiplying the transforms of those convolves, with a wrap-around that overlap-save discards.

use std::f64::consts::FRAC_PI_2;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::ring::Ring;
use super::spectra::Spectra;
use super::{Filter, Path};
use crate::dsp::aligned::Aligned;
use crate::dsp::fourier::pair::{add, load, splat, store};
use crate::dsp::fourier::transform::{Pass, Transform};
use crate::dsp::resources::{OutOfMemory, Resources};
use crate::dsp::schedule::{Schedule, Task};
use crate::dsp::simd::{Kernels, vectorised};

/// How many neighbouring pairs work ahead together, so that memory is read in long stretches.
const RUN: usize = 4;
/// How many bins go through the late passes, the products and back before the next do, so that they
/// stay in the nearest cache.
const PART: usize = 1024;

/// Each names a channel. Its units are pairs, or a pass's own.
#[derive(Clone, Copy)]
enum Step {
    /// Takes in an input's last two partitions.
    Load(usize),
    Forward(usize, Pass),
    File(usize),
    /// Sums an output's spectrum over the paths from the first to before the last.
    Multiply(usize, [usize; 2]),
    Back(usize, Pass),
    Emit(usize),
}

pub(super) struct Level {
    kernels: Kernels,
    size: usize,
    /// Where its part of the response starts.
    offset: usize,
    paths: Box<[Path]>,
    transform: Transform<true>,
    /// For each channel, what is being transformed.
    data: Aligned<f32>,
    responses: Box<[Spectra]>,
    inputs: Box<[Spectra]>,
    /// Where the newest partition of input is filed. Older ones follow it.
    newest: usize,
    /// The frame at which that partition starts.
    start: usize,
    /// For each output, what is already summed of its next spectrum.
    ahead: Aligned<f32>,
    /// Each run of pairs works ahead at every other partition. This says whose turn it is.
    turn: usize,
    schedule: Schedule<Step>,
}

impl Level {
    pub(super) fn new(
        resources: Resources<'_>,
        filter: &Filter<'_>,
        size: usize,
        part: Range<usize>,
    ) -> Result<Self, OutOfMemory> {
        let (kernels, inputs, outputs) = (
            resources.kernels,
            resources.format.channels,
            filter.outputs(),
        );
        let (count, lanes) = (part.len().div_ceil(size), kernels.f32_lanes());
        let transform = Transform::new(resources, size, FRAC_PI_2)?;
        let spectra = |how_many| {
            (0..how_many)
                .map(|_| Spectra::new(resources, size, count))
                .collect::<Result<_, _>>()
        };
        let mut level = Self {
            kernels,
            size,
            offset: part.start,
            paths: filter.paths.into(),
            data: Aligned::new(resources, 2 * size * inputs.max(outputs))?,
            responses: spectra(filter.responses.len())?,
            inputs: spectra(inputs)?,
            newest: 0,
            start: 0,
            ahead: Aligned::new(resources, 2 * size * outputs)?,
            turn: 0,
            schedule: Schedule::new(tasks(resources, filter, &transform, size, count), size),
            transform,
        };
        // The way back multiplies by the size.
        let (gain, data) = (filter.gain / size as f32, &mut level.data[..2 * size]);
        for (spectra, response) in level.responses.iter_mut().zip(filter.responses) {
            for (slot, partition) in response[part.clone()].chunks(size).enumerate() {
                data.fill(0.0);
                for (pair, taps) in data.chunks_mut(2 * lanes).zip(partition.chunks(lanes)) {
                    pair.iter_mut()
                        .zip(taps)
                        .for_each(|(value, tap)| *value = tap * gain);
                }
                vectorised!(kernels, simd => {
                    level.transform.forward(simd, data);
                    spectra.file(simd, slot, 0..size / lanes, data);
                });
            }
        }
        Ok(level)
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// Clears one of `shares` equal shares of its memory.
    pub(super) fn forget(&mut self, share: usize, shares: usize) {
        let inputs = self.inputs.iter_mut().map(Spectra::values_mut);
        for values in inputs.chain([&mut self.ahead, &mut self.data]) {
            let length = values.len() / shares;
            values[share * length..][..length].fill(0.0);
        }
        (self.newest, self.turn) = (0, 0);
    }

    /// Turns to the next partition of input, which ends at frame `end`.
    pub(super) fn begin(&mut self, end: usize) {
        let slots = self.inputs[0].slots();
        self.newest = self.newest.checked_sub(1).unwrap_or(slots - 1);
        (self.start, self.turn) = (end.wrapping_sub(self.size), self.turn ^ 1);
        self.schedule.restart();
    }

    /// Starts on the same partition again, since more of it has come in.
    pub(super) fn begin_again(&mut self) {
        self.schedule.restart();
    }

    /// Brings the work up to `share` out of [`size`](Self::size). The last of it adds to `future`.
    #[inline(never)]
    pub(super) fn work(&mut self, share: usize, past: &Ring, future: &mut Ring) {
        while let Some((step, units)) = self.schedule.next(share) {
            let (kernels, length) = (self.kernels, 2 * self.size);
            match step {
                Step::Load(input) => {
                    vectorised!(kernels, simd => self.load(simd, input, units, past))
                }
                Step::Forward(input, pass) => {
                    let data = &mut self.data[input * length..][..length];
                    vectorised!(kernels, simd => self.transform.run::<_, false>(simd, pass, units, data));
                }
                Step::File(input) => {
                    let data = &self.data[input * length..][..length];
                    vectorised!(kernels, simd => self.inputs[input].file(simd, self.newest, units, data));
                }
                Step::Multiply(output, [first, end]) => {
                    vectorised!(kernels, simd => self.multiply(simd, output, first..end, units))
                }
                Step::Back(output, pass) => {
                    let data = &mut self.data[output * length..][..length];
                    vectorised!(kernels, simd => self.transform.run::<_, true>(simd, pass, units, data));
                }
                Step::Emit(output) => {
                    vectorised!(kernels, simd => self.emit(simd, output, units, future))
                }
            }
        }
    }

    #[inline(always)]
    fn load<S: Simd>(&mut self, simd: S, input: usize, pairs: Range<usize>, past: &Ring) {
        let lanes = S::f32s::LEN;
        let (first, frames) = (pairs.start * lanes, pairs.len() * lanes);
        let newer = self.start.wrapping_add(first);
        let older = past
            .get(input, newer.wrapping_sub(self.size), frames)
            .chunks_exact(lanes);
        let halves = older.zip(past.get(input, newer, frames).chunks_exact(lanes));
        let data = &mut self.data[2 * (input * self.size + first)..];
        for (pair, (re, im)) in data.chunks_exact_mut(2 * lanes).zip(halves) {
            store::<S>(
                [S::f32s::from_slice(simd, re), S::f32s::from_slice(simd, im)],
                pair,
            );
        }
    }

    #[inline(always)]
    fn multiply<S: Simd>(
        &mut self,
        simd: S,
        output: usize,
        paths: Range<usize>,
        pairs: Range<usize>,
    ) {
        let (length, zero) = (2 * self.size, splat(simd, [0.0; 2]));
        let data = &mut self.data[output * length..][..length];
        let ahead = &mut self.ahead[output * length..][..length];
        let paths = &self.paths[paths];
        for index in pairs {
            let at = index * 2 * S::f32s::LEN;
            let factors = paths
                .iter()
                .map(|path| (&self.inputs[path.input], &self.responses[path.response]));
            let mut now = zero;
            if index / RUN % 2 == self.turn {
                let mut next = zero;
                for (input, response) in factors {
                    let sums = input.two_sums(simd, self.newest, response, index);
                    (now, next) = (add::<S>(now, sums[0]), add::<S>(next, sums[1]));
                }
                store::<S>(next, &mut ahead[at..]);
            } else {
                now = load(simd, &ahead[at..]);
                for (input, response) in factors {
                    let product = input.newest_product(simd, self.newest, response, index);
                    now = add::<S>(now, product);
                }
            }
            store::<S>(now, &mut data[at..]);
        }
    }

    #[inline(always)]
    fn emit<S: Simd>(&self, simd: S, output: usize, pairs: Range<usize>, future: &mut Ring) {
        let lanes = S::f32s::LEN;
        let (first, frames) = (pairs.start * lanes, pairs.len() * lanes);
        let due = future.get_mut(output, self.start.wrapping_add(self.offset + first), frames);
        let data = &self.data[2 * (output * self.size + first)..];
        for (sum, pair) in due
            .chunks_exact_mut(lanes)
            .zip(data.chunks_exact(2 * lanes))
        {
            (S::f32s::from_slice(simd, sum) + S::f32s::from_slice(simd, &pair[lanes..]))
                .store_slice(sum);
        }
    }
}

/// The work for one partition of input, with a response of `partitions`.
fn tasks(
    resources: Resources<'_>,
    filter: &Filter<'_>,
    transform: &Transform<true>,
    size: usize,
    partitions: usize,
) -> Vec<Task<Step>> {
    let lanes = resources.kernels.f32_lanes();
    let (all, part) = (0..size / lanes, size.min(PART) / lanes);
    let (inputs, outputs) = (0..resources.format.channels, 0..filter.outputs());
    let (late, early): (Vec<_>, Vec<_>) =
        transform.passes().partition(|pass| pass.stays_within(part));
    let forward = |input, pass: &Pass, pairs: &Range<usize>| {
        pass.task(pairs.clone())
            .map(|pass| Step::Forward(input, pass))
    };
    let back = |output, pass: &Pass, pairs: &Range<usize>| {
        pass.task(pairs.clone())
            .map(|pass| Step::Back(output, pass))
    };
    let mut tasks = Vec::new();
    for input in inputs.clone() {
        tasks.push(Task::new(Step::Load(input), all.clone(), 12.0));
        tasks.extend(early.iter().map(|pass| forward(input, pass, &all)));
    }
    for pairs in all.clone().step_by(part).map(|first| first..first + part) {
        for input in inputs.clone() {
            tasks.extend(late.iter().map(|pass| forward(input, pass, &pairs)));
            tasks.push(Task::new(Step::File(input), pairs.clone(), 16.0));
        }
        for output in outputs.clone() {
            let paths = [output, output + 1]
                .map(|output| filter.paths.partition_point(|path| path.output < output));
            let cycles = 12.0 * ((partitions + 2) * (paths[1] - paths[0])).max(1) as f64;
            tasks.push(Task::new(
                Step::Multiply(output, paths),
                pairs.clone(),
                cycles,
            ));
            tasks.extend(late.iter().rev().map(|pass| back(output, pass, &pairs)));
        }
    }
    for output in outputs {
        tasks.extend(early.iter().rev().map(|pass| back(output, pass, &all)));
        tasks.push(Task::new(Step::Emit(output), all.clone(), 12.0));
    }
    tasks
}
