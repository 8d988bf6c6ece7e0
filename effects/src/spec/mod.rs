//! How an effect describes itself.

mod effect_spec;
mod param_spec;

pub use effect_spec::{Body, Category, EffectSpec};
pub(crate) use effect_spec::{Build, Container};
pub use param_spec::{Kind, Number, ParamSpec, Unit};
