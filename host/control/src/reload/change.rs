//! The audio thread's half of a reload. Nothing here allocates or frees.

use std::mem::swap;

use baton_engine::{Fault, Rack};

/// Something on a stage's panel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Control {
    /// The parameter at this index.
    Param(usize),
    /// The bypass switch: 1 is bypassed, 0 is not.
    Bypass,
}

/// A new position for a control. Stages are numbered as in the latest description.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Setting {
    pub(crate) stage: usize,
    pub(crate) control: Control,
    pub(crate) value: f64,
}

impl Setting {
    pub(super) fn apply(self, rack: &mut Rack, place: usize) {
        match self.control {
            Control::Param(param) => rack.set(place, param, self.value),
            Control::Bypass => rack.bypass(place, self.value != 0.0),
        }
    }
}

/// One reload, ready for a [`ChangingRack`]. Once done it holds the retired racks, so it must be dropped
/// off the audio thread.
pub(crate) struct Change {
    pub(super) settings: Vec<Setting>,
    pub(super) fade: Option<Fade>,
}

/// A change of structure. `transition` plays, and then `target`.
pub(super) struct Fade {
    pub(super) transition: Rack,
    pub(super) target: Rack,
    /// The pairs for each rack to adopt from the one before.
    pub(super) into_transition: Vec<(usize, usize)>,
    pub(super) into_target: Vec<(usize, usize)>,
    /// Where each of `target`'s stages is in `transition`.
    pub(super) places: Vec<usize>,
    /// Settings for kept stages, which wait until the crossfades are heard.
    pub(super) late_settings: Vec<Setting>,
    /// Frames from the start until those settings, and until the end.
    pub(super) late: u64,
    pub(super) length: u64,
}

/// A running rack that can be changed while it sounds. *Audio thread.*
pub(crate) struct ChangingRack {
    rack: Rack,
    change: Option<Box<Change>>,
    /// The rack's position when the change began.
    began: u64,
}

impl ChangingRack {
    pub(crate) fn new(rack: Rack) -> Self {
        Self {
            rack,
            change: None,
            began: 0,
        }
    }

    /// The rack that plays. Its output channels and latency can differ from one call to the next.
    pub(crate) fn rack(&self) -> &Rack {
        &self.rack
    }

    pub(crate) fn rack_mut(&mut self) -> &mut Rack {
        &mut self.rack
    }

    pub(crate) fn is_changing(&self) -> bool {
        self.change.is_some()
    }

    /// Starts a change. Panics unless [`advance`](Self::advance) has given back the last one.
    pub(crate) fn begin(&mut self, mut change: Box<Change>) {
        assert!(self.change.is_none(), "one change at a time");
        if let Some(fade) = &mut change.fade {
            fade.transition.adopt(&mut self.rack, &fade.into_transition);
            swap(&mut self.rack, &mut fade.transition);
        }
        for setting in &change.settings {
            let fade = change.fade.as_ref();
            let place = fade.map_or(setting.stage, |fade| fade.places[setting.stage]);
            setting.apply(&mut self.rack, place);
        }
        (self.change, self.began) = (Some(change), self.rack.position());
    }

    /// Call this between blocks. It gives back the change once that is done.
    pub(crate) fn advance(&mut self) -> Option<Box<Change>> {
        if let Some(fade) = &mut self.change.as_mut()?.fade {
            let elapsed = self.rack.position() - self.began;
            if elapsed >= fade.late {
                for setting in fade.late_settings.drain(..) {
                    setting.apply(&mut self.rack, fade.places[setting.stage]);
                }
            }
            if elapsed < fade.length {
                return None;
            }
            fade.target.adopt(&mut self.rack, &fade.into_target);
            swap(&mut self.rack, &mut fade.target);
        }
        self.change.take()
    }

    fn fade(&self) -> Option<&Fade> {
        self.change.as_ref()?.fade.as_ref()
    }

    /// Glides a control to a new position.
    pub(crate) fn set(&mut self, setting: Setting) {
        let place = self
            .fade()
            .map_or(setting.stage, |fade| fade.places[setting.stage]);
        setting.apply(&mut self.rack, place);
    }

    /// The next unreported fault. A stage that fails during a fade starts afresh when that ends.
    pub(crate) fn take_fault(&mut self) -> Option<Fault> {
        match self.fade() {
            Some(_) => None,
            None => self.rack.take_fault(),
        }
    }
}
