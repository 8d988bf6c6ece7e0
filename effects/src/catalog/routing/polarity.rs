//! A waveform turned upside down.

use baton_engine::{Block, Effect, Error, Stage};

use crate::spec::{Build, Category, EffectSpec, ParamSpec, limits};

pub(crate) static POLARITY: EffectSpec = EffectSpec {
    name: "polarity",
    category: Category::Routing,
    summary: "Inverts some channels, or all",
    details: "",
    example: "polarity",
    params: &[ParamSpec::count(
        "channels",
        "which ones, counted from 1; all if absent",
        1,
        limits::CHANNELS as u32,
    )
    .list()
    .optional()],
    build: Build::Stage(|setup| {
        let listed = setup.listed_channels("channels")?;
        let inverted =
            (0..setup.format().channels).map(|index| listed.is_empty() || listed.contains(&index));
        Ok(Stage::effect(Polarity {
            inverted: inverted.collect(),
        }))
    }),
};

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
