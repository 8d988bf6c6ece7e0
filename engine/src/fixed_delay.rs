//! The delay that keeps a dry path or a branch in step with a slower one.

use crate::{Block, Format};

/// Keeps a copy of each block, to be read a fixed number of frames late.
pub struct FixedDelay {
    /// For each channel, the delayed copy of the last block.
    output: Box<[f32]>,
    block: usize,
    channels: usize,
    frames: usize,
    /// For each channel, a ring of the last `delay` frames.
    past: Box<[f32]>,
    delay: usize,
    oldest: usize,
    /// How many of the oldest frames are from before the reset, and count as silence.
    stale: usize,
    /// Whether the ring has been written, and so has its pages.
    resident: bool,
}

impl FixedDelay {
    /// A delay of `delay` frames, which may be 0, for blocks of this format.
    pub fn new(format: Format, delay: usize) -> Self {
        Self {
            output: vec![0.0; format.block * format.channels].into(),
            block: format.block,
            channels: 0,
            frames: 0,
            past: vec![0.0; delay * format.channels].into(),
            delay,
            oldest: 0,
            stale: 0,
            resident: false,
        }
    }

    /// The bytes that [`new`](Self::new) takes.
    pub fn bytes(format: Format, delay: usize) -> usize {
        (delay + format.block).saturating_mul(format.channels * size_of::<f32>())
    }

    /// Takes in the next block. *Audio thread.*
    pub fn push(&mut self, block: &Block) {
        (self.frames, self.channels) = (block.frames(), block.channel_count());
        let traded = self.delay.min(self.frames);
        for (index, channel) in block.channels().enumerate() {
            let output = &mut self.output[index * self.block..][..self.block];
            output[traded..self.frames].copy_from_slice(&channel[..self.frames - traded]);
        }
        if traded > 0 {
            self.trade(block, traded);
        }
    }

    /// Starts the output with the ring's oldest `frames`, and puts the block's last in their place.
    #[inline(never)]
    fn trade(&mut self, block: &Block, frames: usize) {
        let (unwrapped, stale) = (frames.min(self.delay - self.oldest), frames.min(self.stale));
        for (index, channel) in block.channels().enumerate() {
            let ring = &mut self.past[index * self.delay..][..self.delay];
            let output = &mut self.output[index * self.block..][..frames];
            let input = &channel[channel.len() - frames..];
            for (at, part) in [(self.oldest, 0..unwrapped), (0, unwrapped..frames)] {
                if !part.is_empty() {
                    let ring = &mut ring[at..][..part.len()];
                    output[part.clone()].copy_from_slice(ring);
                    ring.copy_from_slice(&input[part]);
                }
            }
            output[..stale].fill(0.0);
        }
        self.stale -= stale;
        self.oldest += frames;
        if self.oldest >= self.delay {
            self.oldest -= self.delay;
        }
    }

    /// A channel of the last block, delayed. *Audio thread.*
    #[inline]
    pub fn channel(&self, index: usize) -> &[f32] {
        &self.output[index * self.block..][..self.frames]
    }

    /// The delayed channel that a dry path sends to an output: mono goes to all of them.
    #[inline]
    pub(crate) fn feeding(&self, output: usize) -> Option<&[f32]> {
        let index = if self.channels == 1 { 0 } else { output };
        (index < self.channels).then(|| self.channel(index))
    }

    /// Forgets all past audio. Only the first call, which takes the memory's pages from the system,
    /// costs more for a longer delay. *Audio thread.*
    pub fn reset(&mut self) {
        if !std::mem::replace(&mut self.resident, true) {
            self.past.fill(0.0);
        }
        self.output.fill(0.0);
        (self.stale, self.frames) = (self.delay, 0);
    }
}
