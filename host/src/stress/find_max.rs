//! How many stages fit in a share of the deadline.

use anyhow::Result;
use baton_effects::{Description, Options, limits};
use serde_json::json;

use super::{Outcome, Trial};
use crate::probe::mixed_rack;
use baton_language::RackFile;

/// The search stops when it has the answer to within this share.
const PRECISION: f64 = 0.02;
/// This share of the callbacks must fit. The rest are left to the machine's own hiccups.
const QUANTILE: f64 = 0.99;

/// Grows a generated rack, or repeats the `given` one.
pub(crate) fn run(
    trial: &Trial,
    given: Option<&Description>,
    options: &Options,
    share_percent: f64,
) -> Result<Outcome> {
    let unit = given.map_or(1, |rack| rack.items().len().max(1));
    let budget_us = trial.deadline_us() * share_percent / 100.0;
    let (mut text, mut trials) = (
        format!("{:>8}{:>14}\n", "stages", "p99, CPU µs"),
        Vec::new(),
    );
    let (mut fits, mut too_many, mut bound) = (
        0,
        limits::STAGES / unit + 1,
        "the limit on stages".to_owned(),
    );
    while (too_many - fits) as f64 > (PRECISION * fits as f64).max(1.0) {
        let count = (4 * fits)
            .max(16usize.div_ceil(unit))
            .min(if trials.is_empty() {
                too_many - 1
            } else {
                (fits + too_many).div_ceil(2)
            });
        let mut description = Description::new();
        match given {
            Some(rack) => (0..count).for_each(|_| {
                rack.children(None)
                    .for_each(|item| description.push_copy(rack, item))
            }),
            None => description.clone_from(RackFile::parse(&mixed_rack(count))?.description()),
        }
        let mut rack = match description.build(trial.format, options) {
            Ok((rack, _)) => rack,
            Err(problem) => {
                (too_many, bound) = (count, problem.message);
                continue;
            }
        };
        let us = trial.run(&mut rack)?.cpu.quantile_us(QUANTILE);
        text += &format!("{:8}{us:14.1}\n", count * unit);
        trials.push(json!({ "stages": count * unit, "cpu_p99_us": us }));
        // A faulted stage costs nothing, so it would flatter the count.
        match rack.take_fault() {
            Some(fault) => (too_many, bound) = (count, fault.to_string()),
            None if us > budget_us => (too_many, bound) = (count, "time".into()),
            None => fits = count,
        }
    }
    let (stages, format) = (fits * unit, trial.format);
    text += &format!(
        "\n{stages} stages fit in {share_percent}% of the deadline ({budget_us:.1} µs) at {} frames and {} Hz; bounded by: {bound}\n",
        format.block, format.rate
    );
    let json = json!({
        "max_stages": stages, "bounded_by": bound, "share_percent": share_percent, "block": format.block, "rate": format.rate,
        "channels": format.channels, "deadline_us": trial.deadline_us(), "simd": options.simd.name(), "trials": trials,
    });
    Ok(Outcome {
        text,
        json,
        failure: None,
    })
}
