//! `fade`, which is a `gain` that follows breakpoints.

use std::f64::consts::FRAC_PI_2;

use baton_effects::{Item, Value};
use baton_engine::Automation;

use crate::diagnostic::Flaw;
use crate::source::Span;
use crate::statement::Statement;

/// The lowest level of `gain`.
const SILENT_DB: f64 = -200.0;
/// Straight lines in dB that make up one fade.
const SEGMENTS: u32 = 48;

/// The share of a fade that may be missing unnoticed, as it is when a length has been rounded.
const SLACK: f64 = 0.05;

/// When a fade happens, in seconds.
#[derive(Clone, Debug)]
pub(crate) struct Timing {
    span: Span,
    rise: Option<f64>,
    /// Its length and its end.
    fall: Option<(f64, f64)>,
}

impl Timing {
    pub(crate) fn of(statement: &Statement<'_>) -> Self {
        Self {
            span: statement.span,
            rise: statement.number("in"),
            fall: statement.number("out").zip(statement.number("end")),
        }
    }

    /// What is amiss, if audio of this length ends before the fade does.
    pub(crate) fn misfit(&self, seconds: f64) -> Option<Flaw> {
        let overruns = |&(length, end): &(f64, f64)| end - seconds > (SLACK * length).max(0.001);
        let rise = self.rise.map(|rise| (rise, rise)).filter(overruns);
        let (way, (length, end)) = match rise {
            Some(rise) => ("in", rise),
            None => ("out", self.fall.filter(overruns)?),
        };
        let fate = if end - length < seconds {
            "is cut short"
        } else {
            "is never heard"
        };
        let message =
            format!("this fade {way} {fate}: it ends at {end} s, and the audio at {seconds:.3} s");
        Some(
            Flaw::new(self.span, message)
                .help("its times count from the start of what is rendered"),
        )
    }
}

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
