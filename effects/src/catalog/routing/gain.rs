//! A change of level.

use baton_engine::{Block, Effect, Error, Stage};

use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::units::db_to_gain;
use crate::spec::{Build, Category, EffectSpec, ParamSpec, Unit};

pub(crate) static GAIN: EffectSpec = EffectSpec {
    name: "gain",
    category: Category::Routing,
    summary: "Changes the level",
    details: "",
    example: "gain -6dB",
    params: &[ParamSpec::number("db", "the change", Unit::Decibels, -200.0, 120.0).or(0.0)],
    build: Build::Stage(|setup| {
        Ok(Stage::effect(Gain {
            kernels: setup.kernels(),
            factor: 1.0,
        }))
    }),
};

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

    fn set(&mut self, _param: usize, db: f64) {
        self.factor = db_to_gain(db) as f32;
    }
}
