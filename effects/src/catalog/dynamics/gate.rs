//! A noise gate.

use baton_engine::{Block, Effect, Error, Stage};
use bytemuck::cast_slice_mut;

use super::detector::{self, DETECT, Detector, HIGHPASS, Listening, WINDOW, apply_gains};
use super::key::{KEY, KEY_FILE};
use super::range;
use crate::dsp::units::{db_to_gain, pole};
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
        rate: setup.rate(),
        values: Values::default(),
        open_for: 0,
        gain: 0.0,
    }))
}

#[derive(Clone, Copy, Default)]
struct Values {
    opens_at: f32,
    hysteresis: f32,
    floor: f64,
    attack: f64,
    release: f64,
    hold: u32,
}

struct Gate {
    detector: Detector,
    rate: f64,
    values: Values,
    /// The frames for which it stays open if the level stays low.
    open_for: u32,
    gain: f64,
}

impl Effect for Gate {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        self.detector.measure(block);
        let Values {
            opens_at,
            hysteresis,
            floor,
            attack,
            release,
            hold,
        } = self.values;
        let (mut open_for, mut gain, frames) = (self.open_for, self.gain, block.frames());
        for level in &mut cast_slice_mut::<_, f32>(block.with_scratch().1)[..frames] {
            let threshold = if open_for > 0 {
                opens_at * hysteresis
            } else {
                opens_at
            };
            open_for = std::hint::select_unpredictable(
                *level > threshold,
                hold + 1,
                open_for.saturating_sub(1),
            );
            let (target, pole) = if open_for > 0 {
                (1.0, attack)
            } else {
                (floor, release)
            };
            gain = pole * gain + (1.0 - pole) * target;
            *level = gain as f32;
        }
        (self.open_for, self.gain) = (open_for, gain);
        apply_gains(block);
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        let values = &mut self.values;
        match Live::at(param) {
            Live::Threshold => values.opens_at = db_to_gain(value) as f32,
            Live::Range => values.floor = db_to_gain(-value.abs()),
            Live::Attack => values.attack = pole(value, self.rate),
            Live::Hold => values.hold = (value * self.rate / 1000.0 + 0.5) as u32,
            Live::Release => values.release = pole(value, self.rate),
            Live::Hysteresis => values.hysteresis = db_to_gain(-value) as f32,
        }
    }

    fn reset(&mut self) {
        self.detector.reset();
        (self.open_for, self.gain) = (0, self.values.floor);
    }

    fn adopt(&mut self, _member: usize, old: &mut dyn Effect, _old_member: usize) -> bool {
        detector::adopt(self, old, |gate| &mut gate.detector)
    }
}
