//! `fade`, which is a `gain` that follows breakpoints.

use std::f64::consts::FRAC_PI_2;

use baton_effects::{Item, Value};
use baton_engine::Automation;

use crate::diagnostic::Flaw;
use crate::statement::Statement;

/// The lowest level of `gain`.
const SILENT_DB: f64 = -200.0;
/// Straight lines in dB that make up one fade.
const SEGMENTS: u32 = 48;

pub(crate) fn fade(statement: &Statement<'_>) -> Result<Item, Flaw> {
    let [rise, fall, end] = ["in", "out", "end"].map(|name| statement.number(name));
    let refuse = |message: &str| {
        let flaw = Flaw::new(statement.span, message);
        Err(flaw.help(format!("as in `{}`", statement.signature.example)))
    };
    let mut points = Vec::new();
    match rise {
        Some(0.0) | None => points.push((0.0, 0.0)),
        Some(rise) => points.extend(curve().map(|(share, db)| (share * rise, db))),
    }
    match (fall, end) {
        (None, None) if rise.is_some() => {}
        (None, _) => return refuse("`fade` needs `in`, or `out` with `end`, or all three"),
        (_, None) => return refuse("a fade out needs `end`, the time at which it reaches silence"),
        (Some(fall), Some(end)) => {
            let rise = rise.unwrap_or(0.0);
            if rise + fall > end + 1e-9 {
                return refuse("`in` and `out` together are longer than `end`");
            }
            let falling = curve().rev();
            points.extend(falling.map(|(share, db)| ((end - share * fall).max(rise), db)));
        }
    }
    let level = Value::Automated(Automation::Breakpoints(points.into()));
    Item::named("gain")
        .and_then(|gain| gain.with("db", level))
        .map_err(|problem| Flaw::new(statement.span, problem.message))
}

/// A raised cosine as `(share of the time, dB)`. Points crowd where the level in dB bends most.
fn curve() -> impl DoubleEndedIterator<Item = (f64, f64)> {
    (0..=SEGMENTS).map(|step| {
        let share = (f64::from(step) / f64::from(SEGMENTS)).powi(2);
        let db = 40.0 * (share * FRAC_PI_2).sin().log10();
        (share, db.max(SILENT_DB))
    })
}
