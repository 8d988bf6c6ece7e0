//! Branches that share an input, summed.

use baton_engine::{Block, Branch, FixedDelay, Stage};

use super::fan::{self, Routing};
use super::same_format;
use crate::spec::{Body, Container, EffectSpec, ParamSpec, Problem, Setup};

pub(crate) static PARALLEL: EffectSpec = EffectSpec::container(
    "parallel",
    "Sends the input to each of its stages, and sums them",
    Container::new(Body::Branches, same_format, build),
)
.with_details(
    "The branches are aligned to the sample. `chain { }` makes a branch of several stages, or of \
     none.",
)
.with_example(
    "parallel { chain { }; chain { delay time=375ms mix=100%; lowpass 4kHz; gain -12dB } }",
)
.with_params(&[ParamSpec::mix(100.0)]);

fn build(setup: &mut Setup<'_>, branches: &[Branch]) -> Result<Stage, Problem> {
    match branches {
        [] => Err(Problem::new(
            "`parallel` needs at least one branch between its braces",
        )),
        _ => fan::stage(setup, branches, Copies),
    }
}

struct Copies;

impl Routing for Copies {
    fn split(&mut self, _branch: usize, input: &FixedDelay, block: &mut Block) {
        fan::restore(input, block);
    }
}
