//! A stage's controls, and positions for them.

use baton_engine::{Panel, Rack};

/// Something on a stage's panel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Control {
    /// The parameter at this index.
    Param(usize),
    /// The bypass switch: 1 is bypassed, 0 is not.
    Bypass,
}

impl Control {
    /// Its name, if it is a parameter.
    pub(super) fn name(self, panel: &Panel) -> Option<&'static str> {
        match self {
            Self::Param(index) => Some(panel.params[index].name),
            Self::Bypass => None,
        }
    }

    /// The control of the same name on another panel.
    pub(super) fn translate(self, from: &Panel, to: &Panel) -> Option<Self> {
        (self.name(from)).map_or(Some(self), |name| to.find(name).map(Self::Param))
    }
}

/// A new position for a control. Stages are numbered as in the latest description.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Setting {
    pub(crate) stage: usize,
    pub(crate) control: Control,
    pub(crate) value: f64,
    /// The seconds that a stage which leaves bypass takes to be ready.
    pub(super) warm_up: f64,
    pub(crate) is_by_knob: bool,
}

impl Setting {
    pub(crate) fn new(stage: usize, control: Control, value: f64) -> Self {
        Self {
            stage,
            control,
            value,
            warm_up: 0.0,
            is_by_knob: false,
        }
    }

    pub(super) fn apply(self, rack: &mut Rack, place: usize) {
        match self.control {
            Control::Param(param) => rack.set(place, param, self.value),
            Control::Bypass => rack.bypass_warmly(place, self.value != 0.0, self.warm_up),
        }
    }
}

/// The settings that make one panel of a stage read as another.
pub(super) fn differences(stage: usize, from: &Panel, to: &Panel) -> impl Iterator<Item = Setting> {
    let params = (from.params.iter().zip(&to.params).enumerate())
        .filter(|(_, (from, to))| from.value != to.value)
        .map(|(index, (_, to))| (Control::Param(index), to.value));
    let bypass = (from.bypassed != to.bypassed).then(|| (Control::Bypass, f64::from(to.bypassed)));
    (params.chain(bypass)).map(move |(control, value)| Setting::new(stage, control, value))
}
