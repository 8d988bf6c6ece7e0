//! A wavering pitch.

use std::f64::consts::{LN_2, PI};

use baton_engine::Stage;

use super::swept_delay::{Design, NEAREST};
use crate::dsp::lfo::Shape;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

const SLOWEST_HZ: f64 = 0.5;

pub(crate) static VIBRATO: EffectSpec = EffectSpec::new(
    "vibrato",
    Category::Time,
    "Makes the pitch waver",
    build,
)
.with_details(
    "A sine sweeps a delay, by as much as gives `depth` at this rate: 1.8 ms for half a semitone \
     at 5 Hz. The sweep is not counted as latency.",
)
.with_example("vibrato rate=5Hz depth=0.5st")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::hz("rate", "cycles a second", SLOWEST_HZ, 40.0).or(5.0) => Rate,
    ParamSpec::semitones("depth", "how far the pitch moves each way", 0.0, 2.0).or(0.3) => Depth,
    ParamSpec::mix(100.0),
}

/// The sweep whose steepest slopes, up and down, give pitches `2 * semitones` apart.
fn width_ms(rate_hz: f64, semitones: f64) -> f64 {
    let x = semitones / 12.0 * LN_2;
    let slope = x - x * x * x / 3.0; // tanh, for so small an x
    1000.0 * slope / (PI * rate_hz)
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let design = Design {
        shape: Shape::Sine,
        voices: 1,
        limit_ms: width_ms(SLOWEST_HZ, setup.most("depth")),
        reach_ms: width_ms(setup.least("rate"), setup.number("depth")),
        feedback: 0.0,
        width_ms: [|depth| width_ms(1.0, depth), f64::recip],
    };
    Ok(design
        .build(setup)?
        .with_latency(NEAREST)
        .with_param_latency(Live::Rate.index(), NEAREST)
        .with_param_latency(Live::Depth.index(), NEAREST))
}
