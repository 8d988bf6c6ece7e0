//! A feed-forward compressor that works in the log domain.

use baton_engine::{Block, Course, Effect, Error, GainMeter, Stage};
use fearless_simd::prelude::*;

use super::ballistics::{Ballistics, MOST_LANES};
use super::detector::{
    self, DETECT, Detector, HIGHPASS, Listening, WINDOW, apply_gains, per_frame,
};
use super::key::{KEY, KEY_FILE};
use super::knee::Knee;
use super::range;
use super::tally::{Form, Sums, Tally};
use crate::dsp::fast_math::{exp2, log2};
use crate::dsp::simd::{Kernels, map_vectors, vectorised};
use crate::dsp::track::{Track, along};
use crate::dsp::units::db_to_octaves;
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
    range(-NO_RANGE_DB) => Range,
}

/// A range that is as good as none.
const NO_RANGE_DB: f64 = 200.0;

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let (kernels, rate) = (setup.kernels(), setup.rate());
    Ok(Stage::effect(Compressor {
        detector: Detector::new(setup, Listening::as_given(setup))?,
        kernels,
        rate,
        tally: Tally::default(),
        knee: Knee::default(),
        slope: Track::default(),
        range: Track::default(),
        makeup: Track::default(),
        ballistics: Ballistics::default(),
        moves: false,
    }))
}

struct Compressor {
    detector: Detector,
    kernels: Kernels,
    rate: f64,
    tally: Tally,
    /// The static curve. Levels are in octaves, that is, log2 of the amplitude.
    knee: Knee,
    slope: Track,
    range: Track,
    makeup: Track,
    ballistics: Ballistics,
    /// Whether any of those moves.
    moves: bool,
}

impl Compressor {
    /// Only a `FULL` run heeds the range and feeds the meter.
    #[inline(never)]
    fn run_in_registers<const FULL: bool>(&mut self, block: &mut Block) {
        vectorised!(self.kernels, simd => {
            let mut channels = block.channels_mut();
            match (channels.next(), channels.next()) {
                (Some(left), Some(right)) => self.run_channels::<_, 2, FULL>(simd, [left, right]),
                (Some(only), None) => self.run_channels::<_, 1, FULL>(simd, [only]),
                _ => {}
            }
        });
    }

    #[inline(always)]
    fn run_channels<S: Simd, const C: usize, const FULL: bool>(
        &mut self,
        simd: S,
        mut channels: [&mut [f32]; C],
    ) {
        let (frames, four) = (channels[0].len(), 4 * S::f32s::LEN);
        let mut sums = Sums::new(simd);
        for turn in 0..frames / four {
            self.compress::<S, C, 4, FULL>(simd, &mut channels, turn * four, &mut sums);
        }
        if !frames.is_multiple_of(four) {
            self.compress::<S, C, 2, FULL>(simd, &mut channels, frames / four * four, &mut sums);
        }
        if FULL {
            self.tally.record(&sums, 0.0);
        }
    }

    /// Takes `N` vectors from `start` on through each step together, to hide each other's latency.
    #[inline(always)]
    fn compress<S: Simd, const C: usize, const N: usize, const FULL: bool>(
        &mut self,
        simd: S,
        channels: &mut [&mut [f32]; C],
        start: usize,
        sums: &mut Sums<S>,
    ) {
        let (lanes, knee) = (S::f32s::LEN, self.knee.along::<false>(0));
        let mut runs = channels
            .each_mut()
            .map(|channel| &mut channel[start..][..N * lanes]);
        let mut cuts = [S::f32s::splat(simd, 0.0); N];
        let mut peaks = cuts;
        for (n, cut) in cuts.iter_mut().enumerate() {
            let a = S::f32s::from_slice(simd, &runs[0][n * lanes..][..lanes]).abs();
            let b = S::f32s::from_slice(simd, &runs[C - 1][n * lanes..][..lanes]).abs();
            peaks[n] = a.max(b);
            *cut = knee.above(simd, 0, log2(simd, peaks[n])) * self.slope.first();
            if FULL {
                *cut = cut.min(self.range.first());
            }
        }
        self.ballistics.smooth_vectors(simd, &mut cuts);
        for (n, cut) in cuts.into_iter().enumerate() {
            if FULL {
                sums.add(simd, peaks[n], cut);
            }
            let gain = exp2(simd, S::f32s::splat(simd, self.makeup.first()) - cut);
            for run in &mut runs {
                let samples = &mut run[n * lanes..][..lanes];
                (S::f32s::from_slice(simd, samples) * gain).store_slice(samples);
            }
        }
    }

    #[inline(never)]
    fn run_in_passes(&mut self, block: &mut Block) {
        self.detector.measure(block);
        vectorised!(self.kernels, simd => {
            self.levels_to_gains(simd, block);
            apply_gains(block);
        });
    }

    #[inline(always)]
    fn levels_to_gains<S: Simd>(&mut self, simd: S, block: &mut Block) {
        let (position, frames) = (block.position(), block.frames());
        let levels = per_frame::<S>(block);
        along!(position, knee = self.knee, slope = self.slope, range = self.range => {
            map_vectors!(simd, levels, |frame, level| {
                let cut = knee.above(simd, frame, log2(simd, level)) * slope.vector(simd, frame);
                cut.min(range.vector(simd, frame))
            });
        });
        self.ballistics
            .run(self.kernels, position, &mut levels[..frames]);
        self.tally.count(self.kernels, block, Form::Cuts);
        let cuts = per_frame::<S>(block);
        along!(position, makeup = self.makeup => {
            map_vectors!(simd, cuts, |frame, cut| exp2(simd, makeup.vector(simd, frame) - cut));
        });
    }
}

impl Effect for Compressor {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let is_whole = block.frames().is_multiple_of(2 * MOST_LANES);
        if !(is_whole && block.channel_count() <= 2 && self.detector.is_plain()) || self.moves {
            self.run_in_passes(block);
        } else if self.tally.is_on() || self.range.first() < db_to_octaves(NO_RANGE_DB) as f32 {
            self.run_in_registers::<true>(block);
        } else {
            self.run_in_registers::<false>(block);
        }
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        let is_close = match Live::at(param) {
            Live::Threshold => self.knee.threshold.follow(course, db_to_octaves),
            Live::Ratio => self.slope.follow(course, |ratio| 1.0 - ratio.recip()),
            Live::Attack => self.ballistics.attack.follow(course, self.rate),
            Live::Release => self.ballistics.release.follow(course, self.rate),
            Live::Knee => self.knee.width.follow(course, db_to_octaves),
            Live::Makeup => self.makeup.follow(course, db_to_octaves),
            Live::Range => self.range.follow(course, |db| db_to_octaves(db).abs()),
        };
        self.moves = self.knee.moves()
            | self.slope.moves()
            | self.range.moves()
            | self.makeup.moves()
            | self.ballistics.moves();
        is_close
    }

    fn gain_meter(&mut self) -> Option<GainMeter> {
        self.tally.switch_on()
    }

    fn reset(&mut self) {
        self.tally.reset();
        self.detector.reset();
        self.ballistics.reset();
    }

    fn adopt(&mut self, _member: usize, old: &mut dyn Effect, _old_member: usize) -> bool {
        detector::adopt(self, old, |compressor| &mut compressor.detector)
    }
}
