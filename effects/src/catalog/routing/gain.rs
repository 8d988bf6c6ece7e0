//! A change of level.

use baton_engine::{Block, Course, Effect, Error, Stage};

use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::track::{Track, along};
use crate::dsp::units::db_to_gain;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static GAIN: EffectSpec =
    EffectSpec::new("gain", Category::Routing, "Changes the level", build)
        .with_example("gain -6dB")
        .with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::db("db", "the change", -200.0, 120.0).or(0.0) => Db,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    Ok(Stage::effect(Gain {
        kernels: setup.kernels(),
        factor: Track::default(),
    }))
}

struct Gain {
    kernels: Kernels,
    factor: Track,
}

/// Multiplies channels that start at `position`.
pub(super) fn scale<'a>(
    kernels: Kernels,
    factor: &Track,
    position: u64,
    channels: impl Iterator<Item = &'a mut [f32]>,
) {
    vectorised!(kernels, _simd => along!(position, factor = factor => {
        for channel in channels {
            for (frame, sample) in channel.iter_mut().enumerate() {
                *sample *= factor.at(frame);
            }
        }
    }));
}

impl Effect for Gain {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let position = block.position();
        scale(self.kernels, &self.factor, position, block.channels_mut());
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        let Live::Db = Live::at(param);
        self.factor.follow(course, db_to_gain)
    }
}
