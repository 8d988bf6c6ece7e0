//! What a render did, for someone at a terminal.

use std::time::Duration;

use baton_render::{Dynamics, Levels, Normalized, Reduction, Summary};

use crate::cli::values;

/// The rest of a long rack's stages are in the report.
const MOST_STAGES: usize = 12;

pub(super) fn in_full(summary: &Summary, took: Duration) -> String {
    let (rate, took) = (summary.spec.rate, took.as_secs_f64());
    let speed = summary.frames as f64 / f64::from(rate) / took;
    let length = values::clock(summary.frames, rate);
    let mut rows = Vec::new();
    if let Some(measured) = &summary.measured {
        rows.push(("before".into(), levels(measured.input)));
        rows.extend(measured.dynamics.iter().take(MOST_STAGES).map(stage));
        if let more @ 1.. = measured.dynamics.len().saturating_sub(MOST_STAGES) {
            rows.push((format!("{more} more"), "--report lists them".into()));
        }
    }
    if summary.removed_frames > 0 {
        rows.push((
            "silence".into(),
            format!("{} cut", values::clock(summary.removed_frames, rate)),
        ));
    }
    rows.extend(
        summary
            .normalized
            .map(|done| ("normalize".into(), normalized(done))),
    );
    rows.extend((summary.measured.as_ref()).map(|all| ("after".into(), levels(all.output))));
    let width = rows
        .iter()
        .map(|row| row.0.chars().count())
        .max()
        .unwrap_or(0);
    let rows: String = rows
        .iter()
        .map(|(name, text)| format!("\n  {name:<width$}  {text}"))
        .collect();
    format!("rendered {length} in {took:.2} s, {speed:.0} times real time{rows}")
}

pub(super) fn in_a_line(summary: &Summary) -> String {
    let mut parts = vec![values::clock(summary.frames, summary.spec.rate)];
    parts.extend(summary.measured.as_ref().map(|measured| {
        let (before, after) = (measured.input, measured.output);
        format!(
            "{:.1} to {:.1} LUFS, range {:.1} to {:.1} LU, {:.1} dBTP",
            before.loudness_lufs,
            after.loudness_lufs,
            before.range_lu,
            after.range_lu,
            after.true_peak_db
        )
    }));
    parts.extend(summary.normalized.map(normalized));
    parts.join(", ")
}

fn levels(levels: Levels) -> String {
    format!(
        "{:.1} LUFS, range {:.1} LU, peak {:.1} dBFS, true peak {:.1} dBTP",
        levels.loudness_lufs, levels.range_lu, levels.peak_db, levels.true_peak_db
    )
}

fn stage(stage: &Dynamics) -> (String, String) {
    let name = match (&stage.label, &stage.place) {
        (Some(label), _) => format!("{label}: {}", stage.name),
        (None, Some(place)) => format!("{}, line {}", stage.name, place.line),
        (None, None) => stage.name.clone(),
    };
    (name, reduction(stage.reduction))
}

fn reduction(
    Reduction {
        mean_db,
        greatest_db,
        greatest_boost_db,
        ..
    }: Reduction,
) -> String {
    if greatest_boost_db < 0.05 {
        return format!("down {mean_db:.1} dB on average, {greatest_db:.1} dB at most");
    }
    format!(
        "{:+.1} dB on average, from {:+.1} to {greatest_boost_db:+.1} dB",
        -mean_db, -greatest_db
    )
}

fn normalized(
    Normalized {
        gain_db, limiter, ..
    }: Normalized,
) -> String {
    let limited = limiter.filter(|limiter| limiter.greatest_db >= 0.05);
    let limited = limited.map(|limiter| format!(", then limited {}", reduction(limiter)));
    format!("gain {gain_db:+.1} dB{}", limited.unwrap_or_default())
}
