//! Peaks cut off.

use baton_engine::{Block, Course, Effect, Error, Stage};

use super::shaper::{self, Shaper, oversample};
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::track::{Track, along};
use crate::dsp::units::db_to_gain;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static CLIP: EffectSpec = EffectSpec::new(
    "clip",
    Category::Colour,
    "Cuts peaks off at a ceiling",
    build,
)
.with_details(
    "Samples more than `knee` under the ceiling pass bit for bit, and a parabola joins them to \
     it. Oversampling lessens the aliasing, but adds latency, and its filter lets peaks overshoot \
     the ceiling.",
)
.with_example("clip ceiling=-18dB knee=3dB")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::db("ceiling", "the highest output level", -80.0, 24.0).or(0.0) => Ceiling,
    ParamSpec::db("knee", "how far under it the rounding starts", 0.0, 24.0).or(0.0) => Knee,
    oversample(1.0),
    ParamSpec::mix(100.0),
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let effect = Clipper {
        kernels: setup.kernels(),
        shaper: Shaper::new(setup)?,
        ceiling: Track::default(),
        knee: Track::default(),
    };
    Ok(shaper::stage(
        effect,
        [Live::Ceiling, Live::Knee].map(Live::index),
        setup,
    ))
}

struct Clipper {
    kernels: Kernels,
    shaper: Shaper,
    ceiling: Track,
    /// The share of the ceiling that is rounded.
    knee: Track,
}

impl Effect for Clipper {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        self.shaper.apply(block, &|samples, position, shift| {
            vectorised!(self.kernels, _simd => along!(position, ceiling = self.ceiling, knee = self.knee => {
                for (index, sample) in samples.iter_mut().enumerate() {
                    let frame = (index as u32 >> shift) as usize;
                    let (ceiling, knee) = (ceiling.at(frame), knee.at(frame) * ceiling.at(frame));
                    let bend = if knee > 0.0 { 0.25 / knee } else { 0.0 };
                    let level = sample.abs().min(ceiling + knee);
                    let over = (level - (ceiling - knee)).max(0.0);
                    *sample = (level - bend * over * over).min(ceiling).copysign(*sample);
                }
            }));
        });
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        match Live::at(param) {
            Live::Ceiling => self.ceiling.follow_ceiling(course),
            Live::Knee => self.knee.follow(course, |db| 1.0 - db_to_gain(-db)),
        }
    }

    fn reset(&mut self) {
        self.shaper.reset();
    }

    fn latency(&self) -> usize {
        self.shaper.latency()
    }
}
