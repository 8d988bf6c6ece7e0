//! Where a rack's knobs stand.

use baton_engine::Panel;
use baton_language::{Knob, RackFile};

use crate::error::Error;
use crate::reload::{Control, Setting};

pub(crate) struct Knobs {
    all: Vec<Knob>,
    /// Whether each has been turned since its written value last changed.
    turned: Vec<bool>,
}

impl Knobs {
    pub(crate) fn new(file: &RackFile) -> Self {
        Self {
            all: file.knobs().to_vec(),
            turned: vec![false; file.knobs().len()],
        }
    }

    pub(crate) fn all(&self) -> &[Knob] {
        &self.all
    }

    /// The indices of those with this name.
    pub(crate) fn named(&self, name: &str) -> Vec<usize> {
        let name = name.to_lowercase();
        Vec::from_iter((0..self.all.len()).filter(|&at| self.all[at].name.to_lowercase() == name))
    }

    /// The knobs of `new`, each turned as the one of `old` that is written alike.
    pub(crate) fn carried(&self, old: &RackFile, new: &RackFile) -> Self {
        let mut next = Self::new(new);
        for was in (0..self.all.len()).filter(|&was| self.turned[was]) {
            let written = &old.knobs()[was];
            for is in next.named(&written.name) {
                if (new.knobs()[is].unit, new.knobs()[is].value) == (written.unit, written.value) {
                    // It stops at the end of a range that has shrunk.
                    let _ = next.turn(is, self.all[was].value);
                }
            }
        }
        next
    }

    /// Moves one as far toward `value` as it can go.
    pub(crate) fn turn(&mut self, index: usize, value: f64) -> Result<(), Error> {
        let knob = &mut self.all[index];
        let (name, min, max) = (knob.name.to_string(), knob.min, knob.max);
        if let Some(place) = knob.fixed_by.clone() {
            return Err(Error::FixedKnob { name, place });
        }
        if !value.is_nan() {
            (knob.value, self.turned[index]) = (value.clamp(min, max), true);
        }
        match (min..=max).contains(&value) {
            true => Ok(()),
            false => Err(Error::KnobOutOfRange {
                name,
                value,
                min,
                max,
            }),
        }
    }

    /// What one asks of the stages, if it has been turned.
    pub(crate) fn settings(&self, index: usize, panels: &[Panel]) -> impl Iterator<Item = Setting> {
        let knob = &self.all[index];
        let settings = self.turned[index].then(|| knob.settings(knob.value));
        settings
            .into_iter()
            .flatten()
            .filter_map(|(stage, name, value)| {
                let mut setting =
                    Setting::new(stage, Control::Param(panels[stage].find(name)?), value);
                setting.is_by_knob = true;
                Some(setting)
            })
    }
}
