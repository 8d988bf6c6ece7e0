//! The levels that both sides share. They bypass the queues, so a mute never waits for a reload.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use baton_effects::limits::CHANNELS;

/// Each channel's greatest magnitude, where 1 is full scale.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Peaks {
    /// Into the rack, after the input gain.
    pub input: Vec<f32>,
    /// Out of the processor, after the mute.
    pub output: Vec<f32>,
}

/// Each stands alone, so no order among them matters.
pub(crate) struct Levels {
    input_gain: AtomicU32,
    pub(crate) muted: AtomicBool,
    pub(crate) input: [Meter; CHANNELS],
    pub(crate) output: [Meter; CHANNELS],
}

impl Levels {
    pub(crate) fn new() -> Self {
        let meters = || std::array::from_fn(|_| Meter(AtomicU32::new(0)));
        Self {
            input_gain: AtomicU32::new(1_f32.to_bits()),
            muted: AtomicBool::new(false),
            input: meters(),
            output: meters(),
        }
    }

    pub(crate) fn input_gain(&self) -> f32 {
        f32::from_bits(self.input_gain.load(Relaxed))
    }

    pub(crate) fn set_input_gain(&self, gain: f32) {
        self.input_gain.store(gain.to_bits(), Relaxed);
    }

    pub(crate) fn output_gain(&self) -> f32 {
        f32::from(!self.muted.load(Relaxed))
    }
}

/// One channel's greatest magnitude since it was last taken.
pub(crate) struct Meter(AtomicU32);

impl Meter {
    pub(crate) fn measure(&self, samples: &[f32]) {
        let peak = (samples.iter()).fold(0.0_f32, |peak, sample| peak.max(sample.abs()));
        // Floats that are not negative sort as their bits do.
        self.0.fetch_max(peak.to_bits(), Relaxed);
    }

    pub(crate) fn take(&self) -> f32 {
        f32::from_bits(self.0.swap(0, Relaxed))
    }
}
