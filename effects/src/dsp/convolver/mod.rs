//! Convolution with no latency, by non-uniform partitions, after Gardner ("Efficient Convolution
//! without Input-Output Delay", JAES 1995).
//!
//! The response's first cell is applied directly. The rest goes to levels of ever larger
//! partitions. A later level starts two of its partitions into the response, which leaves it a
//! whole partition's time to do its work, a share in each cell.

mod level;
mod spectra;
mod transform;

use baton_engine::{Block, Error, Port, Stage, State};

use self::level::{Level, Rings};
use crate::dsp::aligned::Aligned;
use crate::dsp::fir::{OVERREAD, correlate};
use crate::dsp::resources::{OutOfMemory, Resources};
use crate::dsp::simd::{Kernels, vectorised};

/// One channel of the response, and the channels that it joins.
#[derive(Clone, Copy)]
pub(crate) struct Path {
    pub(crate) input: usize,
    pub(crate) response: usize,
    pub(crate) output: usize,
}

const CELL: usize = 64;
/// The partition sizes after a cell's, each with the length of response beyond which it repays its
/// transforms. The last waits longer, since its passes make callbacks uneven.
const LARGER: [(usize, usize); 3] = [(512, 1 << 11), (8192, 1 << 15), (32_768, 1 << 19)];

struct Convolver {
    kernels: Kernels,
    paths: Box<[Path]>,
    inputs: usize,
    outputs: usize,
    /// The first cell of each response, backwards.
    heads: Box<[[f32; CELL]]>,
    /// For each input, the last cell and the present one.
    recent: Aligned<f32>,
    /// The present cell's direct output, while it is worked out.
    direct: Aligned<f32>,
    rings: Rings,
    levels: Box<[Level]>,
    /// Frames since the reset.
    now: usize,
}

/// Each level's partition size, and the part of the response that it covers.
fn partitions(length: usize) -> Vec<(usize, std::ops::Range<usize>)> {
    let (mut levels, mut size, mut start) = (Vec::new(), CELL, CELL);
    for (next, _) in LARGER.into_iter().filter(|&(_, least)| length > least) {
        levels.push((size, start..2 * next));
        (size, start) = (next, 2 * next);
    }
    levels.extend((start < length).then_some((size, start..length)));
    levels
}

fn outputs(paths: &[Path]) -> usize {
    paths.iter().map(|path| path.output + 1).max().unwrap_or(1)
}

/// A stage that convolves along `paths` with `responses` times `gain`. All have one length.
pub(crate) fn stage(
    resources: Resources<'_>,
    responses: &[Vec<f32>],
    gain: f32,
    mut paths: Vec<Path>,
) -> Result<Stage, OutOfMemory> {
    // The levels take each output's paths as one range.
    paths.sort_by_key(|path| path.output);
    let (inputs, outputs) = (resources.format.channels, outputs(&paths));
    let partitions = partitions(responses[0].len());
    let largest = partitions.last().map_or(CELL, |(size, _)| *size);
    let levels = partitions
        .into_iter()
        .map(|(size, part)| Level::new(resources, size, part, responses, gain, &paths));
    let levels = levels.collect::<Result<_, _>>()?;
    let convolver = Convolver {
        kernels: resources.kernels,
        paths: paths.into(),
        inputs,
        outputs,
        heads: responses
            .iter()
            .map(|response| {
                std::array::from_fn(|tap| {
                    response.get(CELL - 1 - tap).map_or(0.0, |tap| tap * gain)
                })
            })
            .collect(),
        recent: Aligned::new(resources, inputs * 2 * CELL + OVERREAD)?,
        direct: Aligned::new(resources, CELL)?,
        rings: Rings::new(resources, largest, outputs)?,
        levels,
        now: 0,
    };
    Ok(
        Stage::coroutine(convolver, move |port| run(port, largest / CELL))
            .with_output_channels(outputs),
    )
}

/// Works through the largest partition's schedule, and suspends wherever a block runs out.
async fn run(mut port: Port<Convolver>, cells: usize) -> Result<Block, Error> {
    let mut block = port.receive().await;
    let mut done = 0;
    loop {
        for cell in 0..cells {
            port.with(|convolver, _| convolver.work(cell)).await;
            let mut wanted = CELL;
            while wanted > 0 {
                let frames = wanted.min(block.frames() - done);
                port.with(|convolver, _| convolver.trade(&mut block, done, frames))
                    .await;
                (wanted, done) = (wanted - frames, done + frames);
                if done == block.frames() {
                    (block, done) = (port.pass(block).await, 0);
                }
            }
        }
    }
}

impl Convolver {
    /// Does each level's share for this cell.
    fn work(&mut self, cell: usize) {
        for recent in self.recent.chunks_exact_mut(2 * CELL) {
            recent.copy_within(CELL.., 0);
        }
        vectorised!(self.kernels, simd => {
            for level in &mut self.levels {
                level.work(simd, cell, self.now, &self.paths, &mut self.rings);
            }
        });
    }

    /// Replaces `frames` frames of input by output, all within one cell.
    fn trade(&mut self, block: &mut Block, start: usize, frames: usize) {
        let (offset, now) = (self.now % CELL, self.now);
        block.set_channel_count(self.inputs);
        for (index, channel) in block.channels().enumerate() {
            let samples = &channel[start..][..frames];
            self.recent[(2 * index + 1) * CELL + offset..][..frames].copy_from_slice(samples);
            self.rings
                .input(index, now, frames)
                .copy_from_slice(samples);
        }
        for path in &self.paths {
            let recent = &self.recent[2 * path.input * CELL + offset + 1..];
            let direct = &mut self.direct[..frames];
            correlate(self.kernels, &self.heads[path.response], recent, direct);
            let output = self.rings.output(path.output, now, frames);
            output
                .iter_mut()
                .zip(direct)
                .for_each(|(sum, direct)| *sum += *direct);
        }
        block.set_channel_count(self.outputs);
        for (index, channel) in block.channels_mut().enumerate() {
            let output = self.rings.output(index, now, frames);
            channel[start..][..frames].copy_from_slice(output);
            output.fill(0.0);
        }
        self.now = now.wrapping_add(frames);
    }
}

impl State for Convolver {
    fn reset(&mut self) {
        self.recent.fill(0.0);
        self.rings.clear();
        self.levels.iter_mut().for_each(Level::reset);
        self.now = 0;
    }
}
