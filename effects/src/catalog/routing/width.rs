//! A narrower or wider stereo image.

use baton_engine::{Block, Course, Effect, Error, Stage};

use super::front_pair;
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::track::{Track, along};
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static WIDTH: EffectSpec = EffectSpec::new(
    "width",
    Category::Routing,
    "Narrows or widens the stereo image",
    build,
)
.with_details(
    "It scales the difference between left and right and keeps their sum, so the mono mix does \
     not change. Mono, and channels after the first two, pass unchanged.",
)
.with_example("width 140%")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::percent("amount", "0% is mono, 100% is unchanged", 0.0, 400.0).or(100.0) => Amount,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    Ok(Stage::effect(Width {
        kernels: setup.kernels(),
        crossed: Track::default(),
    }))
}

struct Width {
    kernels: Kernels,
    /// The share of each side that comes from the other.
    crossed: Track,
}

impl Effect for Width {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let position = block.position();
        let Some((left, right)) = front_pair(block) else {
            return Ok(());
        };
        vectorised!(self.kernels, _simd => along!(position, crossed = self.crossed => {
            for (frame, (left, right)) in left.iter_mut().zip(right).enumerate() {
                let (own, crossed) = (1.0 - crossed.at(frame), crossed.at(frame));
                (*left, *right) = (own * *left + crossed * *right, own * *right + crossed * *left);
            }
        }));
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        let Live::Amount = Live::at(param);
        self.crossed.follow(course, |percent| 0.5 - percent / 200.0)
    }
}
