//! When the rack has nothing to do.

use std::sync::atomic::Ordering::Relaxed;

use baton_control::Processor;

use crate::realtime::Gauges;

/// −140 dBFS. What a rack still holds under this is heard when it wakes.
const SILENT: f32 = 1e-7;
/// Long enough for envelopes to fall back, and for a pause between two tracks.
const LEAST_SECONDS: u64 = 2;

/// Counts the frames for which both the input and the output have been silent.
#[derive(Default)]
pub(super) struct Sleep {
    silence: u64,
}

impl Sleep {
    /// Whether this input can be answered with silence, without running the rack.
    pub(super) fn covers(&mut self, input: &[f32], rack: &Processor, gauges: &Gauges) -> bool {
        if !gauges.may_sleep.load(Relaxed)
            || input.iter().any(|&sample| sample != 0.0)
            || rack.is_busy()
        {
            self.silence = 0;
        }
        // A live value may have made a delay twice as long as was declared.
        let hidden = rack.latency() as u64 + 2 * rack.tail().map_or(0, |tail| tail.gap);
        let is_asleep = self.silence > hidden + LEAST_SECONDS * u64::from(rack.input_format().rate);
        gauges.is_asleep.store(is_asleep, Relaxed);
        is_asleep
    }

    /// Takes in a block's length and the peak of its output.
    pub(super) fn hear(&mut self, frames: usize, peak: f32) {
        self.silence = if peak < SILENT {
            self.silence + frames as u64
        } else {
            0
        };
    }
}
