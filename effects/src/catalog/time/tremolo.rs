//! A pulsing level.

use baton_engine::{Block, Effect, Error, Stage};
use bytemuck::cast_slice_mut;

use super::spread;
use crate::dsp::lfo::{Lfo, Shape};
use crate::dsp::simd::{Kernels, vectorised};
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
        depth: 0.0,
        lead: 0.0,
    }))
}

struct Tremolo {
    kernels: Kernels,
    lfo: Lfo,
    shape: Shape,
    depth: f32,
    /// In cycles, for every second channel.
    lead: f64,
}

impl Effect for Tremolo {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let (frames, depth) = (block.frames(), self.depth);
        vectorised!(self.kernels, _simd => {
            let (channels, scratch) = block.with_scratch();
            let dips = &mut cast_slice_mut(scratch)[..frames];
            for (index, channel) in channels.enumerate() {
                if index == 0 || self.lead != 0.0 {
                    self.lfo.fill(self.shape, (index % 2) as f64 * self.lead, dips);
                }
                for (sample, dip) in channel.iter_mut().zip(&*dips) {
                    *sample *= 1.0 - depth * dip;
                }
            }
        });
        self.lfo.advance(frames);
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        match Live::at(param) {
            Live::Rate => self.lfo.set_rate(value),
            Live::Depth => self.depth = (value / 100.0) as f32,
            Live::Spread => self.lead = value / 200.0,
        }
    }

    fn reset(&mut self) {
        self.lfo.reset();
    }
}
