//! `Channel:`

use baton_engine::{Block, Branch, Error, Format, Port, Stage};

use super::names::{Names, SPARE, TARGETS, words};
use crate::catalog::containers::channels;
use crate::spec::{Body, Container, EffectSpec, ParamSpec, Problem, Setup};

/// `channels`, for names of which any may be absent.
pub static SELECT: EffectSpec = EffectSpec::container(
    "channels",
    "Applies its stages to those of the named channels that there are",
    Container::new(Body::Series, inner, build),
)
.with_params(&[
    ParamSpec::label("select", "the names; all if absent").optional(),
    TARGETS,
    SPARE,
]);

/// The channels' indices, in the stream's order.
fn selected(setup: &Setup<'_>) -> Result<Vec<usize>, Problem> {
    let names = Names::new(setup)?;
    if setup.label("select").is_none() {
        return Ok((0..names.count()).collect());
    }
    let mut found: Vec<_> = words(setup, "select")
        .filter_map(|name| names.find(name))
        .collect();
    found.sort_unstable();
    found.dedup();
    Ok(found)
}

fn inner(setup: &mut Setup<'_>) -> Result<Format, Problem> {
    Ok(setup.format().with_channels(selected(setup)?.len().max(1)))
}

fn build(setup: &mut Setup<'_>, branches: &[Branch]) -> Result<Stage, Problem> {
    let selected = selected(setup)?;
    if !selected.is_empty() {
        return channels::stage(setup, &branches[0], selected.into());
    }
    let names = words(setup, "select").collect::<Vec<_>>().join(" or ");
    let message = format!("the audio here has no channel {names}, so the lines for it are skipped");
    setup.warn("select", message);
    Ok(Stage::coroutine((), skip))
}

async fn skip(mut port: Port) -> Result<Block, Error> {
    let mut block = port.receive().await;
    loop {
        block = port.pass(block).await;
    }
}
