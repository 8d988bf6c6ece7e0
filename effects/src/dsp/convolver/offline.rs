//! The convolver for renders, where a block may take as long as it likes.
//!
//! The first level's partition is as long as a block, so it is all there before any of its output
//! is due, and no tap is applied directly. A second level does all its work as each of its
//! partitions ends.

use baton_engine::{Block, Effect, Error, Stage};

use super::Filter;
use super::level::Level;
use super::ring::Ring;
use crate::dsp::resources::{OutOfMemory, Resources};

/// A larger partition leaves the cache.
const LARGEST: usize = 1 << 15;
/// The first level takes a response of up to this many partitions alone.
const MOST_ALONE: usize = 32;

struct Convolver {
    inputs: usize,
    outputs: usize,
    early: Level,
    late: Option<Level>,
    past: Ring,
    /// The late level's output, to the end of its present partition.
    future: Ring,
    /// Both levels' output, for the early one's present partition.
    present: Ring,
    /// Frames since the reset.
    now: usize,
}

pub(super) fn stage(resources: Resources<'_>, filter: &Filter<'_>) -> Result<Stage, OutOfMemory> {
    let (inputs, outputs, length) = (resources.format.channels, filter.outputs(), filter.length());
    let small = (1 << resources.format.block.ilog2())
        .min(length.next_power_of_two())
        .min(LARGEST);
    let (large, split) = if length > MOST_ALONE * small {
        // At the geometric mean, both levels have as many partitions.
        let large = small.saturating_mul(length).isqrt().next_power_of_two();
        (large, large)
    } else {
        (small, length)
    };
    let late = (split < length).then(|| Level::new(resources, filter, large, split..length));
    Ok(Stage::effect(Convolver {
        inputs,
        outputs,
        early: Level::new(resources, filter, small, 0..split)?,
        late: late.transpose()?,
        past: Ring::new(resources, inputs, 2 * large)?,
        future: Ring::new(resources, outputs, large)?,
        present: Ring::new(resources, outputs, small)?,
        now: 0,
    }))
}

impl Convolver {
    /// Replaces `frames` frames of input by output, all within one of the early partitions.
    fn trade(&mut self, block: &mut Block, done: usize, frames: usize) {
        let (now, size) = (self.now, self.early.size());
        let start = now & !(size - 1);
        if now == start {
            if let Some(late) = self
                .late
                .as_mut()
                .filter(|late| now & (late.size() - 1) == 0)
            {
                self.future.clear_all();
                late.begin(now);
                late.work(late.size(), &self.past, &mut self.future);
            }
            self.early.begin(now.wrapping_add(size));
            // If a block ends within the partition, silence stands in for the rest until it comes.
            self.past.clear(now.wrapping_add(frames), size - frames);
        } else {
            self.early.begin_again();
        }
        block.set_channel_count(self.inputs);
        for (index, channel) in block.channels().enumerate() {
            self.past
                .get_mut(index, now, frames)
                .copy_from_slice(&channel[done..][..frames]);
        }
        for index in 0..self.outputs {
            self.present
                .get_mut(index, now, frames)
                .copy_from_slice(self.future.get(index, now, frames));
        }
        self.early.work(size, &self.past, &mut self.present);
        block.set_channel_count(self.outputs);
        for (index, channel) in block.channels_mut().enumerate() {
            channel[done..][..frames].copy_from_slice(self.present.get(index, now, frames));
        }
        self.now = now.wrapping_add(frames);
    }
}

impl Effect for Convolver {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let (size, mut done) = (self.early.size(), 0);
        while done < block.frames() {
            let frames = (size - self.now % size).min(block.frames() - done);
            self.trade(block, done, frames);
            done += frames;
        }
        Ok(())
    }

    fn reset(&mut self) {
        self.early.forget(0, 1);
        self.late.iter_mut().for_each(|late| late.forget(0, 1));
        self.past.clear_all();
        self.future.clear_all();
        self.now = 0;
    }
}
