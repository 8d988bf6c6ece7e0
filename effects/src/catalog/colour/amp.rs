//! A neural network that was trained on an amplifier or a pedal.

use baton_engine::{Block, Effect, Error, Stage};

use crate::dsp::neural::Runner;
use crate::dsp::rate_bridge::RateBridge;
use crate::dsp::units::db_to_gain;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, Value, params};

pub(crate) static AMP: EffectSpec = EffectSpec::new(
    "amp",
    Category::Colour,
    "Plays through a Neural Amp Modeler file",
    build,
)
.with_details(
    "It runs WaveNets of the A1 and A2 standards, and LSTMs. Each channel has a copy of the model, \
     so make a guitar mono first. At another rate than the model's, the audio is converted there \
     and back, flat to 81% of the lower Nyquist frequency, with 48 frames of latency at the lower \
     rate. A model may put out a small constant in silence, which `dcblock` removes.",
)
.with_example("amp file=crunch.nam normalize")
.with_params(PARAMS);

params! {
    const PARAMS;
    ParamSpec::model("file", "the model"),
    ParamSpec::choice("normalize", "`on` takes the loudness that the file states to -18 dB", &["off", "on"]),
    ParamSpec::choice("size", "the largest or the smallest network, of a file that has several", &["full", "lite"]),
    ParamSpec::mix(100.0),
}

/// What Neural Amp Modeler's own plug-in normalises to.
const NORMAL_DB: f64 = -18.0;
/// −120 dBFS.
const SILENT: f32 = 1e-6;

struct Amp {
    channels: Box<[(Runner, Option<RateBridge>)]>,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let Value::Model(model) = setup.value("file") else {
        unreachable!("the file is required")
    };
    let is_lite = setup.choice("size") == "lite";
    if is_lite && model.sizes.len() == 1 {
        setup.warn("size", "this file has only one size");
    }
    let (network, loudness) = &model.sizes[if is_lite { 0 } else { model.sizes.len() - 1 }];
    let gain = match (setup.choice("normalize"), loudness) {
        ("off", _) => 1.0,
        (_, Some(loudness)) => db_to_gain(NORMAL_DB - loudness) as f32,
        (_, None) => {
            let message = "this file does not state its loudness; follow it with `gain` instead";
            return Err(Problem::with_param("normalize", message));
        }
    };
    let resources = setup.resources;
    let channel = |_| {
        let bridge =
            (model.rate != resources.format.rate).then(|| RateBridge::new(resources, model.rate));
        Ok((Runner::new(resources, network, gain)?, bridge.transpose()?))
    };
    let channels = (0..resources.format.channels).map(channel);
    let mut channels: Box<[_]> = channels.collect::<Result<_, Problem>>()?;
    // Silence then cannot show where a later stage's tail ends.
    if channels[0].0.reset().abs() > SILENT {
        setup.plays_until = u64::MAX;
    }
    Ok(Stage::effect(Amp { channels }))
}

impl Effect for Amp {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        for (samples, (runner, bridge)) in block.channels_mut().zip(&mut self.channels) {
            match bridge {
                Some(bridge) => bridge.process(samples, |inner| runner.process(inner)),
                None => runner.process(samples),
            }
        }
        Ok(())
    }

    fn reset(&mut self) {
        for (runner, bridge) in &mut self.channels {
            let idle = runner.reset();
            bridge.iter_mut().for_each(|bridge| bridge.reset(idle));
        }
    }

    fn latency(&self) -> usize {
        self.channels[0].1.as_ref().map_or(0, RateBridge::latency)
    }
}
