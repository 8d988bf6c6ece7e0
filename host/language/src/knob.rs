//! A named value that drives any number of parameters.

use std::sync::Arc;

use baton_effects::Unit;

use crate::midi::MidiMapping;
use crate::source::Place;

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

/// A parameter's value as a function of its knob's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Curve {
    Times(f64),
    /// This, divided by the knob.
    Over(f64),
    /// From the knob's travel to the parameter's.
    Mapped(Travel, Travel),
}

impl Curve {
    pub(crate) fn at(self, knob: f64) -> f64 {
        match self {
            // Dividing by 1000 is exact where multiplying by 0.001 is not.
            Self::Times(0.001) => knob / 1000.0,
            Self::Times(factor) => knob * factor,
            Self::Over(dividend) => dividend / knob,
            Self::Mapped(from, to) => to.at(from.share(knob)),
        }
    }

    /// The knob's values that keep the parameter from `min` to `max`.
    pub(crate) fn domain(self, min: f64, max: f64) -> (f64, f64) {
        match self {
            Self::Times(factor) => (min / factor, max / factor),
            Self::Over(dividend) => (dividend / max, dividend / min.max(0.0)),
            Self::Mapped(knob, _) => (knob.from, knob.to),
        }
    }
}

/// The way from one value to another, which may be lower.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Travel {
    pub(crate) from: f64,
    pub(crate) to: f64,
    /// Whether it goes by equal ratios.
    pub(crate) logarithmic: bool,
}

impl Travel {
    /// It goes by equal ratios if `by_ratios` asks for that, and it does not reach 0.
    pub(crate) fn new((from, to): (f64, f64), by_ratios: bool) -> Self {
        Self {
            from,
            to,
            logarithmic: by_ratios && from * to > 0.0,
        }
    }

    pub(crate) fn at(self, share: f64) -> f64 {
        let Self { from, to, .. } = self;
        let value = if self.logarithmic {
            from * (to / from).powf(share)
        } else {
            from + (to - from) * share
        };
        value.clamp(from.min(to), from.max(to))
    }

    fn share(self, value: f64) -> f64 {
        let Self { from, to, .. } = self;
        if self.logarithmic {
            (value / from).ln() / (to / from).ln()
        } else {
            (value - from) / (to - from)
        }
    }
}
