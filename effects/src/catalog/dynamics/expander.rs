//! A downward expander.

use baton_engine::{Block, Effect, Error, Stage};
use bytemuck::cast_slice_mut;
use fearless_simd::prelude::*;

use super::ballistics::Ballistics;
use super::detector::{self, DETECT, Detector, HIGHPASS, Listening, WINDOW, apply_gains};
use super::key::{KEY, KEY_FILE};
use super::knee::Knee;
use super::range;
use crate::dsp::fast_math::{exp2, log2};
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::units::{DB_PER_OCTAVE, pole};
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static EXPANDER: EffectSpec = EffectSpec::new(
    "expander",
    Category::Dynamics,
    "Turns quiet passages further down: a gentle gate",
    build,
)
.with_details(
    "One gain serves all channels. `attack` and `release` are the time constants with which the \
     measured level rises and falls. Audio over the knee passes bit for bit.",
)
.with_example("expander threshold=-6dB ratio=2 range=-24dB")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::db("threshold", "the level under which it acts", -120.0, 24.0).or(-40.0) => Threshold,
    ParamSpec::plain("ratio", "dB out for each dB in", 1.0, 100.0).or(2.0).logarithmic() => Ratio,
    ParamSpec::ms("attack", "how fast it opens", 0.0, 2000.0).or(2.0) => Attack,
    ParamSpec::ms("release", "how fast it turns down", 0.0, 10_000.0).or(100.0) => Release,
    ParamSpec::db("knee", "the width of the bend at the threshold", 0.0, 48.0).or(0.0) => Knee,
    range(-60.0) => Range,
    DETECT,
    WINDOW,
    HIGHPASS,
    KEY,
    KEY_FILE,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    Ok(Stage::effect(Expander {
        detector: Detector::new(setup, Listening::as_given(setup))?,
        kernels: setup.kernels(),
        rate: setup.rate(),
        ballistics: Ballistics::default(),
        knee: Knee::default(),
        slope: 0.0,
        range: 0.0,
    }))
}

struct Expander {
    detector: Detector,
    kernels: Kernels,
    rate: f64,
    ballistics: Ballistics,
    knee: Knee,
    slope: f32,
    /// In octaves.
    range: f32,
}

impl Expander {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, block: &mut Block) {
        let (frames, lanes) = (block.frames(), S::f32s::LEN);
        let levels = &mut cast_slice_mut(block.with_scratch().1)[..frames.next_multiple_of(lanes)];
        self.ballistics.follow(self.kernels, &mut levels[..frames]);
        for vector in levels.chunks_exact_mut(lanes) {
            let under = self
                .knee
                .below::<S>(log2(simd, S::f32s::from_slice(simd, vector)));
            exp2(simd, -(under * self.slope).min(self.range)).store_slice(vector);
        }
        apply_gains(block);
    }
}

impl Effect for Expander {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        self.detector.measure(block);
        vectorised!(self.kernels, simd => self.run(simd, block));
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        let octaves = (value / DB_PER_OCTAVE) as f32;
        match Live::at(param) {
            Live::Threshold => self.knee.threshold = octaves,
            Live::Ratio => self.slope = (value - 1.0) as f32,
            Live::Attack => self.ballistics.set_attack(pole(value, self.rate)),
            Live::Release => self.ballistics.set_release(pole(value, self.rate)),
            Live::Knee => self.knee.set_width(octaves),
            Live::Range => self.range = octaves.abs(),
        }
    }

    fn reset(&mut self) {
        self.detector.reset();
        self.ballistics.reset();
    }

    fn adopt(&mut self, _member: usize, old: &mut dyn Effect, _old_member: usize) -> bool {
        detector::adopt(self, old, |expander| &mut expander.detector)
    }
}
