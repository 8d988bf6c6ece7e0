//! What the callbacks publish for display.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

/// Readings that stand alone, so that no order among them matters. One set serves a whole run,
/// across any number of reconnections.
#[derive(Default)]
pub(in crate::live) struct Gauges {
    /// Whether only silence follows.
    pub(in crate::live) finished: AtomicBool,
    pub(in crate::live) input_callbacks: Count,
    pub(in crate::live) output_callbacks: Count,
    /// The frames in the latest output callback.
    pub(in crate::live) period: Count,
    /// Frames that the rack has run, and frames of the file, since the last connection.
    pub(in crate::live) frames: Count,
    pub(in crate::live) file_frames: Count,
    /// Nanoseconds spent in the output callback, and nanoseconds of sound that it made.
    pub(in crate::live) busy: Count,
    pub(in crate::live) sounded: Count,
    /// The largest share of its period that one callback took.
    pub(in crate::live) peak_load: Reading,
    /// Deadlines that the host says were missed.
    pub(in crate::live) xruns: Count,
    /// Times that the rack's input ran dry.
    pub(in crate::live) underruns: Count,
    /// Output samples beyond full scale.
    pub(in crate::live) clipped: Count,
    /// Frames for which the recording had no room.
    pub(in crate::live) unrecorded: Count,
    /// Seconds of latency: in the input device, between the callbacks, in the rack and in the
    /// output device.
    pub(in crate::live) input_latency: Reading,
    pub(in crate::live) buffer_latency: Reading,
    pub(in crate::live) rack_latency: Reading,
    pub(in crate::live) output_latency: Reading,
    pub(in crate::live) resampling: AtomicBool,
    /// By how many parts per million the input's clock is fast.
    pub(in crate::live) drift: Reading,
}

#[derive(Default)]
pub(in crate::live) struct Count(AtomicU64);

impl Count {
    pub(in crate::live) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(in crate::live) fn set(&self, count: u64) {
        self.0.store(count, Relaxed);
    }

    pub(in crate::live) fn add(&self, count: u64) {
        self.0.fetch_add(count, Relaxed);
    }
}

#[derive(Default)]
pub(in crate::live) struct Reading(AtomicU32);

impl Reading {
    pub(in crate::live) fn get(&self) -> f32 {
        f32::from_bits(self.0.load(Relaxed))
    }

    pub(in crate::live) fn set(&self, value: f32) {
        self.0.store(value.to_bits(), Relaxed);
    }

    /// Keeps the greater value. Floats that are not negative sort as their bits do.
    pub(in crate::live) fn raise(&self, value: f32) {
        self.0.fetch_max(value.to_bits(), Relaxed);
    }

    /// Reads it, and starts again from 0.
    pub(in crate::live) fn take(&self) -> f32 {
        f32::from_bits(self.0.swap(0, Relaxed))
    }
}
