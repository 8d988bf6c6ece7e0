//! A feed-forward compressor that works in the log domain.

use baton_engine::{Block, Effect, Error, Stage};
use fearless_simd::prelude::*;

use super::ballistics::Ballistics;
use super::detector::{self, DETECT, Detector, HIGHPASS, Listening, WINDOW};
use super::key::{KEY, KEY_FILE};
use super::knee::Knee;
use crate::dsp::fast_math::{exp2, log2};
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::units::{DB_PER_OCTAVE, pole};
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static COMPRESSOR: EffectSpec = EffectSpec::new(
    "compressor",
    Category::Dynamics,
    "Turns down whatever is above a threshold",
    build,
)
.with_details(
    "Feed-forward, with one gain for all channels, computed every sample. The gain reduction is \
     smoothed in dB by a smooth decoupled peak detector. `attack` and `release` are time \
     constants, in which it covers 63% of a step; a release also passes through the attack's \
     smoothing.",
)
.with_example("compressor threshold=-24dB ratio=3 attack=10ms release=120ms knee=6dB")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::db("threshold", "the level above which it acts", -120.0, 24.0).or(-18.0) => Threshold,
    ParamSpec::plain("ratio", "dB in for each dB out", 1.0, 1000.0).or(4.0).logarithmic() => Ratio,
    ParamSpec::ms("attack", "how fast it turns down", 0.0, 2000.0).or(10.0) => Attack,
    ParamSpec::ms("release", "how fast it recovers", 0.0, 10_000.0).or(100.0) => Release,
    ParamSpec::db("knee", "the width of the bend at the threshold", 0.0, 48.0).or(0.0) => Knee,
    ParamSpec::db("makeup", "the gain afterwards", -48.0, 48.0).or(0.0) => Makeup,
    DETECT,
    WINDOW,
    HIGHPASS,
    KEY,
    KEY_FILE,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let (kernels, rate) = (setup.kernels(), setup.rate());
    Ok(Stage::effect(Compressor {
        detector: Detector::new(setup, Listening::as_given(setup))?,
        kernels,
        rate,
        curve: Curve::default(),
        ballistics: Ballistics::default(),
    }))
}

struct Compressor {
    detector: Detector,
    kernels: Kernels,
    rate: f64,
    curve: Curve,
    ballistics: Ballistics,
}

/// The static curve. Levels are in octaves, that is, log2 of the amplitude.
#[derive(Clone, Copy, Default)]
struct Curve {
    knee: Knee,
    slope: f32,
    makeup: f32,
}

impl Curve {
    #[inline(always)]
    fn reduction<S: Simd>(&self, simd: S, amplitude: S::f32s) -> S::f32s {
        self.knee.above::<S>(log2(simd, amplitude)) * self.slope
    }

    #[inline(always)]
    fn gain<S: Simd>(&self, simd: S, reduction: S::f32s) -> S::f32s {
        exp2(simd, S::f32s::splat(simd, self.makeup) - reduction)
    }
}

impl Compressor {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, block: &mut Block) {
        let frames = block.frames();
        {
            let (channels, scratch) = block.with_scratch();
            let levels =
                &mut bytemuck::cast_slice_mut(scratch)[..frames.next_multiple_of(S::f32s::LEN)];
            if self.detector.is_plain() {
                for (index, channel) in channels.enumerate() {
                    keep_peaks(simd, channel, levels, index == 0);
                }
            }
            self.levels_to_gains(simd, levels, frames);
        }
        let (channels, gains) = block.with_scratch();
        for channel in channels {
            apply(simd, bytemuck::cast_slice(gains), channel);
        }
    }

    /// Turns amplitudes into gains, in place. `levels` is padded to whole vectors.
    #[inline(always)]
    fn levels_to_gains<S: Simd>(&mut self, simd: S, levels: &mut [f32], frames: usize) {
        let (curve, lanes) = (self.curve, S::f32s::LEN);
        // Three short loops overlap their iterations better than one long one.
        for vector in levels.chunks_exact_mut(lanes) {
            curve
                .reduction(simd, S::f32s::from_slice(simd, vector))
                .store_slice(vector);
        }
        self.ballistics.smooth(simd, &mut levels[..frames]);
        for vector in levels.chunks_exact_mut(lanes) {
            curve
                .gain(simd, S::f32s::from_slice(simd, vector))
                .store_slice(vector);
        }
    }
}

/// Raises each peak to the channel's amplitude, or for the `first` channel sets it.
#[inline(always)]
fn keep_peaks<S: Simd>(simd: S, channel: &[f32], peaks: &mut [f32], first: bool) {
    let whole = channel.len() / S::f32s::LEN * S::f32s::LEN;
    for (samples, peaks) in channel
        .chunks_exact(S::f32s::LEN)
        .zip(peaks.chunks_exact_mut(S::f32s::LEN))
    {
        let amplitude = S::f32s::from_slice(simd, samples).abs();
        if first {
            amplitude
        } else {
            amplitude.max(S::f32s::from_slice(simd, peaks))
        }
        .store_slice(peaks);
    }
    for (sample, peak) in channel[whole..].iter().zip(&mut peaks[whole..]) {
        *peak = if first {
            sample.abs()
        } else {
            sample.abs().max(*peak)
        };
    }
}

#[inline(always)]
fn apply<S: Simd>(simd: S, gains: &[f32], channel: &mut [f32]) {
    let whole = channel.len() / S::f32s::LEN * S::f32s::LEN;
    for (samples, gains) in channel
        .chunks_exact_mut(S::f32s::LEN)
        .zip(gains.chunks_exact(S::f32s::LEN))
    {
        (S::f32s::from_slice(simd, samples) * S::f32s::from_slice(simd, gains))
            .store_slice(samples);
    }
    for (sample, gain) in channel[whole..].iter_mut().zip(&gains[whole..]) {
        *sample *= gain;
    }
}

impl Effect for Compressor {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        if !self.detector.is_plain() {
            self.detector.measure(block);
        }
        vectorised!(self.kernels, simd => self.run(simd, block));
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        let octaves = (value / DB_PER_OCTAVE) as f32;
        match Live::at(param) {
            Live::Threshold => self.curve.knee.threshold = octaves,
            Live::Ratio => self.curve.slope = (1.0 - value.recip()) as f32,
            Live::Attack => self.ballistics.set_attack(pole(value, self.rate)),
            Live::Release => self.ballistics.set_release(pole(value, self.rate)),
            Live::Knee => self.curve.knee.set_width(octaves),
            Live::Makeup => self.curve.makeup = octaves,
        }
    }

    fn reset(&mut self) {
        self.detector.reset();
        self.ballistics.reset();
    }

    fn adopt(&mut self, _member: usize, old: &mut dyn Effect, _old_member: usize) -> bool {
        detector::adopt(self, old, |compressor| &mut compressor.detector)
    }
}
