//! Dry/wet mix and click-free bypass, written once for every stage.

use fearless_simd::{Level, dispatch};

use crate::glide::Glide;
use crate::{Block, Controls, FixedDelay};

/// How a stage's output is mixed with its input.
pub(crate) struct Blend {
    /// The index of the mix parameter.
    mix: Option<usize>,
    /// From 0, bypassed, to 1.
    engaged: Glide,
    /// Fades the input in after a bypass, so that a delay does not start with a step.
    feed: Glide,
}

impl Blend {
    pub(crate) fn new(mix: Option<usize>, bypassed: bool) -> Self {
        Self {
            mix,
            engaged: Glide::resting(if bypassed { 0.0 } else { 1.0 }),
            feed: Glide::resting(1.0),
        }
    }

    /// Whether there is nothing to mix from `frame` on, until the bypass is next switched.
    pub(crate) fn is_idle(&self, frame: u64) -> bool {
        self.mix.is_none() && self.engaged.to == 1.0 && frame >= self.engaged.end
    }

    pub(crate) fn is_bypassed(&self, frame: u64) -> bool {
        self.engaged.to == 0.0 && frame >= self.engaged.end
    }

    /// The wet share, if it stays the same throughout the block.
    pub(crate) fn steady_wet(&self, controls: &Controls, block: &Block) -> Option<f32> {
        let percent = self
            .mix
            .map_or(Some(100.0), |mix| controls.steady(mix, block))?;
        (block.position() >= self.engaged.end).then_some((self.engaged.to * percent / 100.0) as f32)
    }

    /// Starts the fade into or out of bypass.
    pub(crate) fn switch(&mut self, bypassed: bool, now: u64, rate: u32, latency: usize) {
        let mut start = now;
        if !bypassed && self.is_bypassed(now) {
            self.feed = Glide::resting(0.0);
            self.feed.aim(1.0, now, rate);
            start = self.feed.end + latency as u64;
        }
        self.engaged
            .aim(if bypassed { 0.0 } else { 1.0 }, start, rate);
    }

    /// Ends both fades, for a stream that starts again.
    pub(crate) fn settle(&mut self) {
        (self.engaged, self.feed) = (Glide::resting(self.engaged.to), Glide::resting(1.0));
    }

    pub(crate) fn fade_input(&self, block: &mut Block) {
        let position = block.position();
        if position < self.feed.end {
            for channel in block.channels_mut() {
                for (sample, frame) in channel.iter_mut().zip(position..) {
                    *sample *= self.feed.at(frame as f64) as f32;
                }
            }
        }
    }

    /// Mixes the dry signal into the wet block.
    pub(crate) fn mix(
        &self,
        level: Level,
        controls: &Controls,
        dry: &FixedDelay,
        block: &mut Block,
    ) {
        if let Some(wet) = self.steady_wet(controls, block) {
            if wet != 1.0 {
                dispatch!(level, _simd => mix_steadily(wet, dry, block));
            }
            return;
        }
        dispatch!(level, _simd => self.mix_in_motion(controls, dry, block));
    }

    #[inline(always)]
    fn mix_in_motion(&self, controls: &Controls, dry: &FixedDelay, block: &mut Block) {
        let (position, frames) = (block.position(), block.frames());
        let (channels, scratch) = block.with_scratch();
        let shares = &mut bytemuck::cast_slice_mut(scratch)[..frames];
        match self.mix {
            Some(mix) => controls.fill(mix, position, shares),
            None => shares.fill(100.0),
        }
        if position < self.engaged.end || self.engaged.to != 1.0 {
            for (share, frame) in shares.iter_mut().zip(0..frames as i32) {
                let engaged = self.engaged.at(position as f64 + f64::from(frame));
                *share *= engaged.clamp(0.0, 1.0) as f32;
            }
        }
        shares.iter_mut().for_each(|share| *share /= 100.0);
        for (index, channel) in channels.enumerate() {
            mix_channel(channel, dry.feeding(index), shares.iter().copied());
        }
    }
}

#[inline(always)]
fn mix_steadily(wet: f32, dry: &FixedDelay, block: &mut Block) {
    for (index, channel) in block.channels_mut().enumerate() {
        let shares = (0..channel.len()).map(|_| wet);
        mix_channel(channel, dry.feeding(index), shares);
    }
}

#[inline(always)]
fn mix_channel(channel: &mut [f32], dry: Option<&[f32]>, shares: impl Iterator<Item = f32>) {
    let samples = channel.iter_mut().zip(shares);
    match dry {
        Some(dry) => {
            for ((sample, wet), dry) in samples.zip(dry) {
                *sample = wet * *sample + (1.0 - wet) * dry;
            }
        }
        None => samples.for_each(|(sample, wet)| *sample *= wet),
    }
}

/// Replaces the block with the dry signal.
pub(crate) fn copy_dry(dry: &FixedDelay, block: &mut Block) {
    for (index, channel) in block.channels_mut().enumerate() {
        match dry.feeding(index) {
            Some(dry) => channel.copy_from_slice(dry),
            None => channel.fill(0.0),
        }
    }
}
