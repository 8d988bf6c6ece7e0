//! Peaks cut off.

use baton_engine::{Block, Effect, Error, Stage};

use super::shaper::{Shaper, oversample};
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::units::{ceiling_to_gain, db_to_gain};
use crate::spec::{Build, Category, EffectSpec, ParamSpec, Unit};

pub(crate) static CLIP: EffectSpec = EffectSpec {
    name: "clip",
    category: Category::Colour,
    summary: "Cuts peaks off at a ceiling",
    details: "Samples more than `knee` under the ceiling pass bit for bit, and a parabola joins \
        them to it. Oversampling lessens the aliasing, but adds latency, and its filter lets peaks \
        overshoot the ceiling.",
    example: "clip ceiling=-18dB knee=3dB",
    params: &[
        ParamSpec::number(
            "ceiling",
            "the highest output level",
            Unit::Decibels,
            -80.0,
            24.0,
        )
        .or(0.0),
        ParamSpec::number(
            "knee",
            "how far under it the rounding starts",
            Unit::Decibels,
            0.0,
            24.0,
        )
        .or(0.0),
        oversample(1.0),
        ParamSpec::mix(100.0),
    ],
    build: Build::Stage(|setup| {
        Ok(Stage::effect(Clipper {
            kernels: setup.kernels(),
            shaper: Shaper::new(setup)?,
            ceiling: 1.0,
            knee: 0.0,
        }))
    }),
};

struct Clipper {
    kernels: Kernels,
    shaper: Shaper,
    ceiling: f32,
    /// The share of the ceiling that is rounded.
    knee: f32,
}

impl Effect for Clipper {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let (kernels, ceiling, knee) = (self.kernels, self.ceiling, self.knee * self.ceiling);
        let bend = if knee > 0.0 { 0.25 / knee } else { 0.0 };
        self.shaper.apply(block, &|samples| {
            vectorised!(kernels, _simd => {
                for sample in samples {
                    let level = sample.abs().min(ceiling + knee);
                    let over = (level - (ceiling - knee)).max(0.0);
                    *sample = (level - bend * over * over).min(ceiling).copysign(*sample);
                }
            });
        });
        Ok(())
    }

    fn set(&mut self, param: usize, db: f64) {
        match param {
            0 => self.ceiling = ceiling_to_gain(db),
            _ => self.knee = (1.0 - db_to_gain(-db)) as f32,
        }
    }

    fn reset(&mut self) {
        self.shaper.reset();
    }

    fn latency(&self) -> usize {
        self.shaper.latency()
    }
}
