//! The two ways in which a section runs.

use crate::dsp::biquad::{Biquad, Memory};
use crate::dsp::tuning::Solved;

/// A section's recurrence, which also says what its memory holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Direct(Biquad),
    StateVariable(Solved),
}

impl Form {
    #[inline(always)]
    pub(super) fn tick(&self, memory: &mut Memory, input: f64) -> f64 {
        match self {
            Self::Direct(biquad) => biquad.tick(memory, input),
            Self::StateVariable(solved) => solved.tick(memory, input),
        }
    }
}

/// One sample through every section.
#[inline(always)]
pub(super) fn tick(forms: &[Form], row: &mut [f64], input: f64) -> f64 {
    let sections = forms.iter().zip(row.as_chunks_mut().0);
    sections.fold(input, |sample, (form, memory)| form.tick(memory, sample))
}
