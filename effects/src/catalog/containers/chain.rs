//! Stages in series, as one.

use baton_engine::{Block, Branch, Error, Port, Stage};

use super::{same_format, shaped_like};
use crate::spec::{Body, Build, Category, Container, EffectSpec, ParamSpec, Problem, Setup};

pub(crate) static CHAIN: EffectSpec = EffectSpec {
    name: "chain",
    category: Category::Container,
    summary: "Runs its stages in series, with one mix and one bypass",
    details: "The dry signal is delayed to match the stages' latency.",
    example: "chain mix=40% { highpass 200Hz; compressor threshold=-35dB ratio=10 }",
    params: &[ParamSpec::mix(100.0)],
    build: Build::Container(Container::new(Body::Series, same_format, build)),
};

fn build(_: &mut Setup<'_>, branches: &[Branch]) -> Result<Stage, Problem> {
    Ok(shaped_like(Stage::coroutine((), run), &branches[0]))
}

async fn run(mut port: Port) -> Result<Block, Error> {
    let mut block = port.receive().await;
    loop {
        block = port.branch(0, block).await;
        block = port.pass(block).await;
    }
}
