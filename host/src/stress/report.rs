//! The plain stress test: one rack against its deadline.

use std::fmt::Write;

use anyhow::Result;
use baton_effects::SimdLevel;
use serde_json::json;

use super::clock::Times;
use super::{Outcome, Trial, bytes};
use baton_language::Built;

/// The upper edges of the histogram's rows, in percent of the deadline.
const EDGES: [f64; 10] = [
    0.2,
    0.5,
    1.0,
    2.0,
    5.0,
    10.0,
    20.0,
    50.0,
    100.0,
    f64::INFINITY,
];
const BAR_WIDTH: f64 = 40.0;

pub(crate) fn run(
    trial: &Trial,
    built: &mut Built,
    simd: SimdLevel,
    fail_on_miss: bool,
) -> Result<Outcome> {
    let found = trial.run(&mut built.rack)?;
    let (format, deadline_us, callbacks) = (trial.format, trial.deadline_us(), trial.callbacks());
    let (rack_bytes, rack) = (built.memory, &mut built.rack);
    let (stages, coroutines, frame_bytes) = (
        rack.panels().len(),
        rack.coroutines(),
        rack.coroutine_bytes(),
    );
    let ns_per_frame = 1e3 * found.cpu.mean_us() / format.block as f64;
    let mut json = json!({
        "stages": stages, "coroutines": coroutines, "block": format.block, "rate": format.rate,
        "channels": format.channels, "simd": simd.name(), "paced": trial.paced, "callbacks": callbacks,
        "deadline_us": deadline_us, "misses": found.misses, "own_misses": found.own_misses,
        "lost_us": found.lost.as_secs_f64() * 1e6, "ns_per_frame": ns_per_frame, "stack_bytes": found.stack_bytes,
        "allocations": found.allocations, "frame_bytes": frame_bytes, "rack_bytes": rack_bytes,
    });

    let pace = if trial.paced {
        "paced by the clock"
    } else {
        "flat out"
    };
    let mut text = format!(
        "{stages} stages in {coroutines} coroutines, {} channel(s) at {} Hz, {}\n\
         {callbacks} callbacks of {} frames, {pace}; the deadline is {deadline_us:.1} µs\n\n\
         µs {:>19}{:>10}{:>10}{:>10}{:>10}\n",
        format.channels,
        format.rate,
        simd.name(),
        format.block,
        "mean",
        "p50",
        "p99",
        "p99.9",
        "max",
    );
    for (title, prefix, times) in [
        ("elapsed", "", &found.wall),
        ("on the CPU", "cpu_", &found.cpu),
    ] {
        write!(text, "{title:12}")?;
        let quantiles = [("p50", 0.5), ("p99", 0.99), ("p999", 0.999), ("max", 1.0)]
            .map(|(key, share)| (key, times.quantile_us(share)));
        for (key, us) in [("mean", times.mean_us())].into_iter().chain(quantiles) {
            json[format!("{prefix}{key}_us")] = us.into();
            write!(text, "{us:10.2}")?;
        }
        text.push('\n');
    }
    text += &histogram(&found.wall, deadline_us, callbacks);
    write!(
        text,
        "\nload          {:.2}% of a core, {ns_per_frame:.1} ns a frame\n\
         misses        {}, of which {} by the rack's own CPU time; {:.1} ms lost to the machine\n\
         stack         {}\n\
         allocations   {}\n\
         memory        {}, with {} of coroutine frames\n",
        100.0 * found.cpu.mean_us() / deadline_us,
        found.misses,
        found.own_misses,
        found.lost.as_secs_f64() * 1e3,
        found
            .stack_bytes
            .map_or("not measurable on this system".into(), |depth| bytes(
                depth as u64
            )),
        found.allocations,
        bytes(rack_bytes),
        bytes(frame_bytes as u64),
    )?;
    let fault = rack
        .take_fault()
        .map(|fault| format!("{fault}, so the times are not those of a working rack"));
    let missed = (fail_on_miss && found.misses > 0)
        .then(|| format!("{} callback(s) missed the deadline", found.misses));
    Ok(Outcome {
        text,
        json,
        failure: fault.or(missed),
    })
}

/// Bars on a log scale, so that one slow callback in a million still shows.
fn histogram(times: &Times, deadline_us: f64, callbacks: u64) -> String {
    let mut rows = [0; EDGES.len()];
    for (us, count) in times.counts() {
        rows[EDGES.partition_point(|&edge| edge < 100.0 * us / deadline_us)] += count;
    }
    let mut text = String::from("\nshare of the deadline, with bars on a log scale\n");
    for (edge, count) in EDGES
        .into_iter()
        .zip(rows)
        .skip_while(|&(_, count)| count == 0)
    {
        let title = if edge.is_finite() {
            format!("to {edge}%")
        } else {
            "over".into()
        };
        let bar = "█".repeat(
            (BAR_WIDTH * (count as f64).ln_1p() / (callbacks as f64).ln_1p()).ceil() as usize,
        );
        text += format!("{title:>9} {count:>10} {bar}").trim_end();
        text.push('\n');
    }
    text
}
