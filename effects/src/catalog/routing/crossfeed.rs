//! A little of each side in the other ear, as loudspeakers give.

use baton_engine::{Block, Course, Effect, Error, Stage};

use super::front_pair;
use crate::dsp::state_variable::one_pole_speed;
use crate::dsp::track::{Track, along};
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
        share: Track::default(),
        speed: Track::default(),
        state: 0.0,
    }))
}

struct Crossfeed {
    rate: f64,
    share: Track<f64>,
    /// A trapezoidal one-pole on the difference between the sides.
    speed: Track<f64>,
    state: f64,
}

impl Effect for Crossfeed {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let (position, mut state) = (block.position(), self.state);
        if let Some((left, right)) = front_pair(block) {
            along!(position, share = self.share, speed = self.speed => {
                for (frame, (left, right)) in left.iter_mut().zip(right).enumerate() {
                    let (share, speed) = (share.at(frame), speed.at(frame));
                    let difference = f64::from(*left) - f64::from(*right);
                    let next = (1.0 - 2.0 * speed) * state + 2.0 * speed * difference;
                    let crossed = (0.5 * share * (state + next)) as f32;
                    (*left, *right, state) = (*left - crossed, *right + crossed, next);
                }
            });
        }
        self.state = state;
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        match Live::at(param) {
            Live::Level => self
                .share
                .follow(course, |db| 1.0 / (1.0 + db_to_gain(-db))),
            Live::Freq => self
                .speed
                .follow(course, |hz| one_pole_speed(hz, self.rate)),
        }
    }

    fn reset(&mut self) {
        self.state = 0.0;
    }
}
