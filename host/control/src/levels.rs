//! The levels that both sides share. They bypass the queues, so a mute never waits for a reload.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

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

impl Peaks {
    /// Takes in later peaks.
    #[doc(hidden)]
    pub fn raise(&mut self, later: &Self) {
        for (ours, theirs) in [
            (&mut self.input, &later.input),
            (&mut self.output, &later.output),
        ] {
            ours.resize(theirs.len(), 0.0);
            ours.iter_mut()
                .zip(theirs)
                .for_each(|(ours, theirs)| *ours = ours.max(*theirs));
        }
    }
}

/// Switches a controller's preset from any thread, the audio thread too.
#[derive(Clone)]
pub struct Selector {
    pub(crate) levels: Arc<Levels>,
    pub(crate) presets: usize,
}

impl Selector {
    /// It takes effect from the next block on. Says whether there is such a preset.
    pub fn select(&self, preset: usize) -> bool {
        if preset < self.presets {
            self.levels.preset.store(preset, Relaxed);
            self.levels.is_fresh.store(true, Release);
        }
        preset < self.presets
    }
}

pub(crate) struct Levels {
    input_gain: AtomicU32,
    pub(crate) muted: AtomicBool,
    pub(crate) preset: AtomicUsize,
    /// Whether any of those three has been set since the processor last began a block.
    pub(crate) is_fresh: AtomicBool,
    pub(crate) input: [Meter; CHANNELS],
    pub(crate) output: [Meter; CHANNELS],
}

impl Levels {
    pub(crate) fn new() -> Self {
        let meters = || std::array::from_fn(|_| Meter(AtomicU32::new(0)));
        Self {
            input_gain: AtomicU32::new(1_f32.to_bits()),
            muted: AtomicBool::new(false),
            preset: AtomicUsize::new(0),
            is_fresh: AtomicBool::new(false),
            input: meters(),
            output: meters(),
        }
    }

    pub(crate) fn input_gain(&self) -> f32 {
        f32::from_bits(self.input_gain.load(Relaxed))
    }

    pub(crate) fn set_input_gain(&self, gain: f32) {
        self.input_gain.store(gain.to_bits(), Relaxed);
        self.is_fresh.store(true, Release);
    }

    pub(crate) fn set_muted(&self, muted: bool) {
        self.muted.store(muted, Relaxed);
        self.is_fresh.store(true, Release);
    }

    pub(crate) fn output_gain(&self) -> f32 {
        f32::from(!self.muted.load(Relaxed))
    }
}

/// One channel's greatest magnitude since it was last taken.
pub(crate) struct Meter(AtomicU32);

impl Meter {
    pub(crate) fn measure(&self, samples: &[f32]) {
        // Floats that are not negative sort as their bits do.
        self.0.fetch_max(peak(samples).to_bits(), Relaxed);
    }

    pub(crate) fn take(&self) -> f32 {
        f32::from_bits(self.0.swap(0, Relaxed))
    }
}

pub(crate) fn peak(samples: &[f32]) -> f32 {
    (samples.iter()).fold(0.0_f32, |peak, sample| peak.max(sample.abs()))
}
