//! The audio thread's half of a reload. Nothing here allocates or frees.

use std::mem::swap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use baton_engine::{Fault, Rack};

use super::setting::Setting;
use super::transition::{Transition, twins_of};

/// One reload, ready for a [`ChangingRack`]. Once done it holds the retired racks, so it must be dropped
/// off the audio thread.
pub(crate) enum Change {
    Values(Vec<Setting>),
    Fade(Box<Fade>),
}

/// A change of structure. `transition` plays, and then `target`.
pub(crate) struct Fade {
    pub(super) plan: Arc<Plan>,
    pub(super) transition: Rack,
    pub(super) target: Rack,
    /// The pairs for `target` to adopt from `transition`.
    pub(super) into_target: Vec<(usize, usize)>,
    /// Whether it follows the last fade's transition, and not its target.
    pub(super) overtakes: bool,
    /// Settings for kept stages, which wait until the crossfades are heard.
    pub(super) late_settings: Vec<Setting>,
    /// Frames from the start until those settings, until the next change may begin, and until the end.
    pub(super) late: u64,
    pub(super) alone: u64,
    pub(super) length: u64,
    /// The frames after that for which its own old stages ring.
    pub(super) ring: u64,
}

/// What both threads know of a fade.
pub(super) struct Plan {
    pub(super) transition: Transition,
    /// Set by whichever comes first: the audio thread to go on to the target, or the other to
    /// overtake the transition. So both agree on the rack that the next change starts from.
    pub(super) is_claimed: AtomicBool,
}

impl Plan {
    pub(super) fn claim(&self) -> bool {
        !self.is_claimed.swap(true, Relaxed)
    }
}

impl Fade {
    /// Moves a control in the transition: in the stage, and in what is heard until that is ready.
    fn turn(&self, rack: &mut Rack, setting: Setting) {
        let Transition { places, twins, .. } = &self.plan.transition;
        let place = places[setting.stage];
        setting.apply(rack, place);
        for twin in twins_of(twins, setting.stage) {
            let panels = rack.panels();
            if let Some(control) = setting.control.translate(&panels[place], &panels[twin]) {
                Setting { control, ..setting }.apply(rack, twin);
            }
        }
    }

    fn make_late_settings(&mut self, rack: &mut Rack) {
        while let Some(setting) = self.late_settings.pop() {
            self.turn(rack, setting);
        }
    }
}

/// A running rack that can be changed while it sounds. *Audio thread.*
pub(crate) struct ChangingRack {
    rack: Rack,
    fade: Option<Box<Fade>>,
    /// The rack's position when the fade began, and when its last crossfade is over.
    began: u64,
    ends: u64,
    /// Its position when the last tail is over.
    rings: u64,
    /// Set while the rack does not run. Nothing of a change is heard then, so none takes any time.
    pub(crate) is_idle: bool,
    /// How many changes have begun.
    pub(crate) changes: u64,
}

impl ChangingRack {
    pub(crate) fn new(rack: Rack) -> Self {
        Self {
            rack,
            fade: None,
            began: 0,
            ends: 0,
            rings: 0,
            is_idle: false,
            changes: 0,
        }
    }

    /// The rack that plays. Its output channels and latency can differ from one call to the next.
    pub(crate) fn rack(&self) -> &Rack {
        &self.rack
    }

    pub(crate) fn rack_mut(&mut self) -> &mut Rack {
        &mut self.rack
    }

    fn now(&self) -> u64 {
        if self.is_idle {
            u64::MAX
        } else {
            self.rack.position()
        }
    }

    pub(crate) fn is_changing(&self) -> bool {
        self.fade.is_some()
    }

    /// Readies an idle rack to be heard from the start.
    pub(crate) fn wake(&mut self) {
        // A fade that is about to be overtaken counts on its clock.
        if std::mem::take(&mut self.is_idle) && self.fade.is_none() {
            self.rack.reset();
        }
    }

    /// Whether this change may begin now.
    pub(crate) fn admits(&self, change: &Change) -> bool {
        let needs_target = matches!(change, Change::Fade(next) if !next.overtakes);
        (self.fade.as_ref())
            .is_none_or(|fade| !needs_target && self.now() >= self.began + fade.alone)
    }

    /// Starts a change, and gives back any that is done with. Panics unless it is
    /// [admitted](Self::admits).
    pub(crate) fn begin(&mut self, change: Change) -> Option<Change> {
        assert!(self.admits(&change), "a change waits its turn");
        self.changes += 1;
        let mut fade = match change {
            Change::Values(ref settings) => {
                settings.iter().for_each(|&setting| self.set(setting));
                return Some(change);
            }
            Change::Fade(fade) => fade,
        };
        if let Some(overtaken) = &mut self.fade {
            overtaken.make_late_settings(&mut self.rack);
        }
        let (plan, transition) = (&fade.plan.transition, &mut fade.transition);
        transition.adopt(&mut self.rack, &plan.kept);
        transition.adopt(&mut self.rack, &plan.outgoing);
        // A failed stage fades out as the silence that it is.
        transition.adopt_faults(&mut self.rack, &plan.outgoing);
        swap(&mut self.rack, transition);
        for &crossfade in &plan.abandoned {
            self.rack.set(crossfade, 0, 1.0);
        }
        for &crossfade in &plan.cut {
            self.rack.set(crossfade, 1, 1.0);
        }
        self.began = self.rack.position();
        let earlier = if plan.ringing.is_empty() || self.fade.is_none() {
            0
        } else {
            self.rings
        };
        self.rings = earlier.max(self.began + fade.length + fade.ring);
        self.ends = (self.began + fade.length).max(if plan.carries { self.ends } else { 0 });
        self.fade.replace(fade).map(Change::Fade)
    }

    /// Call this between blocks. It gives back a fade once that is done.
    pub(crate) fn advance(&mut self) -> Option<Change> {
        let (now, fade) = (self.now(), &mut **self.fade.as_mut()?);
        if now >= self.began + fade.late {
            fade.make_late_settings(&mut self.rack);
        }
        if now < self.ends.max(self.rings) || !fade.plan.claim() {
            return None;
        }
        fade.target.adopt(&mut self.rack, &fade.into_target);
        swap(&mut self.rack, &mut fade.target);
        self.fade.take().map(Change::Fade)
    }

    /// Glides a control to a new position.
    pub(crate) fn set(&mut self, setting: Setting) {
        let Some(fade) = &mut self.fade else {
            return setting.apply(&mut self.rack, setting.stage);
        };
        (fade.late_settings)
            .retain(|late| (late.stage, late.control) != (setting.stage, setting.control));
        fade.turn(&mut self.rack, setting);
        // A stage that fails meanwhile hands nothing on.
        setting.apply(&mut fade.target, setting.stage);
    }

    /// The next unreported fault. A stage that fails during a fade starts afresh when that ends.
    pub(crate) fn take_fault(&mut self) -> Option<Fault> {
        let Some(fade) = &self.fade else {
            return self.rack.take_fault();
        };
        // The wait for tails is too long to keep quiet about one.
        if !(self.ends..self.rings).contains(&self.now()) {
            return None;
        }
        let mut fault = self.rack.take_fault()?;
        fault.stage = fade
            .plan
            .transition
            .places
            .binary_search(&fault.stage)
            .ok()?;
        Some(fault)
    }
}
