//! A narrower or wider stereo image.

use baton_engine::{Block, Effect, Error, Stage};

use super::front_pair;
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

fn build(_: &mut Setup<'_>) -> Result<Stage, Problem> {
    Ok(Stage::effect(Width { crossed: 0.0 }))
}

struct Width {
    /// The share of each side that comes from the other.
    crossed: f32,
}

impl Effect for Width {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let (own, crossed) = (1.0 - self.crossed, self.crossed);
        if let Some((left, right)) = front_pair(block) {
            for (left, right) in left.iter_mut().zip(right) {
                (*left, *right) = (
                    own * *left + crossed * *right,
                    own * *right + crossed * *left,
                );
            }
        }
        Ok(())
    }

    fn set(&mut self, param: usize, percent: f64) {
        let Live::Amount = Live::at(param);
        self.crossed = (0.5 - percent / 200.0) as f32;
    }
}
