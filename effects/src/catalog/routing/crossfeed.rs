//! A little of each side in the other ear, as loudspeakers give.

use baton_engine::{Block, Effect, Error, Stage};

use super::front_pair;
use crate::dsp::state_variable::integrator_gain;
use crate::dsp::units::db_to_gain;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static CROSSFEED: EffectSpec = EffectSpec::new(
    "crossfeed",
    Category::Routing,
    "Eases hard-panned stereo on headphones",
    build,
)
.with_details(
    "A first-order low-pass carries each side's bass to the other, a fraction of a millisecond \
     late, as a head does. Sound in the centre is not coloured at all. Mono, and channels after \
     the first two, pass unchanged.",
)
.with_example("crossfeed level=-6dB freq=700Hz")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::db("level", "the bass in the far ear against the near one", -40.0, 0.0).or(-4.5) => Level,
    ParamSpec::hz("freq", "where the head starts to shade", 100.0, 3000.0).or(700.0) => Freq,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    Ok(Stage::effect(Crossfeed {
        rate: setup.rate(),
        share: 0.0,
        speed: 0.0,
        state: 0.0,
    }))
}

struct Crossfeed {
    rate: f64,
    share: f64,
    /// A trapezoidal one-pole on the difference between the sides.
    speed: f64,
    state: f64,
}

impl Effect for Crossfeed {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let Self {
            share,
            speed,
            mut state,
            ..
        } = *self;
        if let Some((left, right)) = front_pair(block) {
            for (left, right) in left.iter_mut().zip(right) {
                let difference = f64::from(*left) - f64::from(*right);
                let next = (1.0 - 2.0 * speed) * state + 2.0 * speed * difference;
                let crossed = (0.5 * share * (state + next)) as f32;
                (*left, *right, state) = (*left - crossed, *right + crossed, next);
            }
        }
        self.state = state;
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        match Live::at(param) {
            Live::Level => self.share = 1.0 / (1.0 + db_to_gain(-value)),
            Live::Freq => {
                let warped = integrator_gain(value, self.rate);
                self.speed = warped / (1.0 + warped);
            }
        }
    }

    fn reset(&mut self) {
        self.state = 0.0;
    }
}
