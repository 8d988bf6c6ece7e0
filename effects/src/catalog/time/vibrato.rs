//! A wavering pitch.

use std::f64::consts::{LN_2, PI};

use baton_engine::Stage;

use super::swept_delay::{Design, NEAREST};
use crate::dsp::lfo::Shape;
use crate::spec::{Build, Category, EffectSpec, ParamSpec, Problem, Setup, Unit};

const SLOWEST_HZ: f64 = 0.5;

pub(crate) static VIBRATO: EffectSpec = EffectSpec {
    name: "vibrato",
    category: Category::Time,
    summary: "Makes the pitch waver",
    details: "A sine sweeps a delay, by as much as gives `depth` at this rate: 1.8 ms for half a \
        semitone at 5 Hz. The sweep is not counted as latency.",
    example: "vibrato rate=5Hz depth=0.5st",
    params: &[
        ParamSpec::number("rate", "cycles a second", Unit::Hertz, SLOWEST_HZ, 40.0).or(5.0),
        ParamSpec::number(
            "depth",
            "how far the pitch moves each way",
            Unit::Semitones,
            0.0,
            2.0,
        )
        .or(0.3),
        ParamSpec::mix(100.0),
    ],
    build: Build::Stage(build),
};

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
        width_ms: |sweep| width_ms(sweep.rate_hz, sweep.depth),
    };
    Ok(design.build(setup)?.with_latency(NEAREST))
}
