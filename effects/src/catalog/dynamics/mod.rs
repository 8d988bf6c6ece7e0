//! Compressors and their kin.

mod ballistics;
mod bass_hold;
pub(crate) mod compressor;
pub(crate) mod deesser;
pub(crate) mod denoise;
mod detector;
pub(crate) mod expander;
pub(crate) mod gate;
mod key;
mod knee;
pub(crate) mod leveller;
pub(crate) mod limiter;
mod lookahead;
mod tally;
pub(crate) mod tap;
pub(crate) mod transient;

pub use key::side_chain;
pub(crate) use key::side_chains;

use crate::spec::ParamSpec;

/// The deepest cut. Makers disagree about its sign, so either is taken.
const fn range(default_db: f64) -> ParamSpec {
    let summary = "the most that it turns down, with either sign";
    ParamSpec::db("range", summary, -200.0, 200.0).or(default_db)
}
