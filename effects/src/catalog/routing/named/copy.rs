//! `Copy:`

use baton_engine::Stage;

use super::names::{Names, SPARE, TARGETS, words};
use crate::catalog::routing::matrix::{Row, stage};
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup};

/// The source that is no channel, but always 1.
pub const CONSTANT: &str = "1.0";

/// `matrix`, for names. `targets` includes its own.
pub static COPY: EffectSpec = EffectSpec::new(
    "matrix",
    Category::Routing,
    "Replaces named channels by sums of others, all at once",
    build,
)
.with_params(&[
    ParamSpec::label("to", "each term's target; a run of one name is a sum"),
    ParamSpec::label("from", "each term's source"),
    ParamSpec::plain("gains", "each term's factor", -1000.0, 1000.0).list(),
    TARGETS,
    SPARE,
]);

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let names = Names::new(setup)?;
    let mut rows: Vec<_> = (0..setup.format().channels).map(Row::copy).collect();
    let terms = words(setup, "to").zip(words(setup, "from"));
    let mut last = "";
    for ((to, from), &gain) in terms.zip(setup.list("gains")) {
        let Some(row) = names.find(to).map(|index| &mut rows[index]) else {
            return Err(Problem::with_param(
                "to",
                format!("{to} is not among `targets`"),
            ));
        };
        if std::mem::replace(&mut last, to) != to {
            *row = Row::default();
        }
        if from == CONSTANT {
            row.offset += gain as f32;
        } else if let Some(source) = names.find(from) {
            row.terms.push((source, gain as f32));
        } else {
            let message = format!("the audio here has no channel {from}, so it counts as silence");
            setup.warn("from", message);
        }
    }
    stage(setup, rows)
}
