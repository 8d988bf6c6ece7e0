//! A change of level.

use baton_engine::{Block, Effect, Error, Stage};

use crate::dsp::simd::{Kernels, vectorised};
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
        factor: 1.0,
    }))
}

struct Gain {
    kernels: Kernels,
    factor: f32,
}

impl Effect for Gain {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let factor = self.factor;
        vectorised!(self.kernels, _simd => {
            for channel in block.channels_mut() {
                for sample in channel {
                    *sample *= factor;
                }
            }
        });
        Ok(())
    }

    fn set(&mut self, param: usize, db: f64) {
        let Live::Db = Live::at(param);
        self.factor = db_to_gain(db) as f32;
    }
}
