//! An echo, or a plain delay of any fraction of a frame.

use baton_engine::{Block, Course, Effect, Error, Stage};
use bytemuck::cast_slice_mut;

use super::sliding_tap::{GROUP, NEAREST, RUN, SlidingTap};
use super::{LOOP_LIMIT, echo_tail, feed_back};
use crate::dsp::delay_line::DelayLine;
use crate::dsp::fir::{MOST_TAPS, OVERREAD, correlate, lagrange};
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::track::Track;
use crate::dsp::units::percent_to_share;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static DELAY: EffectSpec = EffectSpec::new(
    "delay",
    Category::Time,
    "Echoes, or delays by any fraction of a sample",
    build,
)
.with_details(
    "A whole number of samples is exact. Any other time is interpolated from 32 samples, flat \
     within 0.1 dB up to a third of the sample rate; under 16 samples, fewer are used and the \
     treble droops sooner. Changing the time bends the pitch, as on tape. `pingpong` sends the \
     average of the channels to the first and each repeat to the next, and makes mono stereo.",
)
.with_example("delay time=120ms feedback=35% mix=30%")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::ms("time", "the delay", 0.0, 60_000.0).sizing(2000.0) => Time,
    ParamSpec::percent("feedback", "each repeat's level against the last", -100.0, 100.0).or(0.0) => Feedback,
    ParamSpec::mix(50.0),
    ParamSpec::choice("mode", "where the repeats go", &["normal", "pingpong"]),
    ParamSpec::choice("fraction", "what becomes of a time between two samples", &["interpolate", "round"]),
    ParamSpec::SPILL,
}

/// The frames by which a moving time may stray.
const TIME_TOLERANCE: f64 = 2e-5;

struct Delay {
    kernels: Kernels,
    line: DelayLine,
    channels: usize,
    ping_pong: bool,
    rounds: bool,
    frames_per_ms: f64,
    longest: f64,
    /// In frames.
    time: Track<f64>,
    feedback: Track,
    sliding_tap: SlidingTap,
    taps: [f32; MOST_TAPS],
    tap_count: usize,
    /// The least delay of the last tap, which reads the newest frame.
    nearest: usize,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let ping_pong = setup.choice("mode") == "pingpong";
    let rounds = setup.choice("fraction") == "round";
    let channels = setup.format().channels.max(if ping_pong { 2 } else { 1 });
    let frames_per_ms = setup.rate() / 1000.0;
    let longest = (setup.most("time") * frames_per_ms).ceil();
    let span = RUN + MOST_TAPS + OVERREAD;
    let delay = Delay {
        kernels: setup.kernels(),
        line: DelayLine::new(
            setup.resources,
            channels,
            longest as usize + MOST_TAPS,
            span,
        )?,
        channels,
        ping_pong,
        rounds,
        frames_per_ms,
        longest,
        time: Track::default(),
        feedback: Track::default(),
        sliding_tap: SlidingTap::new(),
        taps: [0.0; MOST_TAPS],
        tap_count: 1,
        nearest: 0,
    };
    let frames = snapped(setup.number("time") * frames_per_ms);
    let whole = frames.fract() == 0.0 && setup.least("time") == setup.number("time");
    let reach = frames + if whole { 0.0 } else { MOST_TAPS as f64 / 2.0 };
    let feedback = setup.number("feedback").max(-setup.least("feedback")) / 100.0;
    let mut tail = echo_tail(reach, feedback);
    if ping_pong && feedback > 0.0 {
        // A later stage may keep only one channel, which an echo takes this long to come round to.
        tail.gap *= channels as u64;
    }
    Ok(Stage::effect(delay)
        .with_tail((frames > 0.0).then_some(tail))
        .with_spill(setup.choice("spill") == "on")
        .with_output_channels(channels))
}

/// Undoes the rounding that a whole number of frames suffers on its way through milliseconds.
fn snapped(frames: f64) -> f64 {
    let whole = (frames + 0.5) as u64 as f64;
    if (frames - whole).abs() < 1e-6 {
        whole
    } else {
        frames
    }
}

impl Delay {
    fn follow_time(&mut self, course: &Course<'_>) -> bool {
        let frames = |ms: f64| ms * self.frames_per_ms;
        let tolerance = TIME_TOLERANCE / frames(course.at(0.0)).max(1.0);
        let is_close = self.time.follow_within(tolerance, course, &frames);
        if !self.time.moves() {
            self.set_time(snapped(self.time.first()).min(self.longest));
            return true;
        }
        // The last group of frames may reach past the course.
        let reach = course.frames() + GROUP;
        self.nearest = (self.time.least(reach) as usize).saturating_sub(NEAREST);
        is_close && self.nearest > 0
    }

    fn set_time(&mut self, frames: f64) {
        let frames = if self.rounds { frames.round() } else { frames };
        self.time = Track::steady(frames);
        let whole = frames as usize;
        let fraction = frames - whole as f64;
        if fraction == 0.0 {
            (self.taps[0], self.tap_count, self.nearest) = (1.0, 1, whole);
        } else {
            let half = whole.clamp(1, MOST_TAPS / 2);
            (self.tap_count, self.nearest) = (2 * half, whole + 1 - half);
            lagrange(1.0 - fraction, &mut self.taps[..2 * half]);
        }
    }

    fn read(&self, channel: usize, output: &mut [f32]) {
        if self.time.moves() {
            let (tap, ring) = (&self.sliding_tap, self.line.ring(channel));
            return vectorised!(self.kernels, simd => tap.read(simd, ring, output));
        }
        let past = self.line.read(channel, self.nearest + self.tap_count - 1);
        if self.tap_count == 1 {
            output.copy_from_slice(&past[..output.len()]);
        } else {
            correlate(self.kernels, &self.taps[..self.tap_count], past, output);
        }
    }

    #[inline(never)]
    fn aim_sliding_tap(&mut self, position: u64, frames: usize) {
        const NO_FRACTION: f64 = (1u64 << 52) as f64;
        let rounder = if self.rounds { NO_FRACTION } else { 0.0 };
        let (time, longest) = (self.time.along::<true>(position), self.longest);
        vectorised!(self.kernels, _simd => self.sliding_tap.aim(&self.line, frames, #[inline(always)] |frame| {
            (time.at(frame).min(longest) + rounder) - rounder
        }));
    }

    /// The channel whose output returns to this one's input.
    fn source_of(&self, channel: usize) -> usize {
        match channel {
            _ if !self.ping_pong => channel,
            0 => self.channels - 1,
            _ => channel - 1,
        }
    }

    /// Without a loop, the line can be read as soon as it is written.
    fn run_open(&mut self, block: &mut Block, start: usize, frames: usize) {
        for (index, channel) in block.channels_mut().enumerate() {
            let run = &mut channel[start..][..frames];
            self.line.write(index, run);
            self.read(index, run);
        }
    }

    /// A run no longer than the loop depends only on what the line already holds.
    fn run_looped(&mut self, block: &mut Block, start: usize, frames: usize) {
        let position = block.position() + start as u64;
        if self.time.moves() {
            self.aim_sliding_tap(position, frames);
        }
        let (channels, scratch) = block.with_scratch();
        let echo = &mut cast_slice_mut::<_, f32>(scratch)[..frames];
        for (index, channel) in channels.enumerate() {
            let run = &mut channel[start..][..frames];
            self.read(self.source_of(index), echo);
            vectorised!(self.kernels, _simd => feed_back(run, echo, &self.feedback, position));
            self.line.write(index, run);
            if self.ping_pong {
                self.read(index, run);
            } else {
                run.copy_from_slice(echo);
            }
        }
    }

    /// A loop cannot be shorter than a frame, so below that its gain fades out with the time.
    fn run_short_loop(&mut self, block: &mut Block, frame: usize) {
        let feedback = self.feedback.at(block.position() + frame as u64) * self.time.first() as f32;
        for (index, channel) in block.channels_mut().enumerate() {
            let echo = feedback * self.line.read(self.source_of(index), 1)[0];
            channel[frame] += echo.clamp(-LOOP_LIMIT, LOOP_LIMIT);
        }
        self.run_open(block, frame, 1);
    }
}

/// Moves the average of the channels to the first, and leaves `outputs - 1` silent ones after it.
fn gather(block: &mut Block, outputs: usize) {
    let inputs = block.channel_count();
    block.set_channel_count(outputs);
    let mut channels = block.channels_mut();
    let Some(first) = channels.next() else { return };
    let share = 1.0 / inputs as f32;
    first.iter_mut().for_each(|sample| *sample *= share);
    for (channel, index) in channels.zip(1..) {
        if index < inputs {
            for (sum, sample) in first.iter_mut().zip(&*channel) {
                *sum += share * sample;
            }
        }
        channel.fill(0.0);
    }
}

impl Effect for Delay {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        if self.ping_pong {
            gather(block, self.channels);
        }
        let mut done = 0;
        while done < block.frames() {
            let mut frames = RUN.min(block.frames() - done);
            let is_open = !self.feedback.moves() && self.feedback.first() == 0.0;
            if !self.time.moves() && (is_open || self.time.first() == 0.0) {
                self.run_open(block, done, frames);
            } else if self.nearest > 0 {
                frames = frames.min(self.nearest);
                self.run_looped(block, done, frames);
            } else {
                frames = 1;
                self.run_short_loop(block, done);
            }
            self.line.advance(frames);
            done += frames;
        }
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        match Live::at(param) {
            Live::Time => self.follow_time(course),
            Live::Feedback => self.feedback.follow(course, percent_to_share),
        }
    }

    fn reset(&mut self) {
        self.line.reset();
    }
}
