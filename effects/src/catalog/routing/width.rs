//! A narrower or wider stereo image.

use baton_engine::{Block, Effect, Error, Stage};

use super::front_pair;
use crate::spec::{Build, Category, EffectSpec, ParamSpec, Unit};

pub(crate) static WIDTH: EffectSpec = EffectSpec {
    name: "width",
    category: Category::Routing,
    summary: "Narrows or widens the stereo image",
    details: "It scales the difference between left and right and keeps their sum, so the mono mix \
        does not change. Mono, and channels after the first two, pass unchanged.",
    example: "width 140%",
    params: &[ParamSpec::number(
        "amount",
        "0% is mono, 100% is unchanged",
        Unit::Percent,
        0.0,
        400.0,
    )
    .or(100.0)],
    build: Build::Stage(|_| Ok(Stage::effect(Width { crossed: 0.0 }))),
};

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

    fn set(&mut self, _param: usize, percent: f64) {
        self.crossed = (0.5 - percent / 200.0) as f32;
    }
}
