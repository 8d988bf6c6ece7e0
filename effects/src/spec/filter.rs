//! An effect that is nothing but biquads, which the planner can fuse with its neighbours.

use super::setup::Setup;
use super::value::Value;
use crate::dsp::section::Section;

/// A filter's live values, as the engine numbers them.
pub(crate) type LiveValues = [f64; 4];

/// A filter, as a recipe for its sections.
pub(crate) struct Filter {
    pub(crate) sections: usize,
    pub(crate) is_automated: bool,
    pub(crate) design: Box<dyn Fn(LiveValues, usize) -> Section + Send>,
}

impl Filter {
    /// `design` gives the section at an index, from the values of the live parameters in `names`.
    /// It runs on the audio thread.
    pub(crate) fn new<const N: usize>(
        setup: &Setup<'_>,
        names: [&str; N],
        sections: usize,
        design: impl Fn([f64; N], usize) -> Section + Send + 'static,
    ) -> Self {
        let indices = names.map(|name| {
            let index = setup.live_names().position(|live| live == name);
            index.expect("a filter follows only its own live parameters")
        });
        Self {
            sections,
            is_automated: (setup.values.iter()).any(|value| matches!(value, Value::Automated(_))),
            design: Box::new(move |values, section| {
                design(indices.map(|index| values[index]), section)
            }),
        }
    }

    /// A filter of one section.
    pub(crate) fn single<const N: usize>(
        setup: &Setup<'_>,
        names: [&str; N],
        design: impl Fn([f64; N]) -> Section + Send + 'static,
    ) -> Self {
        Self::new(setup, names, 1, move |values, _| design(values))
    }
}
