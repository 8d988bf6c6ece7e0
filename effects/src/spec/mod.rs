//! How an effect describes itself, and what it is given when it is built.

mod check;
mod clip;
mod effect_spec;
mod filter;
mod ledger;
pub mod limits;
mod param_spec;
mod problem;
mod recording;
mod setup;
mod table;
mod validate;
mod value;

pub use clip::Clip;
pub use effect_spec::{Body, Category, EffectSpec};
pub(crate) use effect_spec::{Build, Container};
pub(crate) use filter::{ENGAGED, Filter};
pub(crate) use ledger::Ledger;
pub use param_spec::{Kind, Number, ParamSpec, Unit};
pub use problem::Problem;
pub use recording::{Playback, Recording};
pub use setup::Setup;
pub use value::Value;

pub(crate) use crate::params;
