//! The effect that the tests describe: one scaled, late copy of a mono input.

use baton_effects::{
    Category, Description, EffectSpec, Item, Options, ParamSpec, Problem, Report, Setup, params,
};
use baton_engine::{Block, Effect, Error, Format, Rack, Stage};

/// At this rate, a millisecond is 8 frames.
pub(crate) const MONO: Format = Format::new(8000, 1);

pub(crate) static ECHO: EffectSpec = spec("echo");

pub(crate) const fn spec(name: &'static str) -> EffectSpec {
    EffectSpec::new(name, Category::Time, "One late copy", build)
        .with_example("echo time=1ms")
        .with_params(PARAMS)
}

// A fixed row and the mix come first, so that no live parameter's index is its row.
params! {
    const PARAMS, enum Live;
    ParamSpec::choice("sign", "the copy's polarity", &["plus", "minus"]),
    ParamSpec::mix(100.0),
    ParamSpec::percent("level", "the copy's level", 0.0, 100.0).or(100.0) => Level,
    ParamSpec::ms("time", "how late it is", 0.0, 1e9).sizing(4.0) => Time,
}

struct Echo {
    past: Box<[f32]>,
    frames_per_ms: f64,
    sign: f32,
    level: f32,
    frames: usize,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    if setup.format().channels > 1 {
        return Err(Problem::new("`echo` takes mono; put `matrix mono` first"));
    }
    if setup.number("level") == 0.0 {
        setup.warn("level", "the copy is silent");
    }
    let frames_per_ms = setup.rate() / 1000.0;
    Ok(Stage::effect(Echo {
        past: setup.buffer((setup.most("time") * frames_per_ms) as usize + 1)?,
        frames_per_ms,
        sign: if setup.choice("sign") == "minus" {
            -1.0
        } else {
            1.0
        },
        level: 0.0,
        frames: 0,
    }))
}

impl Effect for Echo {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        for sample in block.channel_mut(0) {
            self.past.rotate_right(1);
            self.past[0] = *sample;
            *sample = self.sign * self.level * self.past[self.frames];
        }
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        match Live::at(param) {
            Live::Level => self.level = (value / 100.0) as f32,
            Live::Time => self.frames = (value * self.frames_per_ms) as usize,
        }
    }

    fn reset(&mut self) {
        self.past.fill(0.0);
    }
}

pub(crate) fn echo(ms: f64) -> Item {
    Item::new(&ECHO).with("time", ms).unwrap()
}

pub(crate) fn assemble(
    items: impl IntoIterator<Item = Item>,
    format: Format,
) -> Result<(Rack, Report), Problem> {
    let mut description = Description::new();
    for item in items {
        description.push(item);
    }
    description.build(format, &Options::default())
}
