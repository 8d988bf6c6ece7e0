//! The recent past of each channel, readable in unbroken spans.

use super::resources::{OutOfMemory, Resources};

/// A ring for each channel. The start of each is repeated after its end, so no read wraps.
///
/// Reads and writes count from the head, which moves only in [`advance`](Self::advance).
pub(crate) struct DelayLine {
    samples: Box<[f32]>,
    length: usize,
    span: usize,
    head: usize,
}

impl DelayLine {
    /// A line that reaches `longest` frames back, and moves up to `span` frames at once.
    pub(crate) fn new(
        resources: Resources<'_>,
        channels: usize,
        longest: usize,
        span: usize,
    ) -> Result<Self, OutOfMemory> {
        let length = longest + span;
        Ok(Self {
            samples: resources.buffer((length + span).saturating_mul(channels))?,
            length,
            span,
            head: 0,
        })
    }

    /// Stores one channel's frames from the head on.
    #[inline(always)]
    pub(crate) fn write(&mut self, channel: usize, frames: &[f32]) {
        let (length, span, head) = (self.length, self.span, self.head);
        let ring = &mut self.samples[channel * (length + span)..][..length + span];
        if let [frame] = *frames {
            ring[head] = frame;
            ring[if head < span { head + length } else { head }] = frame;
            return;
        }
        ring[head..][..frames.len()].copy_from_slice(frames);
        if let Some(wrapped) = frames.get(length - head..) {
            ring[..wrapped.len()].copy_from_slice(wrapped);
        }
        if head < span {
            let repeated = frames.len().min(span - head);
            ring[length + head..][..repeated].copy_from_slice(&frames[..repeated]);
        }
    }

    /// A whole span of one channel, oldest first, that starts `delay` frames before the head.
    #[inline(always)]
    pub(crate) fn read(&self, channel: usize, delay: usize) -> &[f32] {
        let start = if delay > self.head {
            self.head + self.length - delay
        } else {
            self.head - delay
        };
        &self.samples[channel * (self.length + self.span) + start..][..self.span]
    }

    /// Moves the head past frames that every channel has been given.
    #[inline(always)]
    pub(crate) fn advance(&mut self, frames: usize) {
        self.head += frames;
        if self.head >= self.length {
            self.head -= self.length;
        }
    }

    pub(crate) fn reset(&mut self) {
        self.samples.fill(0.0);
        self.head = 0;
    }
}
