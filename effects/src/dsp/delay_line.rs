//! The recent past of each channel, readable in unbroken spans.

use super::resources::{FirstReset, OutOfMemory, Resources};

/// A ring for each channel. The start of each is repeated after its end, so no read wraps.
///
/// Reads and writes count from the head, which moves only in [`advance`](Self::advance).
pub(crate) struct DelayLine {
    samples: Box<[f32]>,
    length: usize,
    span: usize,
    head: usize,
    /// How far back the past is valid: to the reset, and then through a span of silence.
    valid: usize,
    first_reset: FirstReset,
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
            valid: span,
            first_reset: FirstReset::default(),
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
    ///
    /// Frames that have yet to be written may hold anything.
    #[inline(always)]
    pub(crate) fn read(&self, channel: usize, delay: usize) -> &[f32] {
        &self.ring(channel)[self.place(delay)..][..self.span]
    }

    /// Where in each [`ring`](Self::ring) the span that [`read`](Self::read) gives starts.
    #[inline(always)]
    pub(crate) fn place(&self, delay: usize) -> usize {
        let delay = delay.min(self.valid);
        let lap = if delay > self.head { self.length } else { 0 };
        self.head + lap - delay
    }

    #[inline(always)]
    pub(crate) fn ring(&self, channel: usize) -> &[f32] {
        let length = self.length + self.span;
        &self.samples[channel * length..][..length]
    }

    /// Moves the head past frames that every channel has been given.
    #[inline(always)]
    pub(crate) fn advance(&mut self, frames: usize) {
        self.valid = self.length.min(self.valid + frames);
        self.head += frames;
        if self.head >= self.length {
            self.head -= self.length;
        }
    }

    /// Clears one span before the head, which then stands in for all that is older.
    pub(crate) fn reset(&mut self) {
        if self.first_reset.take() {
            self.samples.fill(0.0);
        }
        let (length, span) = (self.length, self.span);
        for ring in self.samples.chunks_exact_mut(length + span) {
            // No read reaches back into the first span.
            ring[span.max(length - span)..length].fill(0.0);
        }
        (self.head, self.valid) = (0, span);
    }
}
