//! What the callbacks publish, and the switches that they obey.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

/// Readings that stand alone, so that no order among them matters. One set serves a whole run,
/// across any number of reconnections.
#[derive(Default)]
pub struct Gauges {
    /// Whether only silence follows.
    pub finished: AtomicBool,
    pub input_callbacks: Count,
    pub output_callbacks: Count,
    /// The frames in the latest output callback.
    pub period: Count,
    /// Frames that the rack has run, and frames that have left the file's ring, since the last connection.
    pub frames: Count,
    pub file_frames: Count,
    /// Nanoseconds spent in the output callback, and nanoseconds of sound that it made.
    pub busy: Count,
    pub sounded: Count,
    /// The largest share of its period that one callback took.
    pub peak_load: Reading,
    /// Deadlines that the host says were missed.
    pub xruns: Count,
    /// Times that the rack's input ran dry.
    pub underruns: Count,
    /// Output samples beyond full scale.
    pub clipped: Count,
    /// Frames for which the recording had no room.
    pub unrecorded: Count,
    /// Seconds of latency: in the input device, between the callbacks, in the rack and in the
    /// output device.
    pub input_latency: Reading,
    pub buffer_latency: Reading,
    pub rack_latency: Reading,
    pub output_latency: Reading,
    pub resampling: AtomicBool,
    /// By how many parts per million the input's clock is fast.
    pub drift: Reading,
    /// Whether the scope is to have the rack's input, and not its output.
    pub scopes_input: AtomicBool,
    pub is_paused: AtomicBool,
    /// Whether the rack may stop running in silence, and whether it has.
    pub(crate) may_sleep: AtomicBool,
    pub is_asleep: AtomicBool,
    /// Whether the streams have stopped too, and how often they have.
    pub(crate) is_dozing: AtomicBool,
    pub(crate) dozes: Count,
}

#[derive(Default)]
pub struct Count(AtomicU64);

impl Count {
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(crate) fn set(&self, count: u64) {
        self.0.store(count, Relaxed);
    }

    pub(crate) fn add(&self, count: u64) {
        self.0.fetch_add(count, Relaxed);
    }
}

#[derive(Default)]
pub struct Reading(AtomicU32);

impl Reading {
    pub fn get(&self) -> f32 {
        f32::from_bits(self.0.load(Relaxed))
    }

    pub(crate) fn set(&self, value: f32) {
        self.0.store(value.to_bits(), Relaxed);
    }

    /// Keeps the greater value. Floats that are not negative sort as their bits do.
    pub(crate) fn raise(&self, value: f32) {
        self.0.fetch_max(value.to_bits(), Relaxed);
    }

    /// Reads it, and starts again from 0.
    pub fn take(&self) -> f32 {
        f32::from_bits(self.0.swap(0, Relaxed))
    }
}
