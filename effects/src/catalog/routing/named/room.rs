//! Room for the virtual channels that `Copy:` makes.

use baton_engine::{Block, Branch, Error, Format, Port, Stage};

use super::names::SPARE;
use crate::spec::{Body, Container, EffectSpec, Problem, Setup};

/// Holds the stages of an EQ file that copies channels.
pub static ROOM: EffectSpec = EffectSpec::container(
    "eq",
    "Lends its stages some silent channels, and drops them again",
    Container::new(Body::Series, inner, build),
)
.with_params(&[SPARE]);

fn inner(setup: &mut Setup<'_>) -> Result<Format, Problem> {
    let format = setup.format();
    let channels = format.channels + setup.number("spare") as usize;
    Ok(format
        .with_channels(channels)
        .with_speakers(format.speakers))
}

fn build(setup: &mut Setup<'_>, branches: &[Branch]) -> Result<Stage, Problem> {
    let (real, all) = (setup.format().channels, inner(setup)?.channels);
    Ok(Stage::coroutine((), move |port| run(port, real, all))
        .with_latency(branches[0].latency)
        .with_tail(branches[0].tail))
}

async fn run(mut port: Port, real: usize, all: usize) -> Result<Block, Error> {
    let mut block = port.receive().await;
    loop {
        block.set_channel_count(all);
        block
            .channels_mut()
            .skip(real)
            .for_each(|spare| spare.fill(0.0));
        block = port.branch(0, block).await;
        block.set_channel_count(real);
        block = port.pass(block).await;
    }
}
