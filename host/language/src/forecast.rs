//! Refuses a rack whose copies of a stage cannot fit, without building them all.
//!
//! The planner would refuse it too, in little memory, but only after making 4 GiB of stages one
//! by one, which for a convolution takes seconds.

use std::collections::HashMap;
use std::sync::Arc;

use baton_effects::{Description, Item, Options, limits};
use baton_engine::{Format, Rack};

use crate::diagnostic::Flaw;
use crate::expansion::Origin;

/// With fewer copies than this, trying a stage out would cost more than it could save.
const MANY: usize = 32;

/// Fails only if the planner would: it adds up the least that each copy can take.
pub(crate) fn check_memory(
    description: &Description,
    origins: &[Arc<Origin>],
    format: Format,
    options: &Options,
) -> Result<(), Flaw> {
    if !limits::RATES.contains(&format.rate) || !(1..=limits::BLOCK).contains(&format.block) {
        return Ok(());
    }
    // Nowhere in a rack is the rate lower than its input's, but there may be only one channel.
    let smallest = format.with_channels(1);
    let mut seen = HashMap::new();
    let mut total = 0;
    for (item, origin) in description.items().iter().zip(origins) {
        if Arc::strong_count(origin) < MANY || item.effect().body().is_some() {
            continue;
        }
        let cost = || cost_of_a_copy(item, smallest, options).unwrap_or(0);
        total += *seen.entry(Arc::as_ptr(origin)).or_insert_with(cost);
        if total > limits::MEMORY {
            let flaw = Flaw::new(origin.span, "the rack needs more than 4 GiB of memory");
            return Err(flaw.help("use fewer copies of this stage"));
        }
    }
    Ok(())
}

/// What a second copy adds, since copies may share some memory.
fn cost_of_a_copy(item: &Item, format: Format, options: &Options) -> Option<u64> {
    let mut copies = Description::new();
    let mut with_one_more = || {
        copies.push(item.clone());
        let report = copies.append_to(&mut Rack::builder(format), options);
        report.ok().map(|report| report.effect_bytes)
    };
    let one = with_one_more()?;
    with_one_more()?.checked_sub(one)
}
