//! The shape of a stream, and of what rings on after it.

use crate::Speakers;

/// The shape of the audio at one point of a rack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Format {
    /// Frames a second.
    pub rate: u32,
    /// Samples in a frame.
    pub channels: usize,
    /// The most frames that a block holds. Longer buffers are cut into blocks.
    pub block: usize,
    /// What the channels are for. Plain mono and stereo are [`Speakers::Unknown`].
    pub speakers: Speakers,
    /// The frame of its source at which the stream starts. A side chain's file starts there too.
    pub start: u64,
}

impl Format {
    /// A format with blocks of up to 1,024 frames.
    pub const fn new(rate: u32, channels: usize) -> Self {
        Self {
            rate,
            channels,
            block: 1024,
            speakers: Speakers::Unknown,
            start: 0,
        }
    }

    /// The same format with another block size.
    #[must_use]
    pub const fn with_block(self, block: usize) -> Self {
        Self { block, ..self }
    }

    /// The same format with another channel count, and then with unknown speakers.
    #[must_use]
    pub const fn with_channels(self, channels: usize) -> Self {
        if channels == self.channels {
            return self;
        }
        Self {
            channels,
            speakers: Speakers::Unknown,
            ..self
        }
    }

    /// The same format for these speakers.
    #[must_use]
    pub const fn with_speakers(self, speakers: Speakers) -> Self {
        let speakers = match (speakers, self.channels) {
            (Speakers::Mask(0), _) | (Speakers::Mask(0x4), 1) | (Speakers::Mask(0x3), 2) => {
                Speakers::Unknown
            }
            _ => speakers,
        };
        Self { speakers, ..self }
    }

    /// The same format for a stream that starts at this frame of its source.
    #[must_use]
    #[doc(hidden)]
    pub const fn with_start(self, start: u64) -> Self {
        Self { start, ..self }
    }

    /// The same audio at `factor` times the rate.
    #[must_use]
    pub const fn oversampled(self, factor: u32) -> Self {
        Self {
            rate: self.rate * factor,
            block: self.block * factor as usize,
            start: self.start.saturating_mul(factor as u64),
            ..self
        }
    }
}

/// What a stage still emits once its input falls silent, latency aside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tail {
    /// The longest silence, in frames, after which sound may still emerge.
    pub gap: u64,
    /// About how many frames full scale takes to fall under −96 dBFS; `None` if it never does.
    pub length: Option<u64>,
}

impl Tail {
    /// A tail that dies away in about `length` frames.
    pub const fn finite(gap: u64, length: u64) -> Self {
        Self {
            gap,
            length: Some(length),
        }
    }

    /// A tail that may never die away.
    pub const fn endless(gap: u64) -> Self {
        Self { gap, length: None }
    }

    /// The tail of two stages in series.
    pub fn in_series(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        Self::join(first, second, u64::saturating_add)
    }

    /// The tail of two branches that are summed.
    pub fn in_parallel(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        Self::join(first, second, u64::max)
    }

    /// The same tail, if it can also go unheard for `frames`. Nothing emerges once it has died.
    pub(crate) fn hidden_for(self, frames: u64) -> Self {
        let longest = self.length.unwrap_or(u64::MAX).max(self.gap);
        let gap = self.gap.saturating_add(frames).min(longest);
        Self { gap, ..self }
    }

    fn join(first: Option<Self>, second: Option<Self>, with: fn(u64, u64) -> u64) -> Option<Self> {
        let (Some(a), Some(b)) = (first, second) else {
            return first.or(second);
        };
        let length = a.length.zip(b.length).map(|(a, b)| with(a, b));
        Some(Self {
            gap: with(a.gap, b.gap),
            length,
        })
    }
}

/// What a container needs to know of one of its branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Branch {
    /// The format that leaves it.
    pub output: Format,
    /// Its latency, in its own frames.
    pub latency: usize,
    /// Its tail, in its own frames.
    pub tail: Option<Tail>,
}
