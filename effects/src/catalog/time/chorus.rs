//! Several slightly detuned copies.

use super::spread;
use super::swept_delay::Design;
use crate::dsp::lfo::Shape;
use crate::spec::{Build, Category, EffectSpec, ParamSpec, Unit};

pub(crate) static CHORUS: EffectSpec = EffectSpec {
    name: "chorus",
    category: Category::Time,
    summary: "Thickens a sound with slowly detuned copies",
    details: "Each voice's delay follows a sine from `delay` to `delay` plus `depth`. The voices are \
        spaced evenly round the cycle and averaged; `spread` sets every second channel's voices \
        between the first's.",
    example: "chorus rate=0.8Hz depth=4ms voices=3",
    params: &[
        ParamSpec::number("rate", "sweeps a second", Unit::Hertz, 0.01, 20.0).or(0.8),
        ParamSpec::number(
            "depth",
            "how far the delay moves",
            Unit::Milliseconds,
            0.0,
            20.0,
        )
        .or(3.0),
        ParamSpec::number("delay", "the shortest delay", Unit::Milliseconds, 1.0, 60.0).or(15.0),
        ParamSpec::number(
            "feedback",
            "the share that goes round again",
            Unit::Percent,
            -95.0,
            95.0,
        )
        .or(0.0),
        spread(100.0),
        ParamSpec::count("voices", "the number of copies", 1, 8).or(2.0),
        ParamSpec::mix(50.0),
    ],
    build: Build::Stage(|setup| {
        Design::plain(setup, Shape::Sine, setup.number("voices") as usize).build(setup)
    }),
};
