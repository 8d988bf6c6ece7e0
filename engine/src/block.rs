//! The baton: the one block of audio that a rack's stages hand along.

use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, Weak};

use crate::Format;

/// Samples in a cache line, which is also the widest vector.
const LINE: usize = 16;
/// Scratch values beyond two for each frame, so that a kernel can round up to whole vectors.
const SPARE_SCRATCH: usize = 256;

/// Planar `f32` audio, owned by whichever stage is running.
///
/// A block moves at each hand-off. Dropping it frees nothing: it returns to its rack.
pub struct Block(ManuallyDrop<Box<Buffer>>);

struct Buffer {
    samples: Box<[f32]>,
    /// Where the first channel's first frame is: the alignment, plus any window's offset.
    origin: usize,
    stride: usize,
    channels: usize,
    frames: usize,
    position: u64,
    lead_seconds: f64,
    scratch: Box<[f64]>,
    scratch_origin: usize,
    most_channels: usize,
    most_frames: usize,
    return_slot: Weak<ReturnSlot>,
}

impl Block {
    /// A silent block that belongs to no rack, for trying an [`Effect`](crate::Effect) by itself.
    /// It is freed when it is dropped.
    pub fn new(format: Format) -> Self {
        ReturnSlot::new(format.channels, format.block)
            .take()
            .expect("a new slot has its block")
    }

    /// The number of channels.
    #[inline]
    pub fn channel_count(&self) -> usize {
        self.0.channels
    }

    /// The number of frames, which is at least 1.
    #[inline]
    pub fn frames(&self) -> usize {
        self.0.frames
    }

    /// How many frames of the stream came before this block.
    #[inline]
    pub fn position(&self) -> u64 {
        self.0.position
    }

    /// Its position in a host's song, for a stage that runs at this rate. With none, its position.
    #[doc(hidden)]
    #[inline]
    pub fn song_position(&self, rate: u32) -> i64 {
        let lead = (self.0.lead_seconds * f64::from(rate)).round() as i64;
        lead.saturating_add_unsigned(self.0.position)
    }

    pub(crate) fn set_lead(&mut self, seconds: f64) {
        self.0.lead_seconds = seconds;
    }

    /// One channel's samples. Panics if there is no such channel.
    #[inline]
    pub fn channel(&self, index: usize) -> &[f32] {
        &self.0.samples[self.start_of(index)..][..self.0.frames]
    }

    /// One channel's samples, to change. Panics if there is no such channel.
    #[inline]
    pub fn channel_mut(&mut self, index: usize) -> &mut [f32] {
        let (start, frames) = (self.start_of(index), self.0.frames);
        &mut self.0.samples[start..][..frames]
    }

    /// Each channel's samples in turn.
    #[inline]
    pub fn channels(&self) -> impl Iterator<Item = &[f32]> {
        (0..self.0.channels).map(|index| self.channel(index))
    }

    /// Each channel's samples in turn, to change. All of them may be held at once.
    #[inline]
    pub fn channels_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        let Buffer {
            samples,
            origin,
            stride,
            channels,
            frames,
            ..
        } = &mut **self.0;
        split_channels(&mut samples[*origin..], *stride, *channels, *frames)
    }

    /// The channels, with working memory of at least `2 * frames + 256` values.
    ///
    /// Every stage shares that memory, so it stays in cache, but nothing in it lasts from one call
    /// to the next.
    #[inline]
    pub fn with_scratch(&mut self) -> (impl Iterator<Item = &mut [f32]>, &mut [f64]) {
        let buffer = &mut **self.0;
        let samples = &mut buffer.samples[buffer.origin..];
        let channels = split_channels(samples, buffer.stride, buffer.channels, buffer.frames);
        (channels, &mut buffer.scratch[buffer.scratch_origin..])
    }

    /// Sets every sample to zero.
    pub fn silence(&mut self) {
        self.channels_mut().for_each(|channel| channel.fill(0.0));
    }

    /// Changes the channel count. Added channels hold stale samples.
    ///
    /// Panics beyond the count that the stage, or its branch, declared.
    #[inline]
    pub fn set_channel_count(&mut self, channels: usize) {
        assert!(
            channels <= self.0.most_channels,
            "more channels than the stage declared"
        );
        self.0.channels = channels;
    }

    /// Changes which frames of the stream the block stands for, leaving the samples in place.
    ///
    /// A container uses it to run a branch in pieces or at another rate. Panics if `frames` is 0,
    /// or beyond the largest block in the rack.
    #[inline]
    pub fn set_span(&mut self, position: u64, frames: usize) {
        assert!(
            (1..=self.0.most_frames).contains(&frames),
            "frames out of range"
        );
        (self.0.position, self.0.frames) = (position, frames);
    }

    /// Shows `work` only `frames` frames, from `offset` on.
    #[inline]
    pub(crate) fn window<R>(
        &mut self,
        offset: usize,
        frames: usize,
        work: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let whole = (self.0.origin, self.0.frames, self.0.position);
        self.0.origin += offset;
        self.0.position += offset as u64;
        self.0.frames = frames;
        let result = work(self);
        (self.0.origin, self.0.frames, self.0.position) = whole;
        result
    }

    /// Shows `work` every channel in whole cache lines, so with stale samples after the last frame.
    /// They come two channels at a time, and an odd one comes twice.
    #[inline(always)]
    pub(crate) fn for_each_line(&self, mut work: impl FnMut([&[f32; LINE]; 2])) {
        let buffer = &**self.0;
        let length = (buffer.frames + (LINE - 1)) & !(LINE - 1);
        let lines = |start: usize| buffer.samples[start..start + length].as_chunks().0.iter();
        let (mut start, mut left) = (buffer.origin, buffer.channels);
        while left > 0 {
            let other = if left > 1 {
                start + buffer.stride
            } else {
                start
            };
            for (a, b) in lines(start).zip(lines(other)) {
                work([a, b]);
            }
            (start, left) = (other + buffer.stride, left.saturating_sub(2));
        }
    }

    /// Zeroes the stale samples that [`for_each_line`](Self::for_each_line) shows.
    pub(crate) fn clear_padding(&mut self) {
        let frames = self.0.frames;
        for channel in 0..self.0.channels {
            let start = self.start_of(channel);
            self.0.samples[start + frames..start + frames.next_multiple_of(LINE)].fill(0.0);
        }
    }

    #[inline]
    fn start_of(&self, channel: usize) -> usize {
        assert!(channel < self.0.channels, "no such channel");
        self.0.origin + channel * self.0.stride
    }
}

#[inline]
fn split_channels(
    mut rest: &mut [f32],
    stride: usize,
    channels: usize,
    frames: usize,
) -> impl Iterator<Item = &mut [f32]> {
    (0..channels).map(move |_| {
        let all = std::mem::take(&mut rest);
        let (channel, after) = all.split_at_mut(stride.min(all.len()));
        rest = after;
        &mut channel[..frames]
    })
}

impl Drop for Block {
    #[cold]
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: this is the only place that takes the box, and the block is not used again.
        let buffer = unsafe { ManuallyDrop::take(&mut self.0) };
        if let Some(return_slot) = buffer.return_slot.upgrade() {
            return_slot
                .0
                .store(Box::into_raw(buffer), Ordering::Release);
        }
    }
}

/// Where a dropped block waits for its rack.
pub(crate) struct ReturnSlot(AtomicPtr<Buffer>);

impl ReturnSlot {
    /// A slot with a new block in it.
    pub(crate) fn new(most_channels: usize, most_frames: usize) -> Arc<Self> {
        // An odd number of cache lines keeps the channels from competing for one cache set.
        let stride = (most_frames.div_ceil(LINE) | 1) * LINE;
        let mut buffer = Buffer {
            samples: vec![0.0; stride * most_channels + LINE].into(),
            scratch: vec![0.0; 2 * stride + SPARE_SCRATCH + LINE].into(),
            origin: 0,
            scratch_origin: 0,
            stride,
            channels: most_channels,
            frames: most_frames,
            position: 0,
            lead_seconds: 0.0,
            most_channels,
            most_frames,
            return_slot: Weak::new(),
        };
        // Writing now spares the audio thread the page faults.
        std::hint::black_box(&mut buffer.samples).fill(0.0);
        std::hint::black_box(&mut buffer.scratch).fill(0.0);
        Arc::new_cyclic(|return_slot| {
            buffer.return_slot = return_slot.clone();
            Self(AtomicPtr::new(Box::into_raw(Box::new(buffer))))
        })
    }

    /// The block, unless a stage still holds it.
    pub(crate) fn take(&self) -> Option<Block> {
        let mut buffer = self.take_buffer()?;
        // This also undoes a window that a panic left open.
        buffer.origin = buffer.samples.as_ptr().align_offset(64) % LINE;
        buffer.scratch_origin = buffer.scratch.as_ptr().align_offset(64) % LINE;
        Some(Block(ManuallyDrop::new(buffer)))
    }

    fn take_buffer(&self) -> Option<Box<Buffer>> {
        let buffer = self.0.swap(ptr::null_mut(), Ordering::Acquire);
        // SAFETY: only `Box::into_raw` fills the slot, and the swap made this the sole owner.
        (!buffer.is_null()).then(|| unsafe { Box::from_raw(buffer) })
    }
}

impl Drop for ReturnSlot {
    fn drop(&mut self) {
        drop(self.take_buffer());
    }
}
