//! Uniformly partitioned overlap-save convolution with one part of a response, in small steps.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::spectra::Spectra;
use super::transform::{Transform, add, load, store};
use super::{CELL, Path, outputs};
use crate::dsp::aligned::Aligned;
use crate::dsp::resources::{OutOfMemory, Resources};
use crate::dsp::simd::vectorised;

/// How many neighbouring pairs work ahead together, so that memory is read in long stretches.
const RUN: usize = 4;

/// Past input, and future output that the levels add to. Both are indexed by frame.
pub(super) struct Rings {
    input: Aligned<f32>,
    output: Aligned<f32>,
    length: usize,
}

impl Rings {
    /// A level reads three partitions back at most, and writes two ahead.
    pub(super) fn new(
        resources: Resources<'_>,
        largest: usize,
        outputs: usize,
    ) -> Result<Self, OutOfMemory> {
        let length = 4 * largest;
        Ok(Self {
            input: Aligned::new(resources, length * resources.format.channels)?,
            output: Aligned::new(resources, length * outputs)?,
            length,
        })
    }

    pub(super) fn input(&mut self, channel: usize, frame: usize, frames: usize) -> &mut [f32] {
        &mut self.input[channel * self.length + (frame & (self.length - 1))..][..frames]
    }

    /// An input from `frame` to the end of the ring, or beyond.
    #[inline(always)]
    fn past(&self, channel: usize, frame: usize) -> &[f32] {
        &self.input[channel * self.length + (frame & (self.length - 1))..]
    }

    #[inline(always)]
    pub(super) fn output(&mut self, channel: usize, frame: usize, frames: usize) -> &mut [f32] {
        &mut self.output[channel * self.length + (frame & (self.length - 1))..][..frames]
    }

    pub(super) fn clear(&mut self) {
        self.input.fill(0.0);
        self.output.fill(0.0);
    }
}

#[derive(Clone)]
enum Step {
    /// Takes in an input's last two partitions.
    Load(usize),
    Forward(u32),
    /// Finishes these pairs of that input's spectrum, and files them.
    File(usize, Range<usize>),
    /// For an output and its paths, sums these pairs of the spectrum, and starts their way back.
    Multiply(usize, Range<usize>, Range<usize>),
    Inverse(u32),
    Emit(usize),
}

pub(super) struct Level {
    size: usize,
    /// How far ahead of the partition's start its output is due.
    lead: usize,
    transform: Transform,
    /// What is being transformed.
    data: Aligned<f32>,
    responses: Box<[Spectra]>,
    inputs: Box<[Spectra]>,
    /// Where the newest partition of input is filed. Older ones follow it.
    newest: usize,
    /// For each output, what is already summed of its next spectrum.
    ahead: Aligned<f32>,
    /// Each run of pairs works ahead at every other partition. This says whose turn it is.
    turn: usize,
    /// Each step, with the cell of the partition in which it is done.
    steps: Box<[(usize, Step)]>,
    next_step: usize,
}

impl Level {
    pub(super) fn new(
        resources: Resources<'_>,
        size: usize,
        part: Range<usize>,
        responses: &[Vec<f32>],
        gain: f32,
        paths: &[Path],
    ) -> Result<Self, OutOfMemory> {
        let (count, inputs, lanes) = (
            part.len().div_ceil(size),
            resources.format.channels,
            2 * resources.kernels.f64_lanes(),
        );
        let transform = Transform::new(resources, size / lanes, lanes)?;
        let spectra = |how_many| {
            (0..how_many)
                .map(|_| Spectra::new(resources, size, count))
                .collect::<Result<_, _>>()
        };
        let mut level = Self {
            size,
            lead: part.start - size,
            responses: spectra(responses.len())?,
            inputs: spectra(inputs)?,
            data: Aligned::new(resources, 2 * size)?,
            newest: 0,
            ahead: Aligned::new(resources, 2 * size * outputs(paths))?,
            turn: 0,
            steps: plan(
                size / CELL,
                inputs,
                paths,
                size / lanes,
                transform.passes(),
                count,
            ),
            next_step: 0,
            transform,
        };
        // The way back multiplies by the size.
        let gain = gain / size as f32;
        for (index, response) in responses.iter().enumerate() {
            for (slot, partition) in response[part.clone()].chunks(size).enumerate() {
                level.data.fill(0.0);
                for (pair, taps) in level
                    .data
                    .chunks_mut(2 * lanes)
                    .zip(partition.chunks(lanes))
                {
                    pair.iter_mut()
                        .zip(taps)
                        .for_each(|(value, tap)| *value = tap * gain);
                }
                vectorised!(resources.kernels, simd => level.file_response(simd, index, slot));
            }
        }
        Ok(level)
    }

    #[inline(always)]
    fn file_response<S: Simd>(&mut self, simd: S, response: usize, slot: usize) {
        let pairs = 0..self.size / S::f32s::LEN;
        for pass in 0..self.transform.passes() {
            self.transform.pass::<S, false>(simd, pass, &mut self.data);
        }
        self.transform
            .split_lanes::<S, false>(simd, pairs.clone(), &mut self.data);
        self.responses[response].file(simd, slot, pairs, &self.data);
    }

    pub(super) fn reset(&mut self) {
        self.inputs.iter_mut().for_each(Spectra::clear);
        self.ahead.fill(0.0);
        (self.newest, self.turn) = (0, 0);
    }

    /// Does this cell's steps. `now` is the frame at which the cell starts.
    #[inline(always)]
    pub(super) fn work<S: Simd>(
        &mut self,
        simd: S,
        cell: usize,
        now: usize,
        paths: &[Path],
        rings: &mut Rings,
    ) {
        let (size, lanes, cell) = (self.size, S::f32s::LEN, cell & (self.size / CELL - 1));
        let start = now.wrapping_sub(cell * CELL);
        if cell == 0 {
            self.newest = self
                .newest
                .checked_sub(1)
                .unwrap_or(self.inputs[0].slots() - 1);
            (self.next_step, self.turn) = (0, self.turn ^ 1);
        }
        while let Some((_, step)) = self
            .steps
            .get(self.next_step)
            .filter(|(due, _)| *due == cell)
        {
            self.next_step += 1;
            let data = &mut *self.data;
            match step.clone() {
                Step::Load(input) => {
                    let (older, newer) = (
                        rings.past(input, start.wrapping_sub(2 * size)),
                        rings.past(input, start.wrapping_sub(size)),
                    );
                    let halves = older.chunks_exact(lanes).zip(newer.chunks_exact(lanes));
                    for (pair, (re, im)) in data.chunks_exact_mut(2 * lanes).zip(halves) {
                        store::<S>(
                            [S::f32s::from_slice(simd, re), S::f32s::from_slice(simd, im)],
                            pair,
                        );
                    }
                }
                Step::Forward(pass) => self.transform.pass::<S, false>(simd, pass, data),
                Step::File(input, pairs) => {
                    self.transform
                        .split_lanes::<S, false>(simd, pairs.clone(), data);
                    self.inputs[input].file(simd, self.newest, pairs, data);
                }
                Step::Multiply(output, own_paths, pairs) => {
                    self.multiply(simd, output, &paths[own_paths], pairs.clone());
                    self.transform
                        .split_lanes::<S, true>(simd, pairs, &mut self.data);
                }
                Step::Inverse(pass) => self.transform.pass::<S, true>(simd, pass, data),
                Step::Emit(output) => {
                    let due = rings.output(output, start.wrapping_add(self.lead), size);
                    for (sum, pair) in due
                        .chunks_exact_mut(lanes)
                        .zip(data.chunks_exact(2 * lanes))
                    {
                        (S::f32s::from_slice(simd, sum)
                            + S::f32s::from_slice(simd, &pair[lanes..]))
                        .store_slice(sum);
                    }
                }
            }
        }
    }

    /// Sums these pairs of an output's spectrum over its `paths`.
    #[inline(always)]
    fn multiply<S: Simd>(&mut self, simd: S, output: usize, paths: &[Path], pairs: Range<usize>) {
        let (data, zero) = (&mut *self.data, [S::f32s::splat(simd, 0.0); 2]);
        let ahead = &mut self.ahead[output * data.len()..][..data.len()];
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
}

/// One partition's steps, divided among its cells in shares of about equal cost.
fn plan(
    cells: usize,
    inputs: usize,
    paths: &[Path],
    pairs: usize,
    passes: u32,
    partitions: usize,
) -> Box<[(usize, Step)]> {
    // The unit of cost is one split of one pair.
    const LANE_SPLITS: usize = 6;
    let slices = |count: usize| {
        (0..count).map(move |slice| slice * pairs / count..(slice + 1) * pairs / count)
    };
    let mut steps = Vec::new();
    for input in 0..inputs {
        steps.push((pairs, Step::Load(input)));
        steps.extend((0..passes).map(|pass| (2 * pairs, Step::Forward(pass))));
        steps.extend(
            slices(cells.div_ceil(4))
                .map(|slice| (LANE_SPLITS * slice.len(), Step::File(input, slice))),
        );
    }
    for output in 0..outputs(paths) {
        let own = paths.partition_point(|path| path.output < output)
            ..paths.partition_point(|path| path.output <= output);
        let cost = LANE_SPLITS + (partitions + 2) * own.len();
        steps.extend(slices(cells).map(|slice| {
            (
                cost * slice.len(),
                Step::Multiply(output, own.clone(), slice),
            )
        }));
        steps.extend(
            (0..passes)
                .rev()
                .map(|pass| (2 * pairs, Step::Inverse(pass))),
        );
        steps.push((pairs, Step::Emit(output)));
    }
    let (total, mut spent) = (steps.iter().map(|(cost, _)| cost).sum::<usize>(), 0);
    let schedule = |(cost, step)| {
        spent += cost;
        ((spent - 1 - cost / 2) * cells / total, step)
    };
    steps.into_iter().map(schedule).collect()
}
