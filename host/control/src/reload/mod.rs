//! Changes a rack into another while it sounds.
//!
//! A [`Reloader`], off the audio thread, knows what plays and turns each new description into a
//! [`Change`]. A [`ChangingRack`], on the audio thread, carries that out and gives it back to be dropped.
//! If only values differ, they glide. Otherwise the stages that stay hand their state to a
//! transition rack, in which each run that differs is crossfaded, and from there to the new rack.

mod align;
mod change;
mod outline;
mod script;
#[cfg(test)]
mod tests;
mod transition;

use baton_effects::{Description, Options, Problem, Report};
use baton_engine::{Format, Panel, Rack};

use change::Fade;
pub(crate) use change::{Change, ChangingRack, Control, Setting};
use outline::Outline;
use script::{Action, Step};
use transition::Transition;

/// A crossfade is over after this many seconds, plus the latency of its new stages.
const FADE_SECONDS: f64 = 0.1;
/// When a glide must start to be centred on the audible part of a crossfade.
const LATE_SECONDS: f64 = 0.045;

/// A description and the rack that it builds, not yet playing.
pub(crate) struct Candidate {
    outline: Outline,
    pub(crate) rack: Rack,
    pub(crate) report: Report,
}

impl Candidate {
    pub(crate) fn build(
        description: Description,
        format: Format,
        mut options: Options,
    ) -> Result<Self, Problem> {
        options.live = true;
        let (rack, report) = description.build(format, &options)?;
        let outline = Outline::new(description, &rack);
        Ok(Self {
            outline,
            rack,
            report,
        })
    }
}

/// The record of what a [`ChangingRack`] plays, or will once it has caught up.
pub(crate) struct Reloader {
    outline: Outline,
    /// The outline's panels, with the controls where they have since been set.
    panels: Vec<Panel>,
    options: Options,
}

impl Reloader {
    /// Gives the first rack to play. `options` are those that the candidate was built with.
    pub(crate) fn start(first: Candidate, mut options: Options) -> (Self, Rack) {
        options.live = true;
        let reloader = Self {
            panels: first.outline.panels.clone(),
            outline: first.outline,
            options,
        };
        (reloader, first.rack)
    }

    /// Gives a fresh rack to play, with the controls where they were. The candidate is this
    /// reloader's description, built for any format.
    pub(crate) fn restart(&mut self, mut same: Candidate) -> Rack {
        let stages = (0..self.panels.len()).map(|stage| (stage, stage));
        self.panels = self.carry_settings(stages, &same.outline);
        for (stage, (written, now)) in same.outline.panels.iter().zip(&self.panels).enumerate() {
            differences(stage, written, now).for_each(|set| set.apply(&mut same.rack, stage));
        }
        same.rack.reset();
        self.outline = same.outline;
        same.rack
    }

    /// Each stage's panel, with its controls where they are now.
    pub(crate) fn panels(&self) -> &[Panel] {
        &self.panels
    }

    /// Records a setting that is on its way to the rack. Reloads leave that control alone until its
    /// value in the description changes.
    pub(crate) fn note(&mut self, setting: Setting) {
        turn(&mut self.panels[setting.stage], setting);
    }

    /// Records that a stage has failed, so that the next reload replaces it.
    pub(crate) fn note_fault(&mut self, stage: usize) {
        if let Some(facts) = self.outline.stages.get_mut(stage) {
            facts.faulted = true;
        }
    }

    pub(crate) fn is_faulted(&self, stage: usize) -> bool {
        self.outline
            .stages
            .get(stage)
            .is_some_and(|facts| facts.faulted)
    }

    /// Plans the way to a candidate of the same input format. After an error nothing has changed.
    pub(crate) fn reload(&mut self, next: Candidate) -> Result<Box<Change>, Problem> {
        let Candidate { outline, rack, .. } = next;
        let script = script::compare(&self.outline, &outline);
        let panels = self.carry_settings(script.iter().filter_map(Step::kept), &outline);
        let change = if script.iter().any(|step| step.action == Action::Replace) {
            self.plan_fade(script, &outline, &panels, rack)?
        } else {
            let pairs = self.panels.iter().zip(&panels).enumerate();
            let settings = pairs.flat_map(|(stage, (from, to))| differences(stage, from, to));
            Change {
                settings: settings.collect(),
                fade: None,
            }
        };
        (self.outline, self.panels) = (outline, panels);
        Ok(Box::new(change))
    }

    /// `new`'s panels, but for controls that were set by hand and whose written value is the same.
    fn carry_settings(
        &self,
        pairs: impl Iterator<Item = (usize, usize)>,
        new: &Outline,
    ) -> Vec<Panel> {
        let mut panels = new.panels.clone();
        for (old_stage, stage) in pairs {
            let written = &self.outline.panels[old_stage];
            for setting in differences(stage, written, &self.panels[old_stage]) {
                let mut edits = differences(stage, written, &new.panels[stage]);
                if !edits.any(|edit| edit.control == setting.control) {
                    turn(&mut panels[stage], setting);
                }
            }
        }
        panels
    }

    fn plan_fade(
        &self,
        script: Vec<Step>,
        new: &Outline,
        panels: &[Panel],
        target: Rack,
    ) -> Result<Change, Problem> {
        let (old, format) = (&self.outline, target.input_format());
        let attempt = |script: Vec<Step>| {
            let transition = Transition::new(&script, old, new);
            let (rack, _) = transition.description.build(format, &self.options)?;
            Ok((script, transition, rack))
        };
        let everything = Step {
            action: Action::Replace,
            old: 0..old.stages.len(),
            new: 0..new.stages.len(),
        };
        let (script, transition, rack) = attempt(script::widen(script, old, new))
            .or_else(|_: Problem| attempt(vec![everything]))
            .map_err(|mut problem: Problem| {
                problem.item = None;
                problem
                    .message
                    .insert_str(0, "cannot hold the old and the new rack at once: ");
                problem
            })?;

        let (mut settings, mut late_settings) = (Vec::new(), Vec::new());
        for step in &script {
            if let Some((old_stage, stage)) = step.kept() {
                late_settings.extend(differences(stage, &self.panels[old_stage], &panels[stage]));
            } else if step.action == Action::Replace {
                for stage in step.new.clone() {
                    settings.extend(differences(stage, &new.panels[stage], &panels[stage]));
                }
            }
        }
        let frames = |seconds: f64| ((seconds + transition.wait) * f64::from(format.rate)) as u64;
        let fade = Fade {
            transition: rack,
            target,
            late_settings,
            late: frames(LATE_SECONDS),
            length: frames(FADE_SECONDS),
            into_target: transition.places.iter().copied().enumerate().collect(),
            into_transition: transition.inherited,
            places: transition.places,
        };
        Ok(Change {
            settings,
            fade: Some(fade),
        })
    }
}

/// The settings that make one panel of a stage read as another.
fn differences(stage: usize, from: &Panel, to: &Panel) -> impl Iterator<Item = Setting> {
    let params = (from.params.iter().zip(&to.params).enumerate())
        .filter(|(_, (from, to))| from.value != to.value)
        .map(|(index, (_, to))| (Control::Param(index), to.value));
    let bypass = (from.bypassed != to.bypassed).then(|| (Control::Bypass, f64::from(to.bypassed)));
    (params.chain(bypass)).map(move |(control, value)| Setting {
        stage,
        control,
        value,
    })
}

fn turn(panel: &mut Panel, setting: Setting) {
    match setting.control {
        Control::Param(index) => {
            let param = &mut panel.params[index];
            param.value = setting.value.clamp(param.min, param.max);
        }
        Control::Bypass => panel.bypassed = setting.value != 0.0,
    }
}
