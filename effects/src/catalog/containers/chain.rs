//! Stages in series, as one.

use baton_engine::{Block, Branch, Error, Port, Stage};

use super::{same_format, shaped_like};
use crate::spec::{Body, Container, EffectSpec, ParamSpec, Problem, Setup};

pub(crate) static CHAIN: EffectSpec = EffectSpec::container(
    "chain",
    "Runs its stages in series, with one mix and one bypass",
    Container::new(Body::Series, same_format, build),
)
.with_details("The dry signal is delayed to match the stages' latency.")
.with_example("chain mix=40% { highpass 200Hz; compressor threshold=-35dB ratio=10 }")
.with_params(&[ParamSpec::mix(100.0), ParamSpec::SPILL]);

fn build(setup: &mut Setup<'_>, branches: &[Branch]) -> Result<Stage, Problem> {
    Ok(shaped_like(Stage::coroutine((), run), &branches[0])
        .with_spill(setup.choice("spill") == "on"))
}

async fn run(mut port: Port) -> Result<Block, Error> {
    let mut block = port.receive().await;
    loop {
        block = port.branch(0, block).await;
        block = port.pass(block).await;
    }
}
