//! Samples of each channel, indexed by frame, with the oldest making way.

use crate::dsp::aligned::Aligned;
use crate::dsp::resources::{OutOfMemory, Resources};

pub(super) struct Ring {
    samples: Aligned<f32>,
    /// A power of two.
    length: usize,
}

impl Ring {
    pub(super) fn new(
        resources: Resources<'_>,
        channels: usize,
        length: usize,
    ) -> Result<Self, OutOfMemory> {
        let samples = Aligned::new(resources, channels * length)?;
        Ok(Self { samples, length })
    }

    /// These frames, which must not cross a multiple of the length.
    #[inline(always)]
    pub(super) fn get(&self, channel: usize, frame: usize, frames: usize) -> &[f32] {
        &self.samples[channel * self.length + (frame & (self.length - 1))..][..frames]
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self, channel: usize, frame: usize, frames: usize) -> &mut [f32] {
        &mut self.samples[channel * self.length + (frame & (self.length - 1))..][..frames]
    }

    /// Clears these frames of every channel.
    pub(super) fn clear(&mut self, frame: usize, frames: usize) {
        for ring in self.samples.chunks_exact_mut(self.length) {
            ring[frame & (self.length - 1)..][..frames].fill(0.0);
        }
    }

    pub(super) fn clear_all(&mut self) {
        self.samples.fill(0.0);
    }
}
