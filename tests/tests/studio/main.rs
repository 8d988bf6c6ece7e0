//! The dynamics, time, colour and routing effects, each against what theory says it does.

mod delay;
mod limiter;

use baton_effects::{Description, Item, Options};
use baton_engine::Format;

/// Runs one effect at 48 kHz, and gives its output and latency.
fn run(item: Item, input: &[Vec<f32>]) -> (Vec<Vec<f32>>, usize) {
    let mut description = Description::new();
    description.push(item);
    let format = Format::new(48_000, input.len()).with_block(257);
    let (mut rack, _) = description.build(format, &Options::default()).unwrap();
    let mut output = input.to_vec();
    rack.process(input, &mut output);
    assert!(rack.take_fault().is_none());
    (output, rack.latency())
}

fn item(name: &str, values: &[(&str, f64)]) -> Item {
    let with = |item: Item, &(name, value)| item.with(name, value).unwrap();
    values.iter().fold(Item::named(name).unwrap(), with)
}
