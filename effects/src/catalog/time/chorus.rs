//! Several slightly detuned copies.

use baton_engine::Stage;

use super::spread;
use super::swept_delay::Design;
use crate::dsp::lfo::Shape;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static CHORUS: EffectSpec = EffectSpec::new(
    "chorus",
    Category::Time,
    "Thickens a sound with slowly detuned copies",
    build,
)
.with_details(
    "Each voice's delay follows a sine from `delay` to `delay` plus `depth`. The voices are \
     spaced evenly round the cycle and averaged; `spread` sets every second channel's voices \
     between the first's.",
)
.with_example("chorus rate=0.8Hz depth=4ms voices=3")
.with_params(PARAMS);

params! {
    const PARAMS;
    ParamSpec::hz("rate", "sweeps a second", 0.01, 20.0).or(0.8),
    ParamSpec::ms("depth", "how far the delay moves", 0.0, 20.0).or(3.0),
    ParamSpec::ms("delay", "the shortest delay", 1.0, 60.0).or(15.0),
    ParamSpec::percent("feedback", "the share that goes round again", -95.0, 95.0).or(0.0),
    spread(100.0),
    ParamSpec::count("voices", "the number of copies", 1, 8).or(2.0),
    ParamSpec::mix(50.0),
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    Design::plain(setup, Shape::Sine, setup.number("voices") as usize).build(setup)
}
