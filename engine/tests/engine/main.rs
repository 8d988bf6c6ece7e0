//! The engine by itself, with stages simple enough to work out by hand.

mod faults;
mod parameters;
mod transfer;

use baton_engine::{Block, Effect, Error, Format, Panel, Param, Rack, Stage};

const MONO: Format = Format::new(1000, 1).with_block(8);

/// Multiplies by its first parameter, then adds its second.
struct Affine([f32; 2]);

impl Effect for Affine {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        block
            .channels_mut()
            .flatten()
            .for_each(|sample| *sample = *sample * self.0[0] + self.0[1]);
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        self.0[param] = value as f32;
    }
}

fn affine(scale: f32, offset: f32) -> Stage {
    Stage::effect(Affine([scale, offset]))
}

fn scaler(scale: Param) -> Stage {
    affine(1.0, 0.0).with_panel(Panel::new("scaler").labelled("Level").with(scale))
}

fn rack(stages: impl IntoIterator<Item = Stage>) -> Rack {
    let mut builder = Rack::builder(MONO);
    for stage in stages {
        builder.push(stage);
    }
    builder.build()
}

fn run(rack: &mut Rack, input: &[f32]) -> Vec<f32> {
    let mut output = vec![f32::NAN; input.len()];
    rack.process(&[input], &mut [&mut output]);
    output
}
