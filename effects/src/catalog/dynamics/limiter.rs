//! A look-ahead limiter.

use baton_engine::{Block, Effect, Error, Stage};
use bytemuck::cast_slice_mut;

use super::bass_hold::BassHold;
use super::detector::{self, Detector, Listening, raise};
use super::key::{KEY, KEY_FILE};
use super::lookahead::Lookahead;
use crate::dsp::delay_line::DelayLine;
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::true_peak::{self, TruePeak};
use crate::dsp::units::{ceiling_to_gain, pole};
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
    key: Detector,
    line: DelayLine,
    bass_hold: BassHold,
    lookahead: Lookahead,
    true_peak: Option<Box<TruePeak>>,
    ceiling: f32,
    /// The ceiling for each frame in the look-ahead, as a ring.
    ceilings: Box<[f32]>,
    oldest: usize,
    /// How many frames in the look-ahead came in before the ceiling last changed.
    outdated: usize,
    release: f64,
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
        line: DelayLine::new(setup.resources, format.channels, lag + delay, format.block)?,
        bass_hold: BassHold::new(hold, lag, setup.rate()),
        lookahead,
        true_peak,
        ceiling: 1.0,
        ceilings: setup.buffer(delay)?,
        oldest: 0,
        outdated: 0,
        release: 0.0,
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
    fn limit(&mut self, block: &mut Block) {
        let (frames, ceiling, latency) = (block.frames(), self.ceiling, self.latency());
        let (channels, scratch) = block.with_scratch();
        let gains = &mut cast_slice_mut::<_, f32>(scratch)[..frames];
        let aim = ceiling * self.true_peak.as_ref().map_or(1.0, |_| TRUE_PEAK_MARGIN);
        let is_idle = self.bass_hold.apply(gains) <= aim && self.lookahead.is_at_rest();
        if is_idle && self.outdated == 0 {
            for (index, channel) in channels.enumerate() {
                channel.copy_from_slice(&self.line.read(index, latency)[..frames]);
            }
            return;
        }
        for level in gains.iter_mut() {
            *level = if *level > aim { aim / *level } else { 1.0 };
        }
        if !is_idle {
            self.lookahead.smooth(gains, self.release);
        }
        for (index, channel) in channels.enumerate() {
            let late = self.line.read(index, latency);
            for ((sample, late), gain) in channel.iter_mut().zip(late).zip(&*gains) {
                // The clamp catches only rounding.
                *sample = (late * gain).clamp(-ceiling, ceiling);
            }
        }
    }

    /// Writes again the frames that came in under another ceiling, each clamped to its own.
    #[inline(never)]
    fn honour_old_ceilings(&mut self, block: &mut Block) {
        let (frames, latency) = (self.outdated.min(block.frames()), self.latency());
        let (channels, scratch) = block.with_scratch();
        let (gains, ceilings) = cast_slice_mut::<_, f32>(scratch).split_at_mut(frames);
        for ceiling in &mut ceilings[..frames] {
            *ceiling = std::mem::replace(&mut self.ceilings[self.oldest], self.ceiling);
            self.oldest = (self.oldest + 1) % self.ceilings.len();
        }
        for (index, channel) in channels.enumerate() {
            let late = self.line.read(index, latency);
            for frame in 0..frames {
                channel[frame] =
                    (late[frame] * gains[frame]).clamp(-ceilings[frame], ceilings[frame]);
            }
        }
        self.outdated -= frames;
    }
}

impl Effect for Limiter {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        self.measure(block);
        vectorised!(self.kernels, _simd => self.limit(block));
        if self.outdated > 0 {
            self.honour_old_ceilings(block);
        }
        self.line.advance(block.frames());
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        match Live::at(param) {
            Live::Ceiling => {
                (self.ceiling, self.outdated) = (ceiling_to_gain(value), self.ceilings.len())
            }
            Live::Release => self.release = pole(value, self.rate),
        }
    }

    fn reset(&mut self) {
        self.line.reset();
        self.bass_hold.reset();
        self.lookahead.reset();
        self.true_peak.iter_mut().for_each(|finder| finder.reset());
        self.ceilings.fill(self.ceiling);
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
