//! What a rehearsal remembers, so that it builds a stage once however many copies there are.
//!
//! A rehearsal plans a large rack but drops each stage, to learn in little memory whether the whole
//! fits. Making 4 GiB of convolutions one by one would still take seconds.

use std::collections::HashMap;

use baton_engine::{Format, Port, Speakers, Stage};

use super::item::Item;
use crate::dsp::resources::Budget;
use crate::spec::{Problem, Value};

/// All that a stage is built from, if it uses nothing that other stages share.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Recipe {
    /// Only clones of one item have their values at one address.
    values: *const [Value],
    is_labelled: bool,
    format: (u32, usize, usize, Speakers),
}

impl Recipe {
    pub(super) fn of(item: &Item, format: Format) -> Self {
        Self {
            values: item.values(),
            is_labelled: item.label.is_some(),
            format: (format.rate, format.channels, format.block, format.speakers),
        }
    }
}

/// What a stage adds to the memory of a rack, and to that of the stages after it.
pub(super) struct Cost {
    pub(super) bytes: u64,
    pub(super) latency: usize,
    pub(super) output: Format,
}

pub(super) type Costs = HashMap<Recipe, Cost>;

impl Cost {
    /// Pays for one more copy, and gives a stage of its shape that holds nothing.
    pub(super) fn stand_in(&self, budget: &Budget) -> Result<Stage, Problem> {
        budget.take(self.bytes).map_err(|_| {
            Problem::new(
                "the rack needs more than 4 GiB of memory; use fewer copies of this stage, shorter delays or a smaller block",
            )
        })?;
        let idle = |mut port: Port| async move { Ok(port.receive().await) };
        Ok(Stage::coroutine((), idle)
            .with_latency(self.latency)
            .with_output_channels(self.output.channels)
            .with_output_speakers(self.output.speakers))
    }
}
