//! Every effect, declared once. Parsing, errors, the reference and the all-effects tests read this.

mod effect_spec;
mod param_spec;

pub use effect_spec::{Body, Category, EffectSpec};
pub(crate) use effect_spec::{Build, Container};
pub use param_spec::{Kind, Number, ParamSpec, Unit};

static CATALOG: &[&EffectSpec] = &[
    // Level and routing
    &crate::gain::GAIN,
    // Filters
    // Dynamics
    &crate::dynamics::limiter::LIMITER,
    // Time and modulation
    &crate::time::delay::DELAY,
    // Colour
    // Space
    // Containers
    &crate::containers::chain::CHAIN,
];

/// Every built-in effect, grouped by [`Category`].
pub fn catalog() -> &'static [&'static EffectSpec] {
    CATALOG
}

/// The effect with this name, in any letter case.
pub fn find_effect(name: &str) -> Option<&'static EffectSpec> {
    CATALOG
        .iter()
        .copied()
        .find(|effect| effect.name.eq_ignore_ascii_case(name))
}
