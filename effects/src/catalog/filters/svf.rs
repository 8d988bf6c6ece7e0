//! A second-order filter that stays clean while it is swept.

use std::f64::consts::FRAC_1_SQRT_2;

use baton_engine::{Block, Course, Effect, Error, Stage};

use super::frequency;
use crate::dsp::cascade::Cascade;
use crate::dsp::section::Section;
use crate::dsp::state_variable::integrator_gain;
use crate::spec::{Category, EffectSpec, Filter, ParamSpec, Problem, Setup, params};

pub(crate) static SVF: EffectSpec = EffectSpec::new(
    "svf",
    Category::Filter,
    "A state-variable filter, for fast sweeps",
    build,
)
.with_details(
    "At rest each mode has the response of the biquad of that name. Its state is that of the \
     analogue circuit's integrators, so it stays stable and free of thumps however fast `freq` \
     and `q` move. `freq` stops at 0.49 of the sample rate.",
)
.with_example("svf freq=900Hz q=4 mode=bandpass")
.with_params(PARAMS);

params! {
    const PARAMS;
    frequency("freq", "the cutoff or centre"),
    ParamSpec::plain("q", "the resonance", 0.05, 100.0).or(FRAC_1_SQRT_2).logarithmic(),
    ParamSpec::choice("mode", "what passes", &["lowpass", "highpass", "bandpass", "notch", "allpass"]),
    ParamSpec::mix(100.0),
}

/// It has a mix, which the engine applies to a whole stage, so it is never fused.
struct Svf {
    filter: Filter,
    cascade: Cascade,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let rate = setup.rate();
    let [low, band, high] = match setup.choice("mode") {
        "highpass" => [0.0, 0.0, 1.0],
        "bandpass" => [0.0, 1.0, 0.0],
        "notch" => [1.0, 0.0, 1.0],
        "allpass" => [1.0, -1.0, 1.0],
        _ => [1.0, 0.0, 0.0],
    };
    Ok(Stage::effect(Svf {
        filter: Filter::single(setup, ["freq", "q"], move |[freq, q]| {
            let (zeros, poles) = ([low, band / q, high], [1.0, 1.0 / q, 1.0]);
            Section::analogue(zeros, poles, integrator_gain(freq, rate))
        }),
        cascade: Cascade::new(setup.resources, 1)?,
    }))
}

impl Effect for Svf {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        self.cascade.process(block);
        Ok(())
    }

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        self.filter.follow(param, course) && self.filter.tune(&mut self.cascade, 0)
    }

    fn reset(&mut self) {
        self.cascade.reset();
    }
}
