//! A moving comb filter.

use baton_engine::Stage;

use super::spread;
use super::swept_delay::Design;
use crate::dsp::lfo::Shape;
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static FLANGER: EffectSpec = EffectSpec::new(
    "flanger",
    Category::Time,
    "Sweeps a comb of notches",
    build,
)
.with_details(
    "The delay moves from `delay`, which is never under 4 samples, to `delay` plus `depth`. The \
     notches are deepest at a mix of 50%. Feedback sharpens the peaks between them and raises \
     them; negative feedback sounds hollow.",
)
.with_example("flanger rate=0.3Hz depth=3ms feedback=60%")
.with_params(PARAMS);

params! {
    const PARAMS;
    ParamSpec::hz("rate", "sweeps a second", 0.01, 20.0).or(0.25),
    ParamSpec::ms("depth", "how far the delay moves", 0.0, 20.0).or(2.0),
    ParamSpec::ms("delay", "the shortest delay", 0.0, 30.0).or(1.0),
    ParamSpec::percent("feedback", "the share that goes round again", -95.0, 95.0).or(40.0),
    spread(25.0),
    ParamSpec::choice("shape", "the sweep's outline", &["sine", "triangle"]),
    ParamSpec::mix(50.0),
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    Design::plain(setup, Shape::named(setup.choice("shape")), 1).build(setup)
}
