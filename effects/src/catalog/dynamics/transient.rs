//! A transient shaper.

use baton_engine::{Block, Course, Effect, Error, Stage};
use bytemuck::cast_slice_mut;
use fearless_simd::prelude::*;

use super::ballistics::Ballistics;
use super::detector::{self, Detector, Listening, apply_gains};
use super::key::{KEY, KEY_FILE};
use crate::dsp::fast_math::exp2;
use crate::dsp::simd::{Kernels, map_vectors, vectorised};
use crate::dsp::track::{Track, along};
use crate::dsp::units::db_to_octaves;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static TRANSIENT: EffectSpec = EffectSpec::new(
    "transient",
    Category::Dynamics,
    "Raises or lowers the starts of notes and their decays",
    build,
)
.with_details(
    "It compares a quick envelope with one that is slow to rise and one that is slow to fall, so \
     it has no threshold and acts alike at any level. A start out of silence gets all of \
     `attack`, fading over about 20 ms; a decay gets more of `sustain` the further it has fallen. \
     A steady sound is left alone.",
)
.with_example("transient attack=+6dB sustain=-6dB")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::db("attack", "the most change to a start", -24.0, 24.0).or(0.0) => Attack,
    ParamSpec::db("sustain", "the most change to a decay", -24.0, 24.0).or(0.0) => Sustain,
    KEY,
    KEY_FILE,
}

/// Attack and release, in ms, of the quick envelope, the slow to rise and the slow to fall.
const TIMES: [(f64, f64); 3] = [(0.1, 40.0), (20.0, 40.0), (0.1, 400.0)];
/// The share by which the envelopes of a steady sound may differ, as they ripple, without effect.
const RIPPLE: f32 = 0.1;
/// A level that stands in for silence, so that ratios stay defined.
const FLOOR: f32 = 1e-12;

struct Transient {
    detector: Detector,
    kernels: Kernels,
    envelopes: [Ballistics; 3],
    /// In octaves for each unit of difference beyond the ripple.
    attack: Track,
    sustain: Track,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    Ok(Stage::effect(Transient {
        detector: Detector::new(setup, Listening::default())?,
        kernels: setup.kernels(),
        envelopes: TIMES.map(|(attack, release)| Ballistics::fixed(attack, release, setup.rate())),
        attack: Track::default(),
        sustain: Track::default(),
    }))
}

/// By what share `lower` falls short of `higher`, beyond the ripple.
#[inline(always)]
fn shortfall<S: Simd>(lower: S::f32s, higher: S::f32s) -> S::f32s {
    (-((lower + FLOOR) / (higher + FLOOR)) + (1.0 - RIPPLE)).max(0.0)
}

impl Transient {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, block: &mut Block) {
        let (position, frames, lanes) = (block.position(), block.frames(), S::f32s::LEN);
        let padded = frames.next_multiple_of(lanes);
        let (quick, rest) = cast_slice_mut::<_, f32>(block.with_scratch().1).split_at_mut(padded);
        let (rising, falling) = rest[..2 * padded].split_at_mut(padded);
        rising.copy_from_slice(quick);
        falling.copy_from_slice(quick);
        for (envelope, levels) in self
            .envelopes
            .iter_mut()
            .zip([&mut *quick, rising, falling])
        {
            envelope.run(self.kernels, position, &mut levels[..frames]);
        }
        along!(position, attack = self.attack, sustain = self.sustain => {
            map_vectors!(simd, quick, |frame, quick| {
                let rising = S::f32s::from_slice(simd, &rising[frame..][..lanes]);
                let falling = S::f32s::from_slice(simd, &falling[frame..][..lanes]);
                let start = shortfall::<S>(rising, quick) * attack.vector(simd, frame);
                exp2(simd, start + shortfall::<S>(quick, falling) * sustain.vector(simd, frame))
            });
        });
        apply_gains(block);
    }
}

impl Effect for Transient {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        self.detector.measure(block);
        vectorised!(self.kernels, simd => self.run(simd, block));
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        let amount = match Live::at(param) {
            Live::Attack => &mut self.attack,
            Live::Sustain => &mut self.sustain,
        };
        amount.follow(course, |db| db_to_octaves(db) / f64::from(1.0 - RIPPLE))
    }

    fn reset(&mut self) {
        self.detector.reset();
        self.envelopes.iter_mut().for_each(Ballistics::reset);
    }

    fn adopt(&mut self, _member: usize, old: &mut dyn Effect, _old_member: usize) -> bool {
        detector::adopt(self, old, |transient| &mut transient.detector)
    }
}
