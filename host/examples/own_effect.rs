//! Runs a dasp signal through an effect of one's own, named in rack text and automated.
//!
//!     cargo run --release --example own_effect
//!
//! A ring modulator trades a 1 kHz sine for two sidebands as its depth rises. This prints:
//!
//!     second 1: 700 Hz 0.00, 1000 Hz 1.00, 1300 Hz 0.00
//!     second 2: 700 Hz 0.25, 1000 Hz 0.50, 1300 Hz 0.25
//!     second 3: 700 Hz 0.50, 1000 Hz 0.00, 1300 Hz 0.50

use std::error::Error;
use std::f64::consts::TAU;

use baton_effects::{Category, EffectSpec, Options, ParamSpec, Problem, Registry, Setup, params};
use baton_engine::{Block, Effect, Format, Stage};
use baton_language::RackParser;
use dasp::Signal;

const RATE: u32 = 48_000;
const RACK: &str = "ring 300Hz depth=ramp(1s: 0%, 2s: 100%)";

static RING: EffectSpec = EffectSpec::new("ring", Category::Colour, "Multiplies by a sine", build)
    .with_example("ring freq=300Hz depth=50%")
    .with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::hz("freq", "the sine's frequency", 1.0, 4000.0) => Freq,
    ParamSpec::percent("depth", "how much of the input it multiplies", 0.0, 100.0).or(100.0) => Depth,
}

#[derive(Default)]
struct Ring {
    rate: f64,
    depth: f64,
    /// In cycles, and cycles a frame.
    phase: f64,
    step: f64,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    Ok(Stage::effect(Ring {
        rate: setup.rate(),
        ..Ring::default()
    }))
}

impl Effect for Ring {
    fn process(&mut self, block: &mut Block) -> Result<(), baton_engine::Error> {
        for frame in 0..block.frames() {
            let gain = 1.0 + self.depth * ((TAU * self.phase).sin() - 1.0);
            for channel in block.channels_mut() {
                channel[frame] *= gain as f32;
            }
            self.phase = (self.phase + self.step).fract();
        }
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        match Live::at(param) {
            Live::Freq => self.step = value / self.rate,
            Live::Depth => self.depth = value / 100.0,
        }
    }

    fn reset(&mut self) {
        self.phase = 0.0;
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    print!("{}", report()?);
    Ok(())
}

/// A line for each second of the output.
pub(crate) fn report() -> Result<String, Box<dyn Error>> {
    let mut registry = Registry::new();
    registry.add(&RING)?;
    let file = RackParser::new().registry(&registry).parse(RACK)?;
    let mut rack = file.build(Format::new(RATE, 1), &Options::default())?.rack;

    let sine = dasp::signal::rate(RATE.into()).const_hz(1000.0).sine();
    let mut signal = sine.map(|sample| sample as f32);
    let mut report = String::new();
    for second in 1..=3 {
        let input: Vec<f32> = signal.by_ref().take(RATE as usize).collect();
        let mut output = vec![0.0; input.len()];
        rack.process_interleaved(&input, &mut output);
        let levels =
            [700.0, 1000.0, 1300.0].map(|hz| format!("{hz} Hz {:.2}", amplitude(&output, hz)));
        report += &format!("second {second}: {}\n", levels.join(", "));
    }
    Ok(report)
}

/// How much of one frequency the samples hold.
fn amplitude(samples: &[f32], hz: f64) -> f64 {
    let (mut sine, mut cosine) = (0.0, 0.0);
    for (frame, &sample) in samples.iter().enumerate() {
        let angle = TAU * hz * frame as f64 / f64::from(RATE);
        sine += f64::from(sample) * angle.sin();
        cosine += f64::from(sample) * angle.cos();
    }
    2.0 * sine.hypot(cosine) / samples.len() as f64
}
