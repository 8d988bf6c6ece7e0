//! A place between left and right.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use baton_engine::{Block, Effect, Error, Stage};

use super::front_pair;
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
        mono: channels == 1,
        gains: [1.0; 2],
    };
    Ok(Stage::effect(pan).with_output_channels(channels.max(2)))
}

struct Pan {
    mono: bool,
    gains: [f32; 2],
}

impl Effect for Pan {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        block.set_channel_count(block.channel_count().max(2));
        if let Some((left, right)) = front_pair(block) {
            if self.mono {
                right.copy_from_slice(left);
            }
            for (channel, gain) in [left, right].into_iter().zip(self.gains) {
                channel.iter_mut().for_each(|sample| *sample *= gain);
            }
        }
        Ok(())
    }

    fn set(&mut self, param: usize, percent: f64) {
        let Live::Position = Live::at(param);
        // Sines, so that a side that is off is exactly silent.
        self.gains = [1.0 - percent / 100.0, 1.0 + percent / 100.0].map(|nearness| {
            let angle = if self.mono {
                FRAC_PI_4 * nearness
            } else {
                FRAC_PI_2 * nearness.min(1.0)
            };
            angle.sin() as f32
        });
    }
}
