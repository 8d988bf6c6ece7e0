//! The output device's callback, which drives the rack. It knows of no device, and never
//! allocates, frees, locks or makes a system call.

#[cfg(test)]
mod audit;
mod countdown;
mod sleep;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use baton_control::Processor;
use ringbuf::HeapProd;
use ringbuf::traits::{Observer, Producer};

use crate::clocks::CaptureFeed;
use crate::realtime::{BLOCK, Fader, FileFeed, Gauges};
use countdown::Countdown;
use sleep::Sleep;

/// Where the rack's input comes from.
#[allow(clippy::large_enum_variant, reason = "there is only ever one")]
pub(crate) enum Feed {
    File(FileFeed),
    Capture(CaptureFeed),
}

/// How a callback starts.
pub(crate) struct Setup {
    pub(crate) device_channels: usize,
    /// The device channel for each of the processor's outputs.
    pub(crate) routing: Vec<usize>,
    /// Set to fade out and finish.
    pub(crate) stop: Arc<AtomicBool>,
    /// The frames after which to finish.
    pub(crate) duration: Option<u64>,
    /// Takes the output, interleaved.
    pub(crate) tape: Option<HeapProd<f32>>,
    /// Takes the mean of the output's channels, or of the input's, while there is room.
    pub(crate) scope: Option<HeapProd<f32>>,
    pub(crate) gauges: Arc<Gauges>,
}

pub(crate) struct Callback {
    processor: Processor,
    feed: Feed,
    setup: Setup,
    countdown: Countdown,
    sleep: Sleep,
    /// The dozes that the feed has been told of.
    dozes: u64,
    /// Shut during a pause.
    pause: Fader,
    /// One block, interleaved: as the rack takes it, and as it leaves.
    input: Box<[f32]>,
    output: Box<[f32]>,
}

impl Callback {
    pub(crate) fn new(processor: Processor, feed: Feed, setup: Setup) -> Self {
        let block = |channels| vec![0.0; BLOCK * channels].into();
        Self {
            input: block(processor.input_format().channels),
            output: block(processor.output_channels()),
            countdown: Countdown::after(setup.duration),
            sleep: Sleep::default(),
            dozes: setup.gauges.dozes.get(),
            pause: Fader::new(processor.input_format().rate, processor.output_channels()),
            processor,
            feed,
            setup,
        }
    }

    /// Fills a device's buffer of any length. `now` is when the device called, and `elapsed` gives
    /// the time since.
    pub(crate) fn run(
        &mut self,
        buffer: &mut [f32],
        now: Instant,
        elapsed: impl FnOnce() -> Duration,
    ) {
        let width = self.setup.device_channels;
        let frames = buffer.len() / width;
        if frames == 0 {
            return;
        }
        if self.setup.stop.load(Relaxed) {
            self.countdown.within(self.processor.fade_frames() as u64);
        }
        let started = match &mut self.feed {
            Feed::File(file) => file.start(frames, self.pause.is_shut()),
            Feed::Capture(capture) => {
                if std::mem::replace(&mut self.dozes, self.setup.gauges.dozes.get()) != self.dozes {
                    capture.wake();
                }
                capture.prepare(frames, now, &self.setup.gauges);
                true
            }
        };
        if !started && self.fade_out_is_due() {
            self.countdown.within(0);
        }
        for piece in buffer.chunks_mut(BLOCK * width) {
            let wanted = (piece.len() / width) as u64;
            let left = if started {
                self.countdown.remaining
            } else {
                Some(0)
            };
            let sounding = left.map_or(wanted, |left| left.min(wanted)) as usize;
            piece.fill(0.0);
            if sounding > 0 {
                self.play(sounding, piece);
            }
        }
        self.report(frames, elapsed());
    }

    /// Whether the fade must start with the next block, to be over in time.
    fn fade_out_is_due(&self) -> bool {
        let notice = (self.processor.fade_frames() + BLOCK) as u64;
        self.countdown.remaining.is_some_and(|left| left < notice)
    }

    /// Runs up to a block from the feed to the device.
    fn play(&mut self, frames: usize, device: &mut [f32]) {
        if self.fade_out_is_due() {
            self.processor.fade_out();
        }
        let (processor, gauges) = (&mut self.processor, &*self.setup.gauges);
        let input = &mut self.input[..frames * processor.input_format().channels];
        let output = &mut self.output[..frames * processor.output_channels()];
        // The rack pauses too, so that its clock stays the file's.
        let is_paused = gauges.is_paused.load(Relaxed);
        let (past_file, is_idle) = match &mut self.feed {
            _ if is_paused && self.pause.is_shut() => (0, true),
            Feed::File(file) => (file.read(input, gauges), false),
            Feed::Capture(capture) => {
                capture.read(input);
                (0, self.sleep.covers(input, processor, gauges))
            }
        };
        match is_idle {
            true => output.fill(0.0),
            false => processor.process_interleaved(input, output),
        }
        self.pause.apply(output, !is_paused);
        let peak = (output.iter()).fold(0.0_f32, |peak, sample| peak.max(sample.abs()));
        self.sleep.hear(frames, peak);
        if peak > 1.0 {
            let clipped = output.iter().filter(|sample| sample.abs() > 1.0);
            gauges.clipped.add(clipped.count() as u64);
        }
        gauges.frames.add(frames as u64);
        let frames = self.countdown.advance(frames, past_file, peak, processor);
        self.distribute(frames, device);
    }

    /// Hands a block of output to the device, the recording and the spectrum.
    fn distribute(&mut self, frames: usize, device: &mut [f32]) {
        let setup = &mut self.setup;
        let outputs = setup.routing.len();
        let output = &self.output[..frames * outputs];
        for (index, &channel) in setup.routing.iter().enumerate() {
            let routed = device.chunks_exact_mut(setup.device_channels);
            for (to, from) in routed.zip(output.chunks_exact(outputs)) {
                to[channel] = from[index];
            }
        }
        match &mut setup.tape {
            Some(tape) if tape.vacant_len() >= output.len() => _ = tape.push_slice(output),
            Some(_) => setup.gauges.unrecorded.add(frames as u64),
            None => {}
        }
        if let Some(scope) = &mut setup.scope {
            let (samples, width) = match setup.gauges.scopes_input.load(Relaxed) {
                true => (&*self.input, self.processor.input_format().channels),
                false => (output, outputs),
            };
            let mean = |frame: &[f32]| frame.iter().sum::<f32>() / width as f32;
            scope.push_iter(samples.chunks_exact(width).take(frames).map(mean));
        }
    }

    fn report(&self, frames: usize, busy: Duration) {
        let (gauges, rate) = (&self.setup.gauges, self.processor.input_format().rate);
        let busy = busy.as_nanos() as u64;
        let period = frames as u64 * 1_000_000_000 / u64::from(rate);
        gauges
            .finished
            .store(self.countdown.remaining == Some(0), Relaxed);
        gauges.output_callbacks.add(1);
        gauges.period.set(frames as u64);
        gauges.busy.add(busy);
        gauges.sounded.add(period);
        gauges.peak_load.raise(busy as f32 / period as f32);
        gauges
            .rack_latency
            .set(self.processor.latency() as f32 / rate as f32);
    }
}
