//! A stream's rate and channel count, and their limits.

use baton_effects::limits;

use crate::error::{Error, Result};

/// The shape of a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spec {
    /// Frames a second: 8,000 to 768,000.
    pub rate: u32,
    /// Samples in a frame: 1 to 64.
    pub channels: usize,
}

impl Spec {
    /// Refuses a shape outside baton's limits.
    pub fn new(rate: u32, channels: usize) -> Result<Self> {
        if !(1..=limits::CHANNELS).contains(&channels) {
            Err(Error::Channels(channels))
        } else if !limits::RATES.contains(&rate) {
            Err(Error::Rate(rate))
        } else {
            Ok(Self { rate, channels })
        }
    }

    /// The fields are public, so whatever takes a `Spec` from outside checks it again.
    pub(crate) fn checked(self) -> Result<Self> {
        Self::new(self.rate, self.channels)
    }

    /// The frames in `samples` interleaved samples.
    pub(crate) fn frames_in(self, samples: usize) -> Result<usize> {
        let frames = samples
            .is_multiple_of(self.channels)
            .then(|| samples / self.channels);
        frames.ok_or(Error::Ragged(self.channels))
    }

    /// The frames in planes of these lengths.
    pub(crate) fn frames_in_planes(
        self,
        mut lengths: impl ExactSizeIterator<Item = usize>,
    ) -> Result<usize> {
        let fits = lengths.len() == self.channels;
        let frames = lengths
            .next()
            .filter(|&first| fits && lengths.all(|other| other == first));
        frames.ok_or(Error::Ragged(self.channels))
    }
}

/// A frame count at the rate `from`, as the nearest count at the rate `to`.
#[doc(hidden)]
pub fn rescale(frames: u64, from: u32, to: u32) -> u64 {
    let scaled = (u128::from(frames) * u128::from(to) + u128::from(from / 2)) / u128::from(from);
    scaled.try_into().unwrap_or(u64::MAX)
}
