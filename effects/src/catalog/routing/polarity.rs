//! A waveform turned upside down.

use baton_engine::{Block, Effect, Error, Stage};

use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, limits, params};

pub(crate) static POLARITY: EffectSpec = EffectSpec::new(
    "polarity",
    Category::Routing,
    "Inverts some channels, or all",
    build,
)
.with_params(PARAMS);

params! {
    const PARAMS;
    ParamSpec::count("channels", "which ones, counted from 1; all if absent", 1, limits::CHANNELS as u32).list()
        .optional(),
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let listed = setup.listed_channels("channels")?;
    let inverted =
        (0..setup.format().channels).map(|index| listed.is_empty() || listed.contains(&index));
    Ok(Stage::effect(Polarity {
        inverted: inverted.collect(),
    }))
}

struct Polarity {
    inverted: Box<[bool]>,
}

impl Effect for Polarity {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        for (channel, &inverted) in block.channels_mut().zip(&self.inverted) {
            if inverted {
                channel.iter_mut().for_each(|sample| *sample = -*sample);
            }
        }
        Ok(())
    }
}
