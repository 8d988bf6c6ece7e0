//! A place between left and right.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use baton_engine::{Block, Course, Effect, Error, Stage};

use super::front_pair;
use super::gain::scale;
use crate::dsp::simd::Kernels;
use crate::dsp::track::Track;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static PAN: EffectSpec = EffectSpec::new(
    "pan",
    Category::Routing,
    "Places the sound between left and right",
    build,
)
.with_details(
    "Mono becomes stereo at constant power: each side is 3 dB down in the centre. Stereo is \
     balanced: the near side stays as it is and the far side fades along a cosine. Channels after \
     the first two pass unchanged.",
)
.with_example("pan -30%")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::percent("position", "from left, at -100%, to right", -100.0, 100.0).or(0.0) => Position,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let channels = setup.format().channels;
    let pan = Pan {
        kernels: setup.kernels(),
        mono: channels == 1,
        gains: Default::default(),
    };
    Ok(Stage::effect(pan).with_output_channels(channels.max(2)))
}

struct Pan {
    kernels: Kernels,
    mono: bool,
    gains: [Track; 2],
}

impl Effect for Pan {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        block.set_channel_count(block.channel_count().max(2));
        let position = block.position();
        if let Some((left, right)) = front_pair(block) {
            if self.mono {
                right.copy_from_slice(left);
            }
            scale(self.kernels, &self.gains[0], position, [left].into_iter());
            scale(self.kernels, &self.gains[1], position, [right].into_iter());
        }
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        let Live::Position = Live::at(param);
        // Sines, so that a side that is off is exactly silent.
        let gain = |nearness: f64| match self.mono {
            true => (FRAC_PI_4 * nearness).sin(),
            false => (FRAC_PI_2 * nearness.min(1.0)).sin(),
        };
        let [left, right] = &mut self.gains;
        left.follow(course, |percent| gain(1.0 - percent / 100.0))
            && right.follow(course, |percent| gain(1.0 + percent / 100.0))
    }
}
