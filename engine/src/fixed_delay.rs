//! The delay that keeps a dry path or a branch in step with a slower one.

use crate::{Block, Format};

/// Keeps a copy of each block, to be read a fixed number of frames late.
pub struct FixedDelay {
    samples: Vec<f32>,
    stride: usize,
    delay: usize,
    channels: usize,
    /// Where the delayed copy of the last block starts in each channel, and its length.
    start: usize,
    frames: usize,
}

impl FixedDelay {
    /// A delay of `delay` frames, which may be 0, for blocks of this format.
    pub fn new(format: Format, delay: usize) -> Self {
        let stride = Self::stride(format, delay);
        Self {
            samples: vec![0.0; stride * format.channels],
            stride,
            delay,
            channels: 0,
            start: 0,
            frames: 0,
        }
    }

    /// The bytes that [`new`](Self::new) takes.
    pub fn bytes(format: Format, delay: usize) -> usize {
        Self::stride(format, delay).saturating_mul(format.channels * size_of::<f32>())
    }

    /// Room for the history to slide back seldom enough that sliding costs one copy a sample.
    fn stride(format: Format, delay: usize) -> usize {
        2 * delay + format.block
    }

    /// Takes in the next block. *Audio thread.*
    pub fn push(&mut self, block: &Block) {
        let history = self.start + self.frames;
        (self.frames, self.channels) = (block.frames(), block.channel_count());
        let fits = self.delay > 0 && history + self.delay + self.frames <= self.stride;
        self.start = if fits { history } else { 0 };
        for (index, channel) in block.channels().enumerate() {
            let line = &mut self.samples[index * self.stride..][..self.stride];
            if !fits && self.delay > 0 {
                line.copy_within(history..history + self.delay, 0);
            }
            line[self.start + self.delay..][..self.frames].copy_from_slice(channel);
        }
    }

    /// A channel of the last block, delayed. *Audio thread.*
    #[inline]
    pub fn channel(&self, index: usize) -> &[f32] {
        &self.samples[index * self.stride + self.start..][..self.frames]
    }

    /// The delayed channel that a dry path sends to an output: mono goes to all of them.
    #[inline]
    pub(crate) fn feeding(&self, output: usize) -> Option<&[f32]> {
        let index = if self.channels == 1 { 0 } else { output };
        (index < self.channels).then(|| self.channel(index))
    }

    /// Forgets all past audio. *Audio thread.*
    pub fn reset(&mut self) {
        self.samples.fill(0.0);
        (self.start, self.frames) = (0, 0);
    }
}
