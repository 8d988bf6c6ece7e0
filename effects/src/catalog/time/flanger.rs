//! A moving comb filter.

use super::spread;
use super::swept_delay::Design;
use crate::dsp::lfo::Shape;
use crate::spec::{Build, Category, EffectSpec, ParamSpec, Unit};

pub(crate) static FLANGER: EffectSpec = EffectSpec {
    name: "flanger",
    category: Category::Time,
    summary: "Sweeps a comb of notches",
    details: "The delay moves from `delay`, which is never under 4 samples, to `delay` plus `depth`. \
        The notches are deepest at a mix of 50%. Feedback sharpens the peaks between them and raises \
        them; negative feedback sounds hollow.",
    example: "flanger rate=0.3Hz depth=3ms feedback=60%",
    params: &[
        ParamSpec::number("rate", "sweeps a second", Unit::Hertz, 0.01, 20.0).or(0.25),
        ParamSpec::number(
            "depth",
            "how far the delay moves",
            Unit::Milliseconds,
            0.0,
            20.0,
        )
        .or(2.0),
        ParamSpec::number("delay", "the shortest delay", Unit::Milliseconds, 0.0, 30.0).or(1.0),
        ParamSpec::number(
            "feedback",
            "the share that goes round again",
            Unit::Percent,
            -95.0,
            95.0,
        )
        .or(40.0),
        spread(25.0),
        ParamSpec::choice("shape", "the sweep's outline", &["sine", "triangle"]),
        ParamSpec::mix(50.0),
    ],
    build: Build::Stage(|setup| {
        Design::plain(setup, Shape::named(setup.choice("shape")), 1).build(setup)
    }),
};
