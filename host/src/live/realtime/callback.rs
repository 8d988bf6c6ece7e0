//! The output device's callback, which drives the rack.

use std::sync::Arc;
use std::time::{Duration, Instant};

use baton_engine::{Block, Fault, Rack};
use cpal::SampleFormat;
use ringbuf::traits::{Consumer, Observer, Producer, Split};
use ringbuf::{HeapCons, HeapProd, HeapRb};

use super::ending::Ending;
use super::ramp::Ramp;
use super::{FileFeed, Gauges, samples};
use crate::live::clocks::CaptureFeed;
use crate::reload::{Change, Deck, Setting};

/// The most frames that the rack takes at once. A longer callback is cut up.
pub(in crate::live) const BLOCK: usize = 256;
const QUEUE_LENGTH: usize = 1024;
/// Notices that faults leave room for: one retired change, and the end.
const RESERVED_NOTICES: usize = 2;

/// What the control thread asks of the callback.
pub(in crate::live) enum Command {
    Set(Setting),
    /// Send no other until this one is [retired](Notice::Retired).
    Change(Box<Change>),
    InputGain(f32),
    Mute(bool),
    /// Fade out and finish.
    Stop,
}

/// What the callback tells the control thread.
pub(in crate::live) enum Notice {
    Retired(#[allow(dead_code, reason = "it is here to be dropped")] Box<Change>),
    Fault(Fault),
    /// Only silence follows.
    Finished,
}

/// Where the rack's input comes from.
#[allow(clippy::large_enum_variant, reason = "there is only ever one")]
pub(in crate::live) enum Feed {
    File(FileFeed),
    Capture(CaptureFeed),
}

/// How a callback starts.
pub(in crate::live) struct Setup {
    pub(in crate::live) format: SampleFormat,
    pub(in crate::live) device_channels: usize,
    /// The device channel for each output. The rack may have fewer outputs, but not more.
    pub(in crate::live) routing: Vec<usize>,
    pub(in crate::live) input_gain: f32,
    pub(in crate::live) muted: bool,
    /// The frames after which to finish.
    pub(in crate::live) duration: Option<u64>,
    /// Takes the output, interleaved.
    pub(in crate::live) tape: Option<HeapProd<f32>>,
    /// Takes the mean of the output's channels, while there is room.
    pub(in crate::live) scope: Option<HeapProd<f32>>,
    pub(in crate::live) gauges: Arc<Gauges>,
}

/// The control thread's end of a callback's queues.
pub(in crate::live) struct Remote {
    pub(in crate::live) commands: HeapProd<Command>,
    pub(in crate::live) notices: HeapCons<Notice>,
}

pub(in crate::live) struct Callback {
    deck: Deck,
    feed: Feed,
    setup: Setup,
    commands: HeapCons<Command>,
    notices: HeapProd<Notice>,
    rate: u32,
    inputs: usize,
    input_gain: Ramp,
    mute: Ramp,
    fade_out: Ramp,
    ending: Ending,
    finished: bool,
    /// One block, interleaved: as the rack takes it, as it leaves, and as the device takes it.
    input: Box<[f32]>,
    output: Box<[f32]>,
    routed: Box<[f32]>,
}

impl Callback {
    pub(in crate::live) fn new(rack: Rack, feed: Feed, setup: Setup) -> (Self, Remote) {
        let (command_sender, commands) = HeapRb::new(QUEUE_LENGTH).split();
        let (notices, notice_receiver) = HeapRb::new(QUEUE_LENGTH).split();
        let (rate, inputs) = (rack.input_format().rate, rack.input_format().channels);
        let block = |channels| vec![0.0; BLOCK * channels].into();
        let callback = Self {
            deck: Deck::new(rack),
            feed,
            commands,
            notices,
            rate,
            inputs,
            input_gain: Ramp::resting(setup.input_gain, rate),
            mute: Ramp::resting(f32::from(!setup.muted), rate),
            fade_out: Ramp::resting(1.0, rate),
            ending: Ending::after(setup.duration),
            finished: false,
            input: block(inputs),
            output: block(setup.routing.len()),
            routed: block(setup.device_channels),
            setup,
        };
        let remote = Remote {
            commands: command_sender,
            notices: notice_receiver,
        };
        (callback, remote)
    }

    /// Fills a device's buffer of any length. `now` is when the device called.
    pub(in crate::live) fn run(&mut self, buffer: &mut [u8], now: Instant) {
        let frame_bytes = self.setup.device_channels * self.setup.format.sample_size();
        let frames = buffer.len() / frame_bytes;
        if frames == 0 {
            return;
        }
        self.obey();
        let started = match &mut self.feed {
            Feed::File(file) => file.start(frames),
            Feed::Capture(capture) => {
                capture.prepare(frames, now, &self.setup.gauges);
                true
            }
        };
        if !started && self.fade_out_is_due() {
            self.ending.within(0);
        }
        for piece in buffer.chunks_mut(BLOCK * frame_bytes) {
            let wanted = (piece.len() / frame_bytes) as u64;
            let left = if started {
                self.ending.remaining
            } else {
                Some(0)
            };
            let sounding = left.map_or(wanted, |left| left.min(wanted)) as usize;
            self.routed[..wanted as usize * self.setup.device_channels].fill(0.0);
            if sounding > 0 {
                self.play(sounding);
            }
            samples::encode(self.setup.format, &self.routed, piece);
        }
        self.report(frames, now.elapsed());
    }

    fn obey(&mut self) {
        // The bound keeps a busy sender from holding the audio thread here.
        for command in self.commands.pop_iter().take(QUEUE_LENGTH) {
            match command {
                Command::Set(setting) => self.deck.set(setting),
                Command::Change(change) => self.deck.begin(change),
                Command::InputGain(gain) => self.input_gain.aim(gain),
                Command::Mute(muted) => self.mute.aim(f32::from(!muted)),
                Command::Stop => self.ending.within(self.fade_out.length() as u64),
            }
        }
    }

    /// Whether the fade must start with the next block, to be over in time.
    fn fade_out_is_due(&self) -> bool {
        let notice = (self.fade_out.length() + BLOCK) as u64;
        self.ending.remaining.is_some_and(|left| left < notice)
    }

    /// Runs up to a block from the feed to `routed`.
    fn play(&mut self, frames: usize) {
        if self.fade_out_is_due() {
            self.fade_out.aim(0.0);
        }
        let (gauges, outputs) = (&*self.setup.gauges, self.setup.routing.len());
        let input = &mut self.input[..frames * self.inputs];
        let past_file = match &mut self.feed {
            Feed::File(file) => file.read(input, gauges),
            Feed::Capture(capture) => {
                capture.read(input);
                0
            }
        };
        self.input_gain.apply(input, self.inputs);
        gauges.input_peaks.measure(input, self.inputs);

        let output = &mut self.output[..frames * outputs];
        output.fill(0.0);
        self.deck.rack().process_with(
            frames,
            |offset, block| deinterleave(&input[offset * self.inputs..], block),
            |offset, block| interleave(block, &mut output[offset * outputs..], outputs),
        );
        self.mute.apply(output, outputs);
        self.fade_out.apply(output, outputs);
        let peak = gauges.output_peaks.measure(output, outputs);
        if peak > 1.0 {
            let clipped = output.iter().filter(|sample| sample.abs() > 1.0);
            gauges.clipped.add(clipped.count() as u64);
        }
        gauges.frames.add(frames as u64);
        let frames = self
            .ending
            .advance(frames, past_file, peak, self.deck.rack());
        self.distribute(frames);
        if let Some(change) = self.deck.advance() {
            self.notify(Notice::Retired(change));
        }
    }

    /// Hands a block of output to the device, the recording and the spectrum.
    fn distribute(&mut self, frames: usize) {
        let setup = &mut self.setup;
        let outputs = setup.routing.len();
        let output = &self.output[..frames * outputs];
        for (index, &channel) in setup.routing.iter().enumerate() {
            let routed = self.routed.chunks_exact_mut(setup.device_channels);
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
            let mean = |frame: &[f32]| frame.iter().sum::<f32>() / outputs as f32;
            scope.push_iter(output.chunks_exact(outputs).map(mean));
        }
    }

    fn notify(&mut self, notice: Notice) {
        // There is always room, but a leak would be better than freeing here.
        std::mem::forget(self.notices.try_push(notice));
    }

    fn report(&mut self, frames: usize, busy: Duration) {
        while self.notices.vacant_len() > RESERVED_NOTICES
            && let Some(fault) = self.deck.take_fault()
        {
            self.notify(Notice::Fault(fault));
        }
        if self.ending.remaining == Some(0) && !self.finished {
            self.finished = true;
            self.notify(Notice::Finished);
        }
        let (gauges, rate) = (&self.setup.gauges, self.rate as f32);
        let (busy, period) = (
            busy.as_nanos() as u64,
            frames as u64 * 1_000_000_000 / u64::from(self.rate),
        );
        gauges.output_callbacks.add(1);
        gauges.period.set(frames as u64);
        gauges.busy.add(busy);
        gauges.sounded.add(period);
        gauges.peak_load.raise(busy as f32 / period as f32);
        gauges
            .rack_latency
            .set(self.deck.rack().latency() as f32 / rate);
    }
}

fn deinterleave(frames: &[f32], block: &mut Block) {
    let channels = block.channel_count();
    for (index, channel) in block.channels_mut().enumerate() {
        for (sample, frame) in channel.iter_mut().zip(frames.chunks_exact(channels)) {
            *sample = frame[index];
        }
    }
}

/// Mono goes to the first two outputs.
fn interleave(block: &Block, frames: &mut [f32], outputs: usize) {
    let channels = block.channel_count();
    for index in 0..channels.max(2).min(outputs) {
        let channel = block.channel(index.min(channels - 1));
        for (frame, &sample) in frames.chunks_exact_mut(outputs).zip(channel) {
            frame[index] = sample;
        }
    }
}
