//! A transient shaper.

use baton_engine::{Block, Effect, Error, Stage};
use bytemuck::cast_slice_mut;
use fearless_simd::prelude::*;

use super::ballistics::Ballistics;
use super::detector::{self, Detector, Listening, apply_gains};
use super::key::{KEY, KEY_FILE};
use crate::dsp::fast_math::exp2;
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::units::{DB_PER_OCTAVE, pole};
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
    attack: f32,
    sustain: f32,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    Ok(Stage::effect(Transient {
        detector: Detector::new(setup, Listening::default())?,
        kernels: setup.kernels(),
        envelopes: TIMES.map(|(attack, release)| {
            let mut envelope = Ballistics::default();
            envelope.set_attack(pole(attack, setup.rate()));
            envelope.set_release(pole(release, setup.rate()));
            envelope
        }),
        attack: 0.0,
        sustain: 0.0,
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
        let (frames, lanes) = (block.frames(), S::f32s::LEN);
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
            envelope.follow(self.kernels, &mut levels[..frames]);
        }
        let slow = rising.chunks_exact(lanes).zip(falling.chunks_exact(lanes));
        for (vector, (rising, falling)) in quick.chunks_exact_mut(lanes).zip(slow) {
            let quick = S::f32s::from_slice(simd, vector);
            let start = shortfall::<S>(S::f32s::from_slice(simd, rising), quick);
            let decay = shortfall::<S>(quick, S::f32s::from_slice(simd, falling));
            exp2(simd, start * self.attack + decay * self.sustain).store_slice(vector);
        }
        apply_gains(block);
    }
}

impl Effect for Transient {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        self.detector.measure(block);
        vectorised!(self.kernels, simd => self.run(simd, block));
        Ok(())
    }

    fn set(&mut self, param: usize, db: f64) {
        let amount = match Live::at(param) {
            Live::Attack => &mut self.attack,
            Live::Sustain => &mut self.sustain,
        };
        *amount = (db / DB_PER_OCTAVE) as f32 / (1.0 - RIPPLE);
    }

    fn reset(&mut self) {
        self.detector.reset();
        self.envelopes.iter_mut().for_each(Ballistics::reset);
    }

    fn adopt(&mut self, _member: usize, old: &mut dyn Effect, _old_member: usize) -> bool {
        detector::adopt(self, old, |transient| &mut transient.detector)
    }
}
