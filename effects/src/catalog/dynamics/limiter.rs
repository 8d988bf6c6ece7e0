//! A look-ahead limiter.

use baton_engine::{Block, Course, Effect, Error, GainMeter, Stage};
use bytemuck::cast_slice_mut;

use super::bass_hold::BassHold;
use super::detector::{self, Detector, Listening, raise};
use super::key::{KEY, KEY_FILE};
use super::lookahead::Lookahead;
use super::tally::{Form, Tally};
use crate::dsp::delay_line::DelayLine;
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::track::{Along, Track, along};
use crate::dsp::true_peak::{self, TruePeak};
use crate::dsp::units::pace;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static LIMITER: EffectSpec = EffectSpec::new(
    "limiter",
    Category::Dynamics,
    "Keeps every sample under a ceiling",
    build,
)
.with_details(
    "The gain, which all channels share, eases down during the look-ahead, so a peak is turned \
     down and not clipped. Audio that stays under the ceiling passes bit for bit. The hold keeps \
     the gain from following the cycles of a note. After the crest of a low one it lasts about 4 \
     times as long, but at most 39 ms longer, which covers 20 Hz. `peak=true` also limits the \
     peaks between samples, found at 8 times the rate, to 0.1 dB under the ceiling. It adds 96 \
     samples of latency, and looks ahead at least 64. With a key, it turns down by whichever is \
     further over the ceiling, the key or its own input.",
)
.with_example("limiter ceiling=-12dB release=80ms")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::db("ceiling", "the highest output level", -80.0, 24.0).or(-1.0) => Ceiling,
    ParamSpec::ms("release", "the time constant of recovery", 0.0, 10_000.0).or(60.0) => Release,
    ParamSpec::ms("lookahead", "the attack, and so the latency", 0.0, 20.0).or(2.0).fixed(),
    ParamSpec::ms("hold", "the wait before recovery", 0.0, 200.0).or(12.0).fixed(),
    ParamSpec::choice("peak", "which peaks count", &["sample", "true"]),
    KEY,
    KEY_FILE,
}

/// What true peaks are aimed at, against the ceiling: 0.1 dB for what falls between the points.
const TRUE_PEAK_MARGIN: f32 = 0.988_553;
/// A gain that falls in fewer frames makes new peaks between the samples.
const TRUE_PEAK_ATTACK: usize = 64;

struct Limiter {
    kernels: Kernels,
    rate: f64,
    tally: Tally,
    key: Detector,
    line: DelayLine,
    bass_hold: BassHold,
    lookahead: Lookahead,
    true_peak: Option<Box<TruePeak>>,
    ceiling: Track,
    /// The ceiling for each frame in the look-ahead, as a ring.
    ceilings: Box<[f32]>,
    oldest: usize,
    /// How many frames in the look-ahead came in before the ceiling last changed.
    outdated: usize,
    release: Track<f64>,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let frames = |name| (setup.number(name) * setup.rate() / 1000.0).round() as usize;
    let (attack, hold, format) = (frames("lookahead"), frames("hold"), setup.format());
    let (true_peak, lag, attack) = if setup.choice("peak") == "true" {
        setup.reserve(size_of::<TruePeak>())?;
        let true_peak = Box::new(TruePeak::new(setup.resources)?);
        (
            Some(true_peak),
            true_peak::LATENCY,
            attack.max(TRUE_PEAK_ATTACK),
        )
    } else {
        (None, 0, attack)
    };
    let lookahead = Lookahead::new(setup, attack, hold)?;
    let delay = lookahead.delay();
    let listening = Listening {
        lag,
        ..Listening::default()
    };
    let limiter = Limiter {
        key: Detector::new(setup, listening)?,
        kernels: setup.kernels(),
        rate: setup.rate(),
        tally: Tally::default(),
        line: DelayLine::new(setup.resources, format.channels, lag + delay, format.block)?,
        bass_hold: BassHold::new(hold, lag, setup.rate()),
        lookahead,
        true_peak,
        ceiling: Track::default(),
        ceilings: setup.buffer(delay)?,
        oldest: 0,
        outdated: 0,
        release: Track::default(),
    };
    // The release comes before the smoothing, which is half as late as it is long.
    Ok(Stage::effect(limiter)
        .with_param_latency(Live::Ceiling.index(), lag)
        .with_param_latency(Live::Release.index(), lag + delay / 2))
}

impl Limiter {
    /// Takes in the block, and leaves each frame's peak at the start of the scratch memory.
    fn measure(&mut self, block: &mut Block) {
        if !self.key.is_plain() {
            self.key.measure(block);
        }
        let (frames, count) = (block.frames(), block.channel_count());
        let (channels, scratch) = block.with_scratch();
        let levels = &mut cast_slice_mut(scratch)[..frames];
        if self.key.is_plain() {
            levels.fill(0.0);
        }
        for (index, channel) in channels.enumerate() {
            self.line.write(index, channel);
            if self.true_peak.is_none() {
                raise(self.kernels, levels, channel);
            }
        }
        if let Some(true_peak) = &mut self.true_peak {
            true_peak.raise(
                |index| (index < count).then(|| self.line.read(index, 0)),
                levels,
            );
        }
    }

    #[inline(always)]
    fn limit<const MOVES: bool>(&mut self, block: &mut Block, ceiling: Along<f32, MOVES>) {
        let (position, frames, latency) = (block.position(), block.frames(), self.latency());
        let (channels, scratch) = block.with_scratch();
        let (gains, ceilings) =
            cast_slice_mut::<_, f32>(scratch)[..2 * frames].split_at_mut(frames);
        let margin = self.true_peak.as_ref().map_or(1.0, |_| TRUE_PEAK_MARGIN);
        let loudest = self.bass_hold.apply(gains);
        let is_over = |is_over, frame| is_over | (loudest > margin * ceiling.at(frame));
        let is_idle = self.lookahead.is_at_rest() && !(0..frames).fold(false, is_over);
        // Each frame is clamped to the ceiling that it came in under.
        let outdated = if MOVES {
            frames
        } else {
            self.outdated.min(frames)
        };
        if outdated > 0 {
            for (frame, slot) in ceilings.iter_mut().enumerate() {
                *slot = ceiling.at(frame);
            }
            self.delay_ceilings(&mut ceilings[..outdated]);
            self.outdated -= if MOVES { 0 } else { outdated };
        }
        if is_idle {
            for (index, channel) in channels.enumerate() {
                channel.copy_from_slice(&self.line.read(index, latency)[..frames]);
            }
            if self.tally.is_on() {
                gains.fill(1.0);
            }
            return;
        }
        for (frame, level) in gains.iter_mut().enumerate() {
            let aim = margin * ceiling.at(frame);
            *level = if *level > aim { aim / *level } else { 1.0 };
        }
        along!(position, release = self.release => self.lookahead.smooth(gains, release));
        if outdated == 0 {
            ceilings.fill(ceiling.at(0));
        }
        for (index, channel) in channels.enumerate() {
            let late = self.line.read(index, latency).iter().zip(&*gains);
            for ((sample, (late, gain)), ceiling) in channel.iter_mut().zip(late).zip(&*ceilings) {
                // The clamp catches only rounding.
                *sample = (late * gain).min(*ceiling).max(-ceiling);
            }
        }
    }

    /// Trades ceilings for those that are as old as the look-ahead.
    #[inline(never)]
    fn delay_ceilings(&mut self, mut ceilings: &mut [f32]) {
        while !ceilings.is_empty() && !self.ceilings.is_empty() {
            let ring = &mut self.ceilings[self.oldest..];
            let (run, rest) = ceilings.split_at_mut(ring.len().min(ceilings.len()));
            run.swap_with_slice(&mut ring[..run.len()]);
            self.oldest = (self.oldest + run.len()) % self.ceilings.len();
            ceilings = rest;
        }
    }
}

impl Effect for Limiter {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        self.measure(block);
        vectorised!(self.kernels, _simd => {
            along!(block.position(), ceiling = self.ceiling => self.limit(block, ceiling));
        });
        self.tally.count(self.kernels, block, Form::Gains);
        self.line.advance(block.frames());
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        match Live::at(param) {
            Live::Ceiling => {
                self.outdated = self.ceilings.len();
                self.ceiling.follow_ceiling(course)
            }
            Live::Release => self.release.follow(course, |ms| pace(ms, self.rate)),
        }
    }

    fn gain_meter(&mut self) -> Option<GainMeter> {
        self.tally.switch_on()
    }

    fn reset(&mut self) {
        self.tally.reset();
        self.line.reset();
        self.bass_hold.reset();
        self.lookahead.reset();
        self.true_peak.iter_mut().for_each(|finder| finder.reset());
        self.ceilings.fill(self.ceiling.first());
        self.outdated = 0;
        self.key.reset();
    }

    fn adopt(&mut self, _member: usize, old: &mut dyn Effect, _old_member: usize) -> bool {
        detector::adopt(self, old, |limiter| &mut limiter.key)
    }

    #[inline(always)]
    fn latency(&self) -> usize {
        self.lookahead.delay() + self.true_peak.as_ref().map_or(0, |_| true_peak::LATENCY)
    }
}
