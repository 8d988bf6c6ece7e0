//! Uniformly partitioned overlap-save convolution with one part of a response, in steps.

use std::ops::Range;
use std::sync::Arc;

use num_complex::Complex32;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use super::spectra::Spectra;
use super::{CELL, Path};
use crate::dsp::aligned::Aligned;
use crate::dsp::simd::{Kernels, vectorised};
use crate::plan::{Problem, Setup};

/// A transform costs about as much as multiplying this many partitions.
const TRANSFORM_COST: usize = 12;

/// Past input, and future output that the levels add to. Both are indexed by frame.
pub(super) struct Rings {
    input: Aligned<f32>,
    output: Aligned<f32>,
    length: usize,
}

impl Rings {
    /// A level reads three partitions back at most, and writes two ahead.
    pub(super) fn new(
        setup: &mut Setup<'_>,
        largest: usize,
        outputs: usize,
    ) -> Result<Self, Problem> {
        let length = 4 * largest;
        Ok(Self {
            input: Aligned::new(setup, length * setup.format.channels)?,
            output: Aligned::new(setup, length * outputs)?,
            length,
        })
    }

    pub(super) fn input(&mut self, channel: usize, frame: usize, frames: usize) -> &mut [f32] {
        &mut self.input[channel * self.length + (frame & (self.length - 1))..][..frames]
    }

    pub(super) fn output(&mut self, channel: usize, frame: usize, frames: usize) -> &mut [f32] {
        &mut self.output[channel * self.length + (frame & (self.length - 1))..][..frames]
    }

    pub(super) fn clear(&mut self) {
        self.input.fill(0.0);
        self.output.fill(0.0);
    }
}

enum Step {
    /// Transforms an input's last two partitions.
    Forward(usize),
    /// Files these groups of bins of that spectrum.
    File(usize, Range<usize>),
    /// Sums these groups of bins of an output's spectrum.
    Multiply(usize, Range<usize>),
    /// Transforms that spectrum back.
    Inverse(usize),
}

pub(super) struct Level {
    size: usize,
    /// How far ahead of the partition's start its output is due.
    lead: usize,
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
    samples: Box<[f32]>,
    /// Padded to whole groups of bins.
    spectrum: Box<[Complex32]>,
    scratch: Box<[Complex32]>,
    responses: Box<[Spectra]>,
    inputs: Box<[Spectra]>,
    /// Where the newest partition of input is filed. Older ones follow it.
    newest: usize,
    steps: Box<[Step]>,
    /// For each cell of a partition, the steps that it does.
    schedule: Box<[Range<usize>]>,
}

impl Level {
    pub(super) fn new(
        setup: &mut Setup<'_>,
        size: usize,
        part: Range<usize>,
        responses: &[Vec<f32>],
        gain: f32,
        paths: &[Path],
    ) -> Result<Self, Problem> {
        let mut planner = RealFftPlanner::new();
        let (forward, inverse) = (
            planner.plan_fft_forward(2 * size),
            planner.plan_fft_inverse(2 * size),
        );
        let (count, inputs, lanes) = (
            part.len().div_ceil(size),
            setup.format.channels,
            2 * setup.kernels.f64_lanes(),
        );
        let groups = (size + 1).div_ceil(lanes);
        let scratch = forward.get_scratch_len().max(inverse.get_scratch_len());
        setup.reserve((groups * lanes + scratch + 4 * size) * size_of::<Complex32>())?;
        let mut spectra = |how_many| {
            (0..how_many)
                .map(|_| Spectra::new(setup, groups, lanes, count))
                .collect::<Result<_, _>>()
        };
        let (steps, schedule) = plan(size / CELL, inputs, paths, groups, count);
        let mut level = Self {
            size,
            lead: part.start - size,
            responses: spectra(responses.len())?,
            inputs: spectra(inputs)?,
            forward,
            inverse,
            samples: vec![0.0; 2 * size].into(),
            spectrum: vec![Complex32::ZERO; groups * lanes].into(),
            scratch: vec![Complex32::ZERO; scratch].into(),
            newest: 0,
            steps,
            schedule,
        };
        // The transforms are not normalised.
        let gain = gain / (2 * size) as f32;
        for (index, response) in responses.iter().enumerate() {
            for (slot, partition) in response[part.clone()].chunks(size).enumerate() {
                level.samples.fill(0.0);
                level
                    .samples
                    .iter_mut()
                    .zip(partition)
                    .for_each(|(sample, tap)| *sample = tap * gain);
                level.transform();
                let (spectra, spectrum) = (&mut level.responses[index], &level.spectrum);
                vectorised!(setup.kernels, simd => spectra.file(simd, slot, 0..groups, spectrum));
            }
        }
        Ok(level)
    }

    pub(super) fn reset(&mut self) {
        self.inputs.iter_mut().for_each(Spectra::clear);
    }

    fn transform(&mut self) {
        let spectrum = &mut self.spectrum[..=self.size];
        self.forward
            .process_with_scratch(&mut self.samples, spectrum, &mut self.scratch)
            .expect("the lengths are the plan's");
    }

    /// Does this cell's steps. `now` is the frame at which the cell starts.
    pub(super) fn work(
        &mut self,
        kernels: Kernels,
        cell: usize,
        now: usize,
        paths: &[Path],
        rings: &mut Rings,
    ) {
        let (size, cell) = (self.size, cell & (self.schedule.len() - 1));
        let start = now.wrapping_sub(cell * CELL);
        if cell == 0 {
            self.newest = self
                .newest
                .checked_sub(1)
                .unwrap_or(self.inputs[0].slots() - 1);
        }
        for step in self.schedule[cell].clone() {
            match &self.steps[step] {
                &Step::Forward(input) => {
                    self.samples[..size].copy_from_slice(rings.input(
                        input,
                        start.wrapping_sub(2 * size),
                        size,
                    ));
                    self.samples[size..].copy_from_slice(rings.input(
                        input,
                        start.wrapping_sub(size),
                        size,
                    ));
                    self.transform();
                }
                Step::File(input, groups) => {
                    let (spectra, newest, spectrum) =
                        (&mut self.inputs[*input], self.newest, &self.spectrum);
                    vectorised!(kernels, simd => spectra.file(simd, newest, groups.clone(), spectrum));
                }
                Step::Multiply(output, groups) => {
                    for (index, path) in paths
                        .iter()
                        .filter(|path| path.output == *output)
                        .enumerate()
                    {
                        let (input, response) =
                            (&self.inputs[path.input], &self.responses[path.response]);
                        let (newest, spectrum) = (self.newest, &mut self.spectrum);
                        vectorised!(kernels, simd => input.multiply(simd, newest, response, groups.clone(), spectrum, index > 0));
                    }
                }
                &Step::Inverse(output) => {
                    let spectrum = &mut self.spectrum[..=size];
                    // These are 0 already, unless a sum overflowed.
                    (spectrum[0].im, spectrum[size].im) = (0.0, 0.0);
                    self.inverse
                        .process_with_scratch(spectrum, &mut self.samples, &mut self.scratch)
                        .expect("the lengths are the plan's");
                    let due = rings.output(output, start.wrapping_add(self.lead), size);
                    due.iter_mut()
                        .zip(&self.samples[size..])
                        .for_each(|(sum, sample)| *sum += sample);
                }
            }
        }
    }
}

/// One partition's steps, and their division among its cells in shares of about equal cost.
fn plan(
    cells: usize,
    inputs: usize,
    paths: &[Path],
    groups: usize,
    partitions: usize,
) -> (Box<[Step]>, Box<[Range<usize>]>) {
    let slices = |count: usize| {
        (0..count).map(move |slice| slice * groups / count..(slice + 1) * groups / count)
    };
    let mut steps = Vec::new();
    for input in 0..inputs {
        steps.push((Step::Forward(input), TRANSFORM_COST * groups));
        steps.extend(
            slices(cells.div_ceil(16))
                .map(|slice| (Step::File(input, slice.clone()), 2 * slice.len())),
        );
    }
    for output in 0..=paths.iter().map(|path| path.output).max().unwrap_or(0) {
        let products = partitions * paths.iter().filter(|path| path.output == output).count();
        steps.extend(slices(cells.min(groups)).map(|slice| {
            (
                Step::Multiply(output, slice.clone()),
                products * slice.len(),
            )
        }));
        steps.push((Step::Inverse(output), TRANSFORM_COST * groups));
    }
    let total: usize = steps.iter().map(|(_, cost)| cost).sum();
    let (mut schedule, mut spent) = (vec![0..0; cells], 0);
    for (index, (_, cost)) in steps.iter().enumerate() {
        let share = &mut schedule[(spent + cost / 2) * cells / total];
        *share = if Range::is_empty(share) {
            index
        } else {
            share.start
        }..index + 1;
        spent += cost;
    }
    (
        steps.into_iter().map(|(step, _)| step).collect(),
        schedule.into(),
    )
}
