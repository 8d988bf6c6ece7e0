//! Tames sibilance.

use baton_engine::{Block, Course, Effect, Error, GainMeter, Stage};
use bytemuck::cast_slice_mut;
use fearless_simd::prelude::*;

use super::ballistics::Ballistics;
use super::detector::{self, Detector, Listening, per_frame};
use super::key::{KEY, KEY_FILE};
use super::knee::Knee;
use super::range;
use super::tally::{Form, Tally};
use crate::dsp::fast_math::{exp2, log2};
use crate::dsp::pairs::{filter_pairs, pair_states};
use crate::dsp::simd::{Kernels, map_vectors, vectorised};
use crate::dsp::state_variable::{Integrators, integrator_gain, split};
use crate::dsp::track::{Track, along};
use crate::dsp::units::db_to_octaves;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static DEESSER: EffectSpec = EffectSpec::new(
    "deesser",
    Category::Dynamics,
    "Turns down harsh s sounds",
    build,
)
.with_details(
    "A compressor with a 6 dB knee listens above `freq`. In `split` mode it lowers a shelf that \
     starts there, and in `wide` mode everything. `listen` plays what is above `freq`, to tune it \
     by. While the treble is under the knee, audio passes bit for bit.",
)
.with_example("deesser threshold=-36dB freq=5kHz")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::db("threshold", "the treble level above which it acts", -120.0, 24.0).or(-30.0) => Threshold,
    ParamSpec::hz("freq", "where sibilance starts", 1000.0, 16_000.0).or(5000.0) => Freq,
    ParamSpec::plain("ratio", "dB in for each dB out", 1.0, 100.0).or(4.0).logarithmic() => Ratio,
    ParamSpec::ms("attack", "how fast it turns down", 0.0, 100.0).or(1.0) => Attack,
    ParamSpec::ms("release", "how fast it recovers", 0.0, 1000.0).or(40.0) => Release,
    range(-12.0) => Range,
    ParamSpec::choice("mode", "what is turned down", &["split", "wide", "listen"]),
    KEY,
    KEY_FILE,
}

const KNEE_DB: f64 = 6.0;

#[derive(Clone, Copy)]
enum Mode {
    Split,
    Wide,
    Listen,
}

struct Deesser {
    detector: Detector,
    kernels: Kernels,
    rate: f64,
    tally: Tally,
    mode: Mode,
    ballistics: Ballistics,
    knee: Knee,
    slope: Track,
    /// In octaves.
    range: Track,
    /// The gain of the filter's integrators.
    tuning: Track<f64>,
    pairs: Box<[Integrators]>,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let listening = Listening {
        highpass_hz: Some(setup.number("freq")),
        ..Listening::default()
    };
    Ok(Stage::effect(Deesser {
        detector: Detector::new(setup, listening)?,
        kernels: setup.kernels(),
        rate: setup.rate(),
        tally: Tally::default(),
        mode: match setup.choice("mode") {
            "wide" => Mode::Wide,
            "listen" => Mode::Listen,
            _ => Mode::Split,
        },
        ballistics: Ballistics::default(),
        knee: Knee {
            threshold: Track::default(),
            width: Track::steady(db_to_octaves(KNEE_DB)),
        },
        slope: Track::default(),
        range: Track::default(),
        tuning: Track::default(),
        pairs: pair_states(setup.resources, setup.format().channels)?,
    }))
}

impl Deesser {
    /// Turns the levels into the square roots of the gains.
    #[inline(always)]
    fn levels_to_roots<S: Simd>(&mut self, simd: S, block: &mut Block) {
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
        map_vectors!(simd, cuts, |_frame, cut| exp2(simd, cut * -0.5));
    }
}

impl Effect for Deesser {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        self.detector.measure(block);
        vectorised!(self.kernels, simd => self.levels_to_roots(simd, block));
        let (position, mode) = (block.position(), self.mode);
        let (channels, scratch) = block.with_scratch();
        let roots = cast_slice_mut::<_, f32>(scratch);
        along!(position, tuning = self.tuning => {
            filter_pairs(channels, &mut self.pairs, #[inline(always)] |state, frame, input| {
                let root = f64::from(roots[frame]);
                let gain = root * root;
                // The band between takes the geometric mean, which makes a shelf with no bump.
                let [whole, band, high] = match mode {
                    Mode::Split => [1.0, root - 1.0, gain - 1.0],
                    Mode::Wide => [gain, 0.0, 0.0],
                    Mode::Listen => [0.0, 0.0, 1.0],
                };
                let bands = split(tuning.at(frame), state, input);
                whole * input + band * bands.band + high * bands.high
            });
        });
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        match Live::at(param) {
            Live::Threshold => self.knee.threshold.follow(course, db_to_octaves),
            Live::Freq => {
                let is_close = self
                    .tuning
                    .follow(course, |hz| integrator_gain(hz, self.rate));
                self.detector.set_highpass(self.tuning);
                is_close
            }
            Live::Ratio => self.slope.follow(course, |ratio| 1.0 - ratio.recip()),
            Live::Attack => self.ballistics.attack.follow(course, self.rate),
            Live::Release => self.ballistics.release.follow(course, self.rate),
            Live::Range => self.range.follow(course, |db| db_to_octaves(db).abs()),
        }
    }

    fn gain_meter(&mut self) -> Option<GainMeter> {
        self.tally.switch_on()
    }

    fn reset(&mut self) {
        self.tally.reset();
        self.detector.reset();
        self.ballistics.reset();
        self.pairs.fill(Integrators::default());
    }

    fn adopt(&mut self, _member: usize, old: &mut dyn Effect, _old_member: usize) -> bool {
        detector::adopt(self, old, |deesser| &mut deesser.detector)
    }
}
