//! A second-order filter that stays clean while it is swept.

use std::f64::consts::FRAC_1_SQRT_2;

use baton_engine::{Block, Effect, Error, Stage};

use super::frequency;
use crate::dsp::pairs::{Pair, filter_pairs, pair_states};
use crate::dsp::state_variable::{Integrators, StateVariable, integrator_gain};
use crate::dsp::tuning::{Tuning, carry};
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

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
    const PARAMS, enum Live;
    frequency("freq", "the cutoff or centre") => Freq,
    ParamSpec::plain("q", "the resonance", 0.05, 100.0).or(FRAC_1_SQRT_2).logarithmic() => Q,
    ParamSpec::choice("mode", "what passes", &["lowpass", "highpass", "bandpass", "notch", "allpass"]),
    ParamSpec::mix(100.0),
}

struct Svf {
    rate: f64,
    /// How much of the low, middle and high bands makes the output.
    blend: [f64; 3],
    gain: f64,
    damping: f64,
    /// What it last ran as, if a value has changed since.
    previous: Option<Tuning>,
    pairs: Box<[Integrators]>,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    Ok(Stage::effect(Svf {
        rate: setup.rate(),
        blend: match setup.choice("mode") {
            "highpass" => [0.0, 0.0, 1.0],
            "bandpass" => [0.0, 1.0, 0.0],
            "notch" => [1.0, 0.0, 1.0],
            "allpass" => [1.0, -1.0, 1.0],
            _ => [1.0, 0.0, 0.0],
        },
        gain: 0.0,
        damping: 1.0,
        previous: None,
        pairs: pair_states(setup.resources, setup.format().channels)?,
    }))
}

impl Svf {
    fn tuning(&self) -> Tuning {
        let [low, band, high] = self.blend;
        let poles = [1.0, self.damping, 1.0];
        Tuning::second_order([low, band * self.damping, high], poles, self.gain)
    }

    #[inline(never)]
    fn carry_over(&mut self, previous: Tuning, block: &Block) {
        let Some(scales) = previous.carried(&self.tuning()) else {
            return;
        };
        let mut inputs = block.channels().map(|channel| f64::from(channel[0]));
        for [first, second] in &mut self.pairs {
            let [left, right] = [[first.0, second.0], [first.1, second.1]]
                .map(|memory| carry(scales, memory, inputs.next().unwrap_or(0.0)));
            (*first, *second) = (Pair(left[0], right[0]), Pair(left[1], right[1]));
        }
    }
}

impl Effect for Svf {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        if let Some(previous) = self.previous.take() {
            self.carry_over(previous, block);
        }
        let (filter, [low, band, high]) = (StateVariable::new(self.gain, self.damping), self.blend);
        filter_pairs(block.channels_mut(), &mut self.pairs, |state, _, input| {
            let bands = filter.split(state, input);
            low * bands.low + band * bands.band + high * bands.high
        });
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        self.previous = self.previous.or_else(|| Some(self.tuning()));
        match Live::at(param) {
            Live::Freq => self.gain = integrator_gain(value, self.rate),
            Live::Q => self.damping = 1.0 / value,
        }
    }

    fn reset(&mut self) {
        self.previous = None;
        self.pairs.fill(Default::default());
    }
}
