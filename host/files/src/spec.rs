//! A stream's rate and channel count, and their limits.

use anyhow::{Result, ensure};
use baton_effects::limits;

/// The shape of a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spec {
    pub rate: u32,
    pub channels: usize,
}

impl Spec {
    /// Refuses a shape outside baton's limits.
    pub fn new(rate: u32, channels: usize) -> Result<Self> {
        ensure!(
            (1..=limits::CHANNELS).contains(&channels),
            "{channels} channels: baton takes 1 to 64"
        );
        ensure!(
            limits::RATES.contains(&rate),
            "a rate of {rate} Hz: baton takes 8 to 768 kHz"
        );
        Ok(Self { rate, channels })
    }
}

/// A frame count at the rate `from`, as the nearest count at the rate `to`.
pub(crate) fn rescale(frames: u64, from: u32, to: u32) -> u64 {
    let scaled = (u128::from(frames) * u128::from(to) + u128::from(from / 2)) / u128::from(from);
    scaled.try_into().unwrap_or(u64::MAX)
}
