//! A downward expander.

use baton_engine::{Block, Course, Effect, Error, GainMeter, Stage};
use fearless_simd::prelude::*;

use super::ballistics::Ballistics;
use super::detector::{
    self, DETECT, Detector, HIGHPASS, Listening, WINDOW, apply_gains, per_frame,
};
use super::key::{KEY, KEY_FILE};
use super::knee::Knee;
use super::range;
use super::tally::{Form, Tally};
use crate::dsp::fast_math::{exp2, log2};
use crate::dsp::simd::{Kernels, map_vectors, vectorised};
use crate::dsp::track::{Track, along};
use crate::dsp::units::db_to_octaves;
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
        tally: Tally::default(),
        ballistics: Ballistics::default(),
        knee: Knee::default(),
        slope: Track::default(),
        range: Track::default(),
    }))
}

struct Expander {
    detector: Detector,
    kernels: Kernels,
    rate: f64,
    tally: Tally,
    ballistics: Ballistics,
    knee: Knee,
    slope: Track,
    /// In octaves.
    range: Track,
}

impl Expander {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, block: &mut Block) {
        let (position, frames) = (block.position(), block.frames());
        let levels = per_frame::<S>(block);
        self.ballistics
            .run(self.kernels, position, &mut levels[..frames]);
        along!(position, knee = self.knee, slope = self.slope, range = self.range => {
            map_vectors!(simd, levels, |frame, level| {
                let cut = knee.below(simd, frame, log2(simd, level)) * slope.vector(simd, frame);
                exp2(simd, -cut.min(range.vector(simd, frame)))
            });
        });
        self.tally.count(self.kernels, block, Form::Gains);
        apply_gains(block);
    }
}

impl Effect for Expander {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        self.detector.measure(block);
        vectorised!(self.kernels, simd => self.run(simd, block));
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        match Live::at(param) {
            Live::Threshold => self.knee.threshold.follow(course, db_to_octaves),
            Live::Ratio => self.slope.follow(course, |ratio| ratio - 1.0),
            Live::Attack => self.ballistics.attack.follow(course, self.rate),
            Live::Release => self.ballistics.release.follow(course, self.rate),
            Live::Knee => self.knee.width.follow(course, db_to_octaves),
            Live::Range => self.range.follow(course, |db| db_to_octaves(db).abs()),
        }
    }

    fn gain_meter(&mut self) -> Option<GainMeter> {
        self.tally.switch_on()
    }

    fn reset(&mut self) {
        self.tally.reset();
        self.detector.reset();
        self.ballistics.reset();
    }

    fn adopt(&mut self, _member: usize, old: &mut dyn Effect, _old_member: usize) -> bool {
        detector::adopt(self, old, |expander| &mut expander.detector)
    }
}
