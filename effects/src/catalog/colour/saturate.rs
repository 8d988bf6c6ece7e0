//! Smooth distortion.

use std::f32::consts::{PI, TAU};

use baton_engine::{Block, Course, Effect, Error, Stage};

use super::shaper::{self, Shaper, oversample};
use crate::dsp::lfo::sine;
use crate::dsp::pairs::{Pair, filter_pairs, pair_states};
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::track::{Track, along};
use crate::dsp::units::db_to_gain;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static SATURATE: EffectSpec = EffectSpec::new(
    "saturate",
    Category::Colour,
    "Distorts smoothly, from warmth to fuzz",
    build,
)
.with_details(
    "Every curve has a slope of 1 at rest, so quiet audio gains just `drive` plus `makeup`. \
     `tanh` rounds off at full scale; `soft` gets there more slowly; `cubic` adds only the third \
     harmonic until it reaches full scale; `tube` is lopsided, adds even harmonics too and \
     removes its own offset below 5 Hz; `fold` is a sine that turns peaks back. The curve runs \
     inside the filters of `oversample`, with their latency; `oversample=1` has none, and \
     aliases.",
)
.with_example("saturate drive=18dB makeup=-9dB")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::db("drive", "the gain before the curve", -24.0, 60.0).or(6.0) => Drive,
    ParamSpec::choice("curve", "the kind of distortion", &["tanh", "soft", "cubic", "tube", "fold"]),
    ParamSpec::db("makeup", "the gain after the curve", -60.0, 24.0).or(0.0) => Makeup,
    oversample(4.0),
    ParamSpec::mix(100.0),
}

const OFFSET_CUTOFF_HZ: f64 = 5.0;

#[derive(Clone, Copy, PartialEq)]
enum Curve {
    Tanh,
    Soft,
    Cubic,
    Tube,
    Fold,
}

struct Saturate {
    kernels: Kernels,
    shaper: Shaper,
    curve: Curve,
    drive: Track,
    makeup: Track,
    /// The running mean of each two channels, and how fast it follows them.
    offsets: Box<[Pair]>,
    offset_speed: f64,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let effect = Saturate {
        kernels: setup.kernels(),
        shaper: Shaper::new(setup)?,
        curve: match setup.choice("curve") {
            "soft" => Curve::Soft,
            "cubic" => Curve::Cubic,
            "tube" => Curve::Tube,
            "fold" => Curve::Fold,
            _ => Curve::Tanh,
        },
        drive: Track::default(),
        makeup: Track::default(),
        offsets: pair_states(setup.resources, setup.format().channels)?,
        offset_speed: std::f64::consts::TAU * OFFSET_CUTOFF_HZ / setup.rate(),
    };
    Ok(shaper::stage(
        effect,
        [Live::Drive, Live::Makeup].map(Live::index),
        setup,
    ))
}

/// Lambert's continued fraction, up to where it reaches 1: within 0.00001 everywhere.
#[inline(always)]
fn tanh(x: f32) -> f32 {
    let x = x.clamp(-6.29, 6.29);
    let s = x * x;
    let above = 34_459_425.0 + s * (4_729_725.0 + s * (135_135.0 + s * (990.0 + s)));
    let below = 34_459_425.0 + s * (16_216_200.0 + s * (945_945.0 + s * (13_860.0 + s * 45.0)));
    x * above / below
}

#[inline(always)]
fn soft(x: f32) -> f32 {
    let x = x.clamp(-1e6, 1e6);
    x / (1.0 + x * x).sqrt()
}

#[inline(always)]
fn cubic(x: f32) -> f32 {
    let x = x.clamp(-1.5, 1.5);
    x - 4.0 / 27.0 * x * x * x
}

/// `tanh` about a point off its centre, by the addition formula.
#[inline(always)]
fn tube(x: f32) -> f32 {
    let plain = tanh(x);
    plain / (1.0 + 0.2 * plain)
}

#[inline(always)]
fn fold(x: f32) -> f32 {
    const NO_FRACTION: f32 = (3 << 22) as f32;
    let x = x.clamp(-1e5, 1e5);
    let angle = x - TAU * ((x / TAU + NO_FRACTION) - NO_FRACTION);
    sine(angle.min(PI - angle).max(-PI - angle))
}

impl Curve {
    #[inline(always)]
    fn apply(self, samples: &mut [f32]) {
        match self {
            Self::Tanh => samples.iter_mut().for_each(|x| *x = tanh(*x)),
            Self::Soft => samples.iter_mut().for_each(|x| *x = soft(*x)),
            Self::Cubic => samples.iter_mut().for_each(|x| *x = cubic(*x)),
            Self::Tube => samples.iter_mut().for_each(|x| *x = tube(*x)),
            Self::Fold => samples.iter_mut().for_each(|x| *x = fold(*x)),
        }
    }
}

#[inline(always)]
fn scale(samples: &mut [f32], gain: &Track, position: u64, shift: u32) {
    along!(position, gain = gain => {
        for (index, sample) in samples.iter_mut().enumerate() {
            *sample *= gain.at((index as u32 >> shift) as usize);
        }
    });
}

impl Effect for Saturate {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let (curve, offset_speed) = (self.curve, self.offset_speed);
        self.shaper.apply(block, &|samples, position, shift| {
            vectorised!(self.kernels, _simd => {
                scale(samples, &self.drive, position, shift);
                curve.apply(samples);
                scale(samples, &self.makeup, position, shift);
            });
        });
        if curve == Curve::Tube {
            filter_pairs(
                block.channels_mut(),
                &mut self.offsets,
                |offset, _, input| {
                    let output = input - *offset;
                    *offset = *offset + offset_speed * output;
                    output
                },
            );
        }
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        match Live::at(param) {
            Live::Drive => self.drive.follow(course, db_to_gain),
            Live::Makeup => self.makeup.follow(course, db_to_gain),
        }
    }

    fn reset(&mut self) {
        self.shaper.reset();
        self.offsets.fill(Pair::default());
    }

    fn latency(&self) -> usize {
        self.shaper.latency()
    }
}
