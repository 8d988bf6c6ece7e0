//! Moving notches, from a chain of all-pass filters.

use std::f32::consts::{FRAC_PI_2, PI};

use baton_engine::{Block, Course, Effect, Error, Stage};
use bytemuck::cast_slice_mut;
use fearless_simd::prelude::*;

use super::spread;
use crate::dsp::fast_math::exp2;
use crate::dsp::lfo::{Lfo, Shape, sine};
use crate::dsp::pairs::{Pair, filter_pairs, pair_states};
use crate::dsp::simd::{Kernels, map_vectors, vectorised};
use crate::dsp::track::{Track, along};
use crate::dsp::units::percent_to_share;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

const MOST_STAGES: usize = 12;
/// Octaves each way at full depth.
const OCTAVES: f64 = 3.0;

pub(crate) static PHASER: EffectSpec = EffectSpec::new(
    "phaser",
    Category::Time,
    "Sweeps a few broad notches",
    build,
)
.with_details(
    "First-order all-pass stages share one frequency, which a sine moves up to three octaves each \
     way. Every two stages make a notch, deepest at a mix of 50%. The stages neither gain nor \
     lose energy as they move, so any sweep is stable with any feedback.",
)
.with_example("phaser rate=0.5Hz stages=6 feedback=40%")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::hz("rate", "sweeps a second", 0.01, 20.0).or(0.5) => Rate,
    ParamSpec::percent("depth", "how far the notches move", 0.0, 100.0).or(50.0) => Depth,
    ParamSpec::hz("freq", "the middle of the sweep", 20.0, 20_000.0).or(800.0) => Freq,
    ParamSpec::percent("feedback", "the share that goes round again", -95.0, 95.0).or(0.0) => Feedback,
    spread(25.0) => Spread,
    ParamSpec::count("stages", "the number of all-pass stages", 2, MOST_STAGES as u32).or(4.0),
    ParamSpec::mix(50.0),
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    Ok(Stage::effect(Phaser {
        kernels: setup.kernels(),
        lfo: Lfo::new(setup.rate()),
        rate: setup.rate(),
        stages: setup.number("stages") as usize,
        pairs: pair_states(setup.resources, setup.format().channels)?,
        octaves: Track::default(),
        centre: Track::default(),
        feedback: Track::default(),
    }))
}

struct Phaser {
    kernels: Kernels,
    lfo: Lfo,
    rate: f64,
    stages: usize,
    /// For two channels: the last output, then each stage's state.
    pairs: Box<[[Pair; 1 + MOST_STAGES]]>,
    octaves: Track,
    /// In cycles a frame.
    centre: Track,
    feedback: Track<f64>,
}

impl Phaser {
    /// Writes each frame's `tan(π f / rate)`, as an all-pass stage's frequency is warped.
    #[inline(always)]
    fn sweep<S: Simd>(&self, simd: S, position: u64, channel: usize, warped: &mut [f32]) {
        self.lfo
            .fill(Shape::Sine, position, channel, [0, 1], warped);
        along!(position, octaves = self.octaves, centre = self.centre => {
            map_vectors!(simd, warped, |frame, height| {
                exp2(simd, (height * 2.0 - 1.0) * octaves.vector(simd, frame)) * centre.vector(simd, frame)
            });
        });
        for value in warped {
            let angle = PI * value.min(0.49);
            *value = sine(angle) / sine(FRAC_PI_2 - angle);
        }
    }

    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, block: &mut Block) {
        let (position, frames, stages) = (block.position(), block.frames(), self.stages);
        let feedback = self.feedback.along::<true>(position);
        let (channels, scratch) = block.with_scratch();
        let padded = frames.next_multiple_of(S::f32s::LEN);
        let (left, right) = cast_slice_mut(scratch)[..2 * padded].split_at_mut(padded);
        for (channel, warped) in [&mut *left, right].into_iter().enumerate() {
            self.sweep(simd, position, channel, warped);
        }
        filter_pairs(
            channels,
            &mut self.pairs,
            #[inline(always)]
            |[last, states @ ..], frame, input| {
                // A normalised lattice: each stage rotates its input and its state.
                let warped = Pair(f64::from(left[frame]), f64::from(right[frame]));
                let scale = warped.map(|t| 2.0 / (t + 1.0));
                let (cos, sin) = (Pair(1.0, 1.0) - scale, warped.map(f64::sqrt) * scale);
                let mut signal = input + feedback.at(frame) * *last;
                for state in &mut states[..stages] {
                    (signal, *state) = (cos * signal + sin * *state, sin * signal - cos * *state);
                }
                *last = signal;
                signal
            },
        );
    }
}

impl Effect for Phaser {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        vectorised!(self.kernels, simd => self.run(simd, block));
        self.lfo.advance(block.frames());
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        match Live::at(param) {
            Live::Rate => self.lfo.follow_rate(course),
            Live::Depth => self
                .octaves
                .follow(course, |percent| OCTAVES * percent / 100.0),
            Live::Freq => self.centre.follow(course, |hz| hz / self.rate),
            Live::Feedback => self.feedback.follow(course, percent_to_share),
            Live::Spread => self.lfo.follow_spread(course),
        }
    }

    fn seek(&mut self, frames: f64) {
        self.lfo.seek(frames);
    }

    fn reset(&mut self) {
        self.pairs.fill(Default::default());
        self.lfo.reset();
    }
}
