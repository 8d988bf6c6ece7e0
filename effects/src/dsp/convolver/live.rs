//! The convolver for callbacks, which all get an equal share of its work.
//!
//! The response's first cell is applied directly. The rest goes to levels of ever larger
//! partitions. A later level starts two of its partitions into the response, which leaves it a
//! whole partition's time to do its work.

use std::ops::Range;

use baton_engine::{Block, Error, Port, Stage, State};

use super::level::Level;
use super::ring::Ring;
use super::{Filter, Path};
use crate::dsp::aligned::Aligned;
use crate::dsp::fir::{OVERREAD, correlate_onto};
use crate::dsp::resources::{FirstReset, OutOfMemory, Resources};
use crate::dsp::simd::Kernels;

pub(super) const CELL: usize = 64;
/// The partition sizes after a cell's, each with the length of response beyond which it repays its
/// transforms.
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
    past: Ring,
    /// The output to come, which the levels add to.
    future: Ring,
    levels: Box<[Level]>,
    /// How many levels have had a whole partition since the reset.
    working: usize,
    /// Frames since the reset.
    now: usize,
    first_reset: FirstReset,
}

/// Each level's partition size, and the part of the response that it covers.
fn partitions(length: usize) -> Vec<(usize, Range<usize>)> {
    let (mut levels, mut size, mut start) = (Vec::new(), CELL, CELL);
    for (next, _) in LARGER.into_iter().filter(|&(_, least)| length > least) {
        levels.push((size, start..2 * next));
        (size, start) = (next, 2 * next);
    }
    levels.extend((start < length).then_some((size, start..length)));
    levels
}

pub(super) fn stage(resources: Resources<'_>, filter: &Filter<'_>) -> Result<Stage, OutOfMemory> {
    let (inputs, outputs) = (resources.format.channels, filter.outputs());
    let partitions = partitions(filter.length());
    let largest = partitions.last().map_or(CELL, |(size, _)| *size);
    let levels = partitions
        .into_iter()
        .map(|(size, part)| Level::new(resources, filter, size, part));
    let head = |response: &Vec<f32>| {
        std::array::from_fn(|tap| {
            response
                .get(CELL - 1 - tap)
                .map_or(0.0, |tap| tap * filter.gain)
        })
    };
    let convolver = Convolver {
        kernels: resources.kernels,
        paths: filter.paths.into(),
        inputs,
        outputs,
        heads: filter.responses.iter().map(head).collect(),
        recent: Aligned::new(resources, inputs * 2 * CELL + OVERREAD)?,
        // A level reads three partitions back at most, and writes two ahead.
        past: Ring::new(resources, inputs, 4 * largest)?,
        future: Ring::new(resources, outputs, 4 * largest)?,
        levels: levels.collect::<Result<_, _>>()?,
        working: 0,
        now: 0,
        first_reset: FirstReset::default(),
    };
    Ok(Stage::coroutine(convolver, run))
}

/// Works through cell after cell, and suspends wherever a block runs out.
async fn run(mut port: Port<Convolver>) -> Result<Block, Error> {
    let mut block = port.receive().await;
    let mut done = 0;
    loop {
        port.with(|convolver, _| convolver.begin_cell()).await;
        let mut wanted = CELL;
        while wanted > 0 {
            let frames = wanted.min(block.frames() - done);
            port.with(|convolver, _| {
                convolver.work(frames);
                convolver.trade(&mut block, done, frames);
            })
            .await;
            (wanted, done) = (wanted - frames, done + frames);
            if done == block.frames() {
                (block, done) = (port.pass(block).await, 0);
            }
        }
    }
}

impl Convolver {
    #[inline(never)]
    fn begin_cell(&mut self) {
        for recent in self.recent.chunks_exact_mut(2 * CELL) {
            recent.copy_within(CELL.., 0);
        }
        if self.working < self.levels.len() {
            self.forget();
        }
        for level in &mut self.levels[..self.working] {
            if self.now & (level.size() - 1) == 0 {
                level.begin(self.now);
            }
        }
    }

    /// A level has no input until its first partition is in, and spends that time clearing.
    #[cold]
    fn forget(&mut self) {
        let now = self.now;
        self.working = self.levels.partition_point(|level| level.size() <= now);
        if self.working == self.levels.len() {
            return;
        }
        for level in &mut self.levels[self.working..] {
            level.forget(now / CELL, level.size() / CELL);
        }
        // When it starts, it reads a partition before the reset, and writes up to three after it.
        self.past.clear((now + CELL).wrapping_neg(), CELL);
        self.future.clear(4 * now, 4 * CELL);
    }

    /// Does each level's share for the next `frames` frames.
    #[inline(never)]
    fn work(&mut self, frames: usize) {
        for level in &mut self.levels[..self.working] {
            let elapsed = self.now & (level.size() - 1);
            // The first level's output is due at once.
            let share = if level.size() == CELL {
                CELL
            } else {
                elapsed + frames
            };
            level.work(share, &self.past, &mut self.future);
        }
    }

    /// Replaces `frames` frames of input by output, all within one cell.
    #[inline(never)]
    fn trade(&mut self, block: &mut Block, start: usize, frames: usize) {
        let (offset, now) = (self.now % CELL, self.now);
        block.set_channel_count(self.inputs);
        for (index, channel) in block.channels().enumerate() {
            let samples = &channel[start..][..frames];
            self.recent[(2 * index + 1) * CELL + offset..][..frames].copy_from_slice(samples);
            self.past
                .get_mut(index, now, frames)
                .copy_from_slice(samples);
        }
        for path in &self.paths {
            let recent = &self.recent[2 * path.input * CELL + offset + 1..];
            let output = self.future.get_mut(path.output, now, frames);
            correlate_onto(self.kernels, &self.heads[path.response], recent, output);
        }
        block.set_channel_count(self.outputs);
        for (index, channel) in block.channels_mut().enumerate() {
            let output = self.future.get_mut(index, now, frames);
            channel[start..][..frames].copy_from_slice(output);
            output.fill(0.0);
        }
        self.now = now.wrapping_add(frames);
    }
}

impl State for Convolver {
    fn reset(&mut self) {
        if self.first_reset.take() {
            self.past.clear_all();
            self.future.clear_all();
            self.levels.iter_mut().for_each(|level| level.forget(0, 1));
        }
        self.recent.fill(0.0);
        // With no level to clear it, this is the whole ring.
        self.future.clear(0, 4 * CELL);
        (self.working, self.now) = (0, 0);
    }
}
