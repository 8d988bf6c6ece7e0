//! Carries audio from the input device's callback to the output device's, at a steady latency.
//! Like [`realtime`](crate::realtime), it is safe to run in both.

mod pacer;
mod resampler;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use ringbuf::traits::{Consumer, Observer, Producer, Split};
use ringbuf::{HeapCons, HeapProd, HeapRb};

use crate::realtime::{BLOCK, Gauges, Splice};
pub use pacer::Clock;
pub(crate) use pacer::{Cadence, Timing};
use pacer::{Pacer, Supply};
use resampler::Resampler;

/// The ring holds this much beyond the latency that was asked for.
const SPARE_SECONDS: f64 = 2.0;

/// The input device's channels, and which of them the rack takes.
pub(crate) struct Intake {
    pub(crate) device_channels: usize,
    /// The device channel for each of the rack's inputs.
    pub(crate) routing: Vec<usize>,
}

/// What the input side tells of its callbacks.
struct Deliveries {
    epoch: Instant,
    /// When the latest came, in nanoseconds from `epoch`.
    latest: AtomicU64,
    /// The most frames in one since the output side last looked.
    largest: AtomicUsize,
}

/// The input device's callback.
pub(crate) struct Capture {
    intake: Intake,
    ring: HeapProd<f32>,
    deliveries: Arc<Deliveries>,
    chosen: Box<[f32]>,
}

/// The output callback's end.
pub(crate) struct CaptureFeed {
    ring: HeapCons<f32>,
    deliveries: Arc<Deliveries>,
    channels: usize,
    input_rate: f64,
    /// Absent if one callback serves both sides.
    pacer: Option<Pacer>,
    resampler: Resampler,
    splice: Splice,
    /// Input frames for each output frame in this callback, or `None` if it is silent.
    step: Option<f64>,
}

pub(crate) fn bridge(intake: Intake, timing: Timing) -> (Capture, CaptureFeed) {
    let (channels, input_rate) = (intake.routing.len(), f64::from(timing.input_rate));
    let frames = (SPARE_SECONDS + timing.latency.unwrap_or(0.0)) * input_rate;
    let (mut producer, consumer) = HeapRb::new(frames as usize * channels).split();
    let deliveries = Arc::new(Deliveries {
        epoch: Instant::now(),
        latest: AtomicU64::new(0),
        largest: AtomicUsize::new(0),
    });
    let pacer = (timing.cadence != Cadence::Duplex).then(|| Pacer::new(timing));
    if let (None, Some(seconds)) = (&pacer, timing.latency) {
        producer.push_iter(std::iter::repeat_n(
            0.0,
            (seconds * input_rate) as usize * channels,
        ));
    }
    let may_resample = pacer.as_ref().is_some_and(Pacer::may_resample);
    let feed = CaptureFeed {
        ring: consumer,
        deliveries: deliveries.clone(),
        channels,
        input_rate,
        resampler: Resampler::new(channels, may_resample.then(|| timing.step())),
        pacer,
        splice: Splice::new(timing.output_rate, channels),
        step: None,
    };
    let capture = Capture {
        ring: producer,
        deliveries,
        chosen: vec![0.0; BLOCK * channels].into(),
        intake,
    };
    (capture, feed)
}

impl Capture {
    /// Takes a device's buffer of any length. `now` is when the device called.
    pub(crate) fn run(&mut self, buffer: &[f32], now: Instant) {
        let Intake {
            device_channels,
            routing,
        } = &self.intake;
        for piece in buffer.chunks(BLOCK * device_channels) {
            let chosen = &mut self.chosen[..piece.len() / device_channels * routing.len()];
            let frames = piece.chunks_exact(*device_channels);
            for (to, from) in chosen.chunks_exact_mut(routing.len()).zip(frames) {
                for (sample, &channel) in to.iter_mut().zip(routing) {
                    *sample = if from[channel].is_finite() {
                        from[channel]
                    } else {
                        0.0
                    };
                }
            }
            // The ring fills only while the output is stalled, and what it holds is then skipped.
            if self.ring.vacant_len() >= chosen.len() {
                self.ring.push_slice(chosen);
            }
        }
        let deliveries = &self.deliveries;
        let since_epoch = now.saturating_duration_since(deliveries.epoch);
        deliveries
            .latest
            .store(since_epoch.as_nanos() as u64, Relaxed);
        deliveries
            .largest
            .fetch_max(buffer.len() / device_channels, Relaxed);
    }
}

impl CaptureFeed {
    /// Decides how to fill a callback of this many frames.
    pub(crate) fn prepare(&mut self, frames: usize, now: Instant, gauges: &Gauges) {
        let deliveries = &self.deliveries;
        let Some(pacer) = &mut self.pacer else {
            let held = (self.ring.occupied_len() / self.channels).saturating_sub(frames);
            gauges
                .buffer_latency
                .set((held as f64 / self.input_rate) as f32);
            self.step = Some(1.0);
            return;
        };
        let is_waking = pacer.is_waking();
        if is_waking {
            let silent = self
                .ring
                .iter()
                .take_while(|&&sample| sample == 0.0)
                .count();
            self.ring.skip(silent - silent % self.channels);
        }
        let in_ring = self.ring.occupied_len() / self.channels;
        let latest = deliveries.epoch + Duration::from_nanos(deliveries.latest.load(Relaxed));
        let supply = Supply {
            queued: in_ring as f64 + self.resampler.surplus(),
            age: now.saturating_duration_since(latest).as_secs_f64() * self.input_rate,
            delivery: deliveries.largest.swap(0, Relaxed),
        };
        let verdict = pacer.pace(frames, supply);
        self.ring.skip(verdict.skip.min(in_ring) * self.channels);
        let is_break = verdict.step.is_some() != self.step.is_some()
            || verdict.skip > 0 && self.step.is_some();
        if is_break && !is_waking {
            self.splice.cut();
        }
        gauges
            .underruns
            .add(u64::from(self.step.is_some() && verdict.step.is_none()));
        self.step = verdict.step;

        let held = pacer.buffered() + self.resampler.lookahead() as f64;
        gauges.buffer_latency.set((held / self.input_rate) as f32);
        gauges.resampling.store(pacer.is_steering(), Relaxed);
        gauges.drift.set((pacer.drift() * 1e6) as f32);
    }

    /// Readies it for callbacks that start again after both sides have dozed in silence.
    pub(crate) fn wake(&mut self) {
        if let Some(pacer) = &mut self.pacer {
            pacer.wake();
            self.step = None;
        }
    }

    /// Fills up to a block of the callback that was prepared.
    pub(crate) fn read(&mut self, samples: &mut [f32]) {
        match self.step {
            Some(step) => self.resampler.read(&mut self.ring, step, samples),
            None => samples.fill(0.0),
        }
        self.splice.apply(samples);
    }
}
