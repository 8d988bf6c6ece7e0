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
    /// If a bypass only fades the input, and the stage rings on: its latency.
    spill_lag: Option<usize>,
}

/// How long a stage that spills rings on in bypass.
const SPILL_SECONDS: u64 = 30;

impl Blend {
    pub(crate) fn new(mix: Option<usize>, bypassed: bool, spill_lag: Option<usize>) -> Self {
        Self {
            mix,
            engaged: Glide::resting(if bypassed { 0.0 } else { 1.0 }),
            feed: Glide::resting(1.0),
            spill_lag,
        }
    }

    /// Whether there is nothing to mix from `frame` on, until the bypass is next switched.
    pub(crate) fn is_idle(&self, frame: u64) -> bool {
        self.mix.is_none() && self.engaged.to == 1.0 && frame >= self.end()
    }

    /// The frame from which nothing fades.
    fn end(&self) -> u64 {
        self.engaged
            .end
            .max(self.feed.end + self.spill_lag.unwrap_or(0) as u64)
    }

    pub(crate) fn is_bypassed(&self, frame: u64) -> bool {
        self.engaged.to == 0.0 && frame >= self.engaged.end
    }

    /// The wet share, if it stays the same throughout the block.
    pub(crate) fn steady_wet(&self, controls: &Controls, block: &Block) -> Option<f32> {
        let percent = self
            .mix
            .map_or(Some(100.0), |mix| controls.steady(mix, block))?;
        (block.position() >= self.end()).then_some((self.engaged.to * percent / 100.0) as f32)
    }

    /// Starts the fade into or out of bypass.
    pub(crate) fn switch(&mut self, bypassed: bool, now: u64, rate: u32, latency: usize) {
        let mut start = now;
        if !bypassed && self.is_bypassed(now) {
            self.feed = Glide::resting(0.0);
            self.feed.aim(1.0, now, rate);
            start = self.feed.end + latency as u64;
        } else if self.spill_lag.is_some() && !bypassed {
            self.feed.aim(1.0, now, rate);
        } else if self.spill_lag.is_some() && self.engaged.at(now as f64) == 1.0 {
            self.feed.aim(0.0, now, rate);
            start += SPILL_SECONDS * u64::from(rate);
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
        if position < self.feed.end || self.feed.to != 1.0 {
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
        let (wet, taken) = bytemuck::cast_slice_mut(scratch)[..2 * frames].split_at_mut(frames);
        match self.mix {
            Some(mix) => controls.fill(mix, position, wet),
            None => wet.fill(100.0),
        }
        // The share that is taken from the dry signal follows the input, not what rings on.
        taken.copy_from_slice(wet);
        if position < self.end() || self.engaged.to != 1.0 {
            for ((wet, taken), frame) in wet.iter_mut().zip(&mut *taken).zip(0..frames as i32) {
                let frame = position as f64 + f64::from(frame);
                let engaged = self.engaged.at(frame).clamp(0.0, 1.0);
                let fed =
                    (self.spill_lag).map_or(1.0, |lag| self.feed.at(frame - lag as f64).max(0.0));
                *wet *= engaged as f32;
                *taken *= engaged.min(fed) as f32;
            }
        }
        for (index, channel) in channels.enumerate() {
            let shares = wet
                .iter()
                .zip(&*taken)
                .map(|(wet, taken)| (wet / 100.0, taken / 100.0));
            mix_channel(channel, dry.feeding(index), shares);
        }
    }
}

#[inline(always)]
fn mix_steadily(wet: f32, dry: &FixedDelay, block: &mut Block) {
    for (index, channel) in block.channels_mut().enumerate() {
        let shares = (0..channel.len()).map(|_| (wet, wet));
        mix_channel(channel, dry.feeding(index), shares);
    }
}

#[inline(always)]
fn mix_channel(channel: &mut [f32], dry: Option<&[f32]>, shares: impl Iterator<Item = (f32, f32)>) {
    let samples = channel.iter_mut().zip(shares);
    match dry {
        Some(dry) => {
            for ((sample, (wet, taken)), dry) in samples.zip(dry) {
                *sample = wet * *sample + (1.0 - taken) * dry;
            }
        }
        None => samples.for_each(|(sample, (wet, _))| *sample *= wet),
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
