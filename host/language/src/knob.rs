//! A named value that drives any number of parameters.

use std::sync::Arc;

use baton_effects::Unit;

use crate::curve::Curve;
use crate::midi::MidiMapping;
use crate::quantity::Quantity;
use crate::source::{Place, Span};

/// A value that a rack declares with `knob` or `bpm`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Knob {
    /// The name by which it is set, in any letter case. Knobs in different files may share one.
    pub name: Arc<str>,
    /// The unit of its value and of its range.
    pub unit: Unit,
    /// Its value.
    pub value: f64,
    /// The least value: that of its `range`, or else the least that all of its parameters take.
    pub min: f64,
    /// The greatest value.
    pub max: f64,
    /// Where it sets something that cannot change while the rack runs. If so, nor can the knob.
    pub fixed_by: Option<Place>,
    /// The value in its own text, whatever a setting says, and where that is.
    pub(crate) written: (f64, Span),
    /// How a setting of it is read.
    pub(crate) quantity: Quantity,
    pub(crate) targets: Vec<Target>,
    pub(crate) midi: Option<MidiMapping>,
}

/// A live parameter that follows a knob.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Target {
    pub(crate) item: usize,
    pub(crate) param: &'static str,
    pub(crate) curve: Curve,
}

impl Knob {
    /// Each item and parameter that it drives, with the value that they have when it has this one.
    #[doc(hidden)]
    pub fn settings(&self, value: f64) -> impl Iterator<Item = (usize, &'static str, f64)> {
        (self.targets.iter()).map(move |target| (target.item, target.param, target.curve.at(value)))
    }

    /// The controller that turns it.
    #[doc(hidden)]
    pub fn midi(&self) -> Option<&MidiMapping> {
        self.midi.as_ref()
    }
}
