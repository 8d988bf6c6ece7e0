//! A noise gate.

use baton_engine::{Block, Course, Effect, Error, GainMeter, Stage};
use bytemuck::cast_slice_mut;

use super::detector::{self, DETECT, Detector, HIGHPASS, Listening, WINDOW, apply_gains};
use super::key::{KEY, KEY_FILE};
use super::range;
use super::tally::{Form, Tally};
use crate::dsp::simd::Kernels;
use crate::dsp::track::{Track, along};
use crate::dsp::units::{db_to_gain, pace};
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static GATE: EffectSpec = EffectSpec::new(
    "gate",
    Category::Dynamics,
    "Shuts off whatever is under a threshold",
    build,
)
.with_details(
    "It opens when any channel passes the threshold, and closes once all have stayed `hysteresis` \
     under it for `hold`. It starts closed. `attack` and `release` are the gain's time constants. \
     An open gate passes audio bit for bit.",
)
.with_example("gate threshold=-20dB hold=20ms release=80ms")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::db("threshold", "the level at which it opens", -120.0, 24.0).or(-40.0) => Threshold,
    range(-80.0) => Range,
    ParamSpec::ms("attack", "how fast it opens", 0.0, 2000.0).or(0.5) => Attack,
    ParamSpec::ms("hold", "the wait before it closes", 0.0, 10_000.0).or(50.0) => Hold,
    ParamSpec::ms("release", "how fast it closes", 0.0, 10_000.0).or(50.0) => Release,
    ParamSpec::db("hysteresis", "how much lower it closes than it opens", 0.0, 48.0).or(3.0) => Hysteresis,
    DETECT,
    WINDOW,
    HIGHPASS,
    KEY,
    KEY_FILE,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    Ok(Stage::effect(Gate {
        detector: Detector::new(setup, Listening::as_given(setup))?,
        kernels: setup.kernels(),
        rate: setup.rate(),
        tally: Tally::default(),
        values: Values::default(),
        open_for: 0,
        gain: 0.0,
    }))
}

#[derive(Clone, Copy, Default)]
struct Values {
    opens_at: Track,
    hysteresis: Track,
    floor: Track<f64>,
    /// The share of the way to its target that the gain goes at each frame.
    attack: Track<f64>,
    release: Track<f64>,
    /// In frames, plus a half that rounds it.
    hold: Track<f64>,
}

struct Gate {
    detector: Detector,
    kernels: Kernels,
    rate: f64,
    tally: Tally,
    values: Values,
    /// The frames for which it stays open if the level stays low.
    open_for: u32,
    gain: f64,
}

impl Effect for Gate {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        self.detector.measure(block);
        let (values, position, frames) = (&self.values, block.position(), block.frames());
        let (mut open_for, mut gain) = (self.open_for, self.gain);
        let levels = &mut cast_slice_mut::<_, f32>(block.with_scratch().1)[..frames];
        along!(
            position,
            opens_at = values.opens_at, hysteresis = values.hysteresis, floor = values.floor,
            attack = values.attack, release = values.release, hold = values.hold
            => for (frame, level) in levels.iter_mut().enumerate() {
                let lowered = if open_for > 0 { hysteresis.at(frame) } else { 1.0 };
                open_for = std::hint::select_unpredictable(
                    *level > opens_at.at(frame) * lowered,
                    hold.at(frame) as u32 + 1,
                    open_for.saturating_sub(1),
                );
                let (target, pace) = match open_for {
                    0 => (floor.at(frame), release.at(frame)),
                    _ => (1.0, attack.at(frame)),
                };
                gain = (1.0 - pace) * gain + pace * target;
                *level = gain as f32;
            }
        );
        (self.open_for, self.gain) = (open_for, gain);
        self.tally.count(self.kernels, block, Form::Gains);
        apply_gains(block);
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        let (values, rate) = (&mut self.values, self.rate);
        match Live::at(param) {
            Live::Threshold => values.opens_at.follow(course, db_to_gain),
            Live::Range => values.floor.follow(course, |db| db_to_gain(-db.abs())),
            Live::Attack => values.attack.follow(course, |ms| pace(ms, rate)),
            Live::Hold => values.hold.follow(course, |ms| ms * rate / 1000.0 + 0.5),
            Live::Release => values.release.follow(course, |ms| pace(ms, rate)),
            Live::Hysteresis => values.hysteresis.follow(course, |db| db_to_gain(-db)),
        }
    }

    fn gain_meter(&mut self) -> Option<GainMeter> {
        self.tally.switch_on()
    }

    fn reset(&mut self) {
        self.tally.reset();
        self.detector.reset();
        (self.open_for, self.gain) = (0, self.values.floor.first());
    }

    fn adopt(&mut self, _member: usize, old: &mut dyn Effect, _old_member: usize) -> bool {
        detector::adopt(self, old, |gate| &mut gate.detector)
    }
}
