//! Stages that transfer into other stages and are transferred back to.

pub(crate) mod add;
pub(crate) mod chain;
pub(crate) mod channels;
pub(crate) mod crossfade;
mod fan;
pub(crate) mod feedback;
pub(crate) mod midside;
pub(crate) mod multiband;
pub(crate) mod oversample;
pub(crate) mod parallel;

use baton_engine::{Branch, Format, Stage};

use crate::spec::{Problem, Setup};

/// The format of branches that take the container's input as it is.
fn same_format(setup: &mut Setup<'_>) -> Result<Format, Problem> {
    Ok(setup.format())
}

/// Declares that a container's output has the latency, tail and channels of one of its branches.
fn shaped_like(stage: Stage, branch: &Branch) -> Stage {
    stage
        .with_latency(branch.latency)
        .with_tail(branch.tail)
        .with_output_channels(branch.output.channels)
        .with_output_speakers(branch.output.speakers)
}
