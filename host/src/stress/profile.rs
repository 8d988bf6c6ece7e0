//! Which stages cost the most.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;
use baton_engine::{Cost, Rack};
use serde_json::json;

use super::{Outcome, Trial};
use baton_language::RackFile;

const MOST_ROWS: usize = 15;

pub(crate) fn run(trial: &Trial, file: &RackFile, rack: &mut Rack) -> Result<Outcome> {
    rack.measure_costs();
    trial.run(rack)?;
    let mut costs = rack.take_costs();
    costs.sort_by_key(|cost| Reverse(cost.time));
    let total = costs
        .iter()
        .map(|cost| cost.time)
        .sum::<Duration>()
        .max(Duration::from_nanos(1));
    let figures = |time: Duration| {
        (
            100.0 * time.div_duration_f64(total),
            time.as_secs_f64() * 1e9 / rack.position() as f64,
        )
    };
    let kind = |cost: &Cost| {
        if cost.stages.len() > 1 {
            "fused filters"
        } else {
            &rack.panels()[cost.stages.start].name
        }
    };

    let mut kinds = BTreeMap::<&str, (Duration, usize)>::new();
    for cost in &costs {
        let (time, stages) = kinds.entry(kind(cost)).or_default();
        (*time, *stages) = (*time + cost.time, *stages + cost.stages.len());
    }
    let mut kinds: Vec<_> = kinds.into_iter().collect();
    kinds.sort_by_key(|(_, (time, _))| Reverse(*time));
    let (mut text, mut by_effect, mut by_stage) = (
        String::from(" share  ns/frame  effect\n"),
        Vec::new(),
        Vec::new(),
    );
    for (name, (time, stages)) in kinds {
        let (percent, ns) = figures(time);
        writeln!(text, "{percent:5.1}%{ns:10.1}  {name} × {stages}")?;
        by_effect.push(
            json!({ "effect": name, "stages": stages, "percent": percent, "ns_per_frame": ns }),
        );
    }

    text += "\n share  ns/frame  stage\n";
    for (rank, cost) in costs.iter().enumerate() {
        let ((percent, ns), first) = (figures(cost.time), cost.stages.start);
        let (label, line) = (
            rack.panels()[first].label.as_deref(),
            file.place(first).map(|place| place.line),
        );
        if rank < MOST_ROWS {
            let numbers = if cost.stages.len() > 1 {
                format!("{}-{}", first + 1, cost.stages.end)
            } else {
                (first + 1).to_string()
            };
            let label = label.map(|label| format!("{label}: ")).unwrap_or_default();
            let line = line
                .map(|line| format!(", line {line}"))
                .unwrap_or_default();
            writeln!(
                text,
                "{percent:5.1}%{ns:10.1}  {numbers} {label}{}{line}",
                kind(cost)
            )?;
        }
        by_stage.push(json!({
            "stage": first + 1, "stages": cost.stages.len(), "effect": kind(cost), "label": label, "line": line,
            "percent": percent, "ns_per_frame": ns,
        }));
    }
    text += "\nEach figure includes one reading of the clock a block. A container's leaves out its contents.\n";
    let json = json!({ "by_effect": by_effect, "by_stage": by_stage });
    Ok(Outcome {
        text,
        json,
        failure: rack.take_fault().map(|fault| fault.to_string()),
    })
}
