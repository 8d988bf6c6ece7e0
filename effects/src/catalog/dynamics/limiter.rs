//! A look-ahead limiter.

use baton_engine::{Block, Effect, Error, Stage};
use bytemuck::cast_slice_mut;

use super::detector::{self, Detector, Listening, raise};
use super::key::{KEY, KEY_FILE};
use super::lookahead::Lookahead;
use super::true_peak::{self, TruePeak};
use crate::dsp::delay_line::DelayLine;
use crate::dsp::fir::OVERREAD;
use crate::dsp::simd::{Kernels, vectorised};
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
     the gain from following the cycles of a bass note. `peak=true` also limits the peaks between \
     samples, found at 8 times the rate, to 0.1 dB under the ceiling, and adds 16 samples of \
     latency. With a key, it turns down by whichever is further over the ceiling, the key or its \
     own input.",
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

struct Limiter {
    kernels: Kernels,
    rate: f64,
    key: Detector,
    line: DelayLine,
    lookahead: Lookahead,
    true_peak: Option<TruePeak>,
    ceiling: f32,
    release: f64,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let frames = |name| (setup.number(name) * setup.rate() / 1000.0).round() as usize;
    let (attack, hold) = (frames("lookahead"), frames("hold"));
    let lookahead = Lookahead::new(setup, attack, hold)?;
    let longest = lookahead.delay() + true_peak::TAPS;
    let span = setup.format().block + true_peak::TAPS + OVERREAD;
    let true_peak = (setup.choice("peak") == "true").then(TruePeak::new);
    let listening = Listening {
        lag: true_peak.map_or(0, |_| true_peak::LATENCY),
        ..Listening::default()
    };
    Ok(Stage::effect(Limiter {
        key: Detector::new(setup, listening)?,
        kernels: setup.kernels(),
        rate: setup.rate(),
        line: DelayLine::new(setup.resources, setup.format().channels, longest, span)?,
        lookahead,
        true_peak,
        ceiling: 1.0,
        release: 0.0,
    }))
}

impl Limiter {
    /// Takes in the block, and leaves each frame's peak at the start of the scratch memory.
    fn measure(&mut self, block: &mut Block) {
        if !self.key.is_plain() {
            self.key.measure(block);
        }
        let frames = block.frames();
        let (channels, scratch) = block.with_scratch();
        let (levels, points) = cast_slice_mut(scratch).split_at_mut(frames);
        if self.key.is_plain() {
            levels.fill(0.0);
        }
        for (index, channel) in channels.enumerate() {
            self.line.write(index, channel);
            if let Some(true_peak) = self.true_peak {
                let past = self.line.read(index, true_peak::TAPS);
                true_peak.raise(self.kernels, past, levels, &mut points[..frames]);
                raise(self.kernels, levels, &past[true_peak::LATENCY..]);
            } else {
                raise(self.kernels, levels, channel);
            }
        }
    }

    #[inline(always)]
    fn limit(&mut self, block: &mut Block) {
        let (frames, ceiling, latency) = (block.frames(), self.ceiling, self.latency());
        let (channels, scratch) = block.with_scratch();
        let gains = &mut cast_slice_mut::<_, f32>(scratch)[..frames];
        let aim = ceiling * self.true_peak.map_or(1.0, |_| true_peak::MARGIN);
        let mut over = false;
        for level in gains.iter_mut() {
            over |= *level > aim;
            *level = if *level > aim { aim / *level } else { 1.0 };
        }
        if over || !self.lookahead.is_at_rest() {
            self.lookahead.smooth(gains, self.release);
        }
        for (index, channel) in channels.enumerate() {
            let late = self.line.read(index, latency);
            for ((sample, late), gain) in channel.iter_mut().zip(late).zip(&*gains) {
                // The clamp catches only rounding, and a ceiling that fell during the look-ahead.
                *sample = (late * gain).clamp(-ceiling, ceiling);
            }
        }
    }
}

impl Effect for Limiter {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        self.measure(block);
        vectorised!(self.kernels, _simd => self.limit(block));
        self.line.advance(block.frames());
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        match Live::at(param) {
            Live::Ceiling => self.ceiling = ceiling_to_gain(value),
            Live::Release => self.release = pole(value, self.rate),
        }
    }

    fn reset(&mut self) {
        self.line.reset();
        self.lookahead.reset();
        self.key.reset();
    }

    fn adopt(&mut self, _member: usize, old: &mut dyn Effect, _old_member: usize) -> bool {
        detector::adopt(self, old, |limiter| &mut limiter.key)
    }

    #[inline(always)]
    fn latency(&self) -> usize {
        self.lookahead.delay() + self.true_peak.map_or(0, |_| true_peak::LATENCY)
    }
}
