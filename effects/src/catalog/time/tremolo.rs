//! A pulsing level.

use baton_engine::{Block, Course, Effect, Error, Stage};
use bytemuck::cast_slice_mut;

use super::spread;
use crate::dsp::lfo::{Lfo, Shape};
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::track::{Track, along};
use crate::dsp::units::percent_to_share;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static TREMOLO: EffectSpec = EffectSpec::new(
    "tremolo",
    Category::Time,
    "Makes the level pulse",
    build,
)
.with_details(
    "The gain starts at 1 and dips by `depth`. With `spread=100%` the sound swings from side to \
     side. The square has rounded edges, so that it does not click.",
)
.with_example("tremolo rate=6Hz depth=70%")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::hz("rate", "pulses a second", 0.01, 2000.0).or(5.0) => Rate,
    ParamSpec::percent("depth", "how far the level dips", 0.0, 100.0).or(50.0) => Depth,
    spread(0.0) => Spread,
    ParamSpec::choice("shape", "the pulse's outline", &["sine", "triangle", "square"]),
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    Ok(Stage::effect(Tremolo {
        kernels: setup.kernels(),
        lfo: Lfo::new(setup.rate()),
        shape: Shape::named(setup.choice("shape")),
        depth: Track::default(),
    }))
}

struct Tremolo {
    kernels: Kernels,
    lfo: Lfo,
    shape: Shape,
    depth: Track,
}

impl Effect for Tremolo {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let (position, frames) = (block.position(), block.frames());
        vectorised!(self.kernels, _simd => {
            let (channels, scratch) = block.with_scratch();
            let gains = &mut cast_slice_mut(scratch)[..frames];
            for (index, channel) in channels.enumerate() {
                if index == 0 || self.lfo.is_spread() {
                    self.lfo.fill(self.shape, position, index, [0, 1], gains);
                    along!(position, depth = self.depth => {
                        for (frame, gain) in gains.iter_mut().enumerate() {
                            *gain = 1.0 - depth.at(frame) * *gain;
                        }
                    });
                }
                for (sample, gain) in channel.iter_mut().zip(&*gains) {
                    *sample *= gain;
                }
            }
        });
        self.lfo.advance(frames);
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        match Live::at(param) {
            Live::Rate => self.lfo.follow_rate(course),
            Live::Depth => self.depth.follow(course, percent_to_share),
            Live::Spread => self.lfo.follow_spread(course),
        }
    }

    fn seek(&mut self, frames: f64) {
        self.lfo.seek(frames);
    }

    fn reset(&mut self) {
        self.lfo.reset();
    }
}
