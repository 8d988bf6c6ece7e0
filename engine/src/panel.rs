//! What the outside world sees of a stage.

use std::sync::Arc;

use crate::Automation;

/// A number that can change while its stage runs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Param {
    /// The name by which it is set.
    pub name: &'static str,
    /// Its first value.
    pub value: f64,
    /// The least value. Anything set lower becomes this.
    pub min: f64,
    /// The greatest value. Anything set higher becomes this.
    pub max: f64,
    /// Whether it takes only whole numbers, and jumps to one that is set.
    #[doc(hidden)]
    pub stepped: bool,
    /// Set if it counts in beats: to the tempo for which its automation is written, if it has any.
    #[doc(hidden)]
    pub bpm: Option<f64>,
    pub(crate) logarithmic: bool,
    pub(crate) automation: Option<Automation>,
    pub(crate) is_mix: bool,
}

impl Param {
    /// A parameter with a first value and a range.
    pub fn new(name: &'static str, value: f64, min: f64, max: f64) -> Self {
        Self {
            name,
            value,
            min,
            max,
            stepped: false,
            bpm: None,
            logarithmic: false,
            automation: None,
            is_mix: false,
        }
    }

    /// The stage's dry/wet mix, in percent. The engine applies it, in step with the stage's latency,
    /// so the stage itself emits only the wet signal.
    pub fn mix(percent: f64) -> Self {
        Self {
            is_mix: true,
            ..Self::new("mix", percent, 0.0, 100.0)
        }
    }

    /// Moves by equal ratios, as suits a frequency. It has no effect unless the range is above 0.
    #[must_use]
    pub fn logarithmic(self) -> Self {
        Self {
            logarithmic: self.min > 0.0,
            ..self
        }
    }

    /// Follows `automation` until it is set.
    #[must_use]
    pub fn automated(self, automation: Automation) -> Self {
        Self {
            automation: Some(automation),
            ..self
        }
    }
}

/// A stage's front panel: its name, its parameters and its bypass switch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Panel {
    /// What kind of stage it is.
    pub name: Arc<str>,
    /// The name by which a [`Handle`](crate::Handle) finds it. Stages may share a label.
    pub label: Option<Arc<str>>,
    /// Its parameters, in the order that [`Effect::set`](crate::Effect::set) numbers them.
    pub params: Vec<Param>,
    /// Whether it starts bypassed.
    pub bypassed: bool,
}

impl Panel {
    /// A panel with no label and no parameters.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            label: None,
            params: Vec::new(),
            bypassed: false,
        }
    }

    /// The same panel with a label.
    #[must_use]
    pub fn labelled(self, label: &str) -> Self {
        Self {
            label: Some(label.into()),
            ..self
        }
    }

    /// The same panel with one more parameter.
    #[must_use]
    pub fn with(mut self, param: Param) -> Self {
        self.params.push(param);
        self
    }

    /// The index of the parameter with this name, in any letter case.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.params
            .iter()
            .position(|param| param.name.eq_ignore_ascii_case(name))
    }
}
