//! Changes a rack into another while it sounds.
//!
//! A [`Reloader`], off the audio thread, knows what plays and turns each new description into a
//! [`Change`]. A [`ChangingRack`], on the audio thread, carries that out and gives it back to be dropped.
//! If only values differ, they glide. Otherwise the stages that stay hand their state to a
//! transition rack, in which each run that differs is crossfaded, and from there to the new rack.

mod align;
mod change;
mod lineage;
mod outline;
mod script;
mod setting;
pub(crate) mod spill;
#[cfg(test)]
mod tests;
mod transition;
mod warm_up;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use baton_effects::{Options, Problem, Report};
use baton_engine::{Format, GainReduction, Panel, Rack};
use baton_language::RackFile;

pub(crate) use change::{Change, ChangingRack};
use change::{Fade, Plan};
use outline::Outline;
use script::{Action, Step};
use setting::differences;
pub(crate) use setting::{Control, Setting};
use spill::Spill;
use transition::{SLOW_SECONDS, Transition};

/// A crossfade is over after this many seconds, plus the wait for its new stages.
const FADE_SECONDS: f64 = 0.1;
/// When a glide must start to be centred on the audible part of a crossfade.
const LATE_SECONDS: f64 = 0.045;
/// How many slow fades may follow each other with no break. The last holds the stages of them all.
const MOST_SLOW_FADES: usize = 8;

/// A description and the rack that it builds, not yet playing.
pub(crate) struct Candidate {
    outline: Outline,
    pub(crate) rack: Rack,
    pub(crate) report: Report,
}

impl Candidate {
    pub(crate) fn build(
        file: &RackFile,
        format: Format,
        mut options: Options,
    ) -> Result<Self, Problem> {
        options.live = true;
        let (rack, report) = file.description().build(format, &options)?;
        Ok(Self {
            outline: Outline::new(file, &rack),
            rack,
            report,
        })
    }

    /// Has its dynamics stages, and those of its successors, count their gain reduction.
    pub(crate) fn switch_meters_on(&mut self) {
        self.outline.is_metered = true;
        for (stage, meter) in self.rack.gain_meters() {
            self.outline.stages[stage].meter = Some((meter, Default::default()));
        }
    }

    /// Has it start with a control elsewhere than its description says.
    pub(crate) fn hold(&mut self, setting: Setting) {
        self.outline.hold(setting);
    }
}

/// Why a reload was not planned.
#[derive(Debug)]
pub(crate) enum Refusal {
    Rack(Problem),
    /// Too many are warming up.
    Busy,
}

/// The record of what a [`ChangingRack`] plays, or will once it has caught up.
pub(crate) struct Reloader {
    outline: Outline,
    options: Options,
    /// The latest fade, if it is slow.
    warming: Option<Warming>,
}

struct Warming {
    plan: Arc<Plan>,
    /// The slow fades with no break between them, this one included.
    count: usize,
    /// Whether the next edit can be made to its stages one by one. Not so if a crossfade belongs
    /// to no stage, or leaves more channels than the new rack has.
    is_divisible: bool,
}

impl Reloader {
    /// Gives the first rack to play. `options` are those that the candidate was built with.
    pub(crate) fn start(first: Candidate, mut options: Options) -> (Self, Rack) {
        options.live = true;
        let reloader = Self {
            outline: first.outline,
            options,
            warming: None,
        };
        (reloader, first.rack)
    }

    /// Gives a fresh rack to play, of any format, with the controls where they were.
    pub(crate) fn restart(&mut self, mut next: Candidate) -> Rack {
        self.hand_on_values(&mut next.outline);
        preset(&mut next.rack, &next.outline, |stage| stage);
        (self.outline, self.warming) = (next.outline, None);
        next.rack
    }

    /// Each stage's panel, with its controls where they are now.
    pub(crate) fn panels(&self) -> &[Panel] {
        &self.outline.panels
    }

    /// Records a setting that is on its way to the rack. Reloads leave that control alone until its
    /// value in the description changes. Gives the setting to send.
    pub(crate) fn note(&mut self, mut setting: Setting) -> Setting {
        let (outline, stage) = (&mut self.outline, setting.stage);
        let was_bypassed = outline.panels[stage].bypassed;
        outline.hold(setting);
        if was_bypassed && !outline.panels[stage].bypassed {
            setting.warm_up = warm_up::seconds(outline, stage..outline.end(stage), &self.options);
        }
        setting
    }

    /// Records a setting that has reached the rack in some other way.
    pub(crate) fn hold(&mut self, setting: Setting) {
        self.outline.hold(setting);
    }

    /// The controls that were set other than by a knob, each by its stage and, unless it is the
    /// bypass, its name.
    pub(crate) fn held(&self) -> impl Iterator<Item = (usize, Option<&'static str>, f64)> {
        let outline = &self.outline;
        let settings = (0..outline.stages.len()).flat_map(|stage| outline.held(stage));
        (settings.filter(|setting| !setting.is_by_knob)).map(|it| {
            (
                it.stage,
                it.control.name(&outline.panels[it.stage]),
                it.value,
            )
        })
    }

    /// Each metered stage's mean gain reduction in dB, since the last call.
    pub(crate) fn take_reductions(&mut self) -> Vec<(usize, f32)> {
        let stages = self.outline.stages.iter_mut().enumerate();
        Vec::from_iter(stages.filter_map(|(stage, facts)| {
            let (meter, last) = facts.meter.as_mut()?;
            let (now, before) = (meter.read(), *last);
            let sum = |reading: GainReduction| reading.mean_db * reading.frames as f64;
            *last = now;
            Some(match now.frames.saturating_sub(before.frames) {
                0 => (stage, 0.0),
                frames => (stage, ((sum(now) - sum(before)) / frames as f64) as f32),
            })
        }))
    }

    /// Records that a stage has failed, so that the next reload replaces it.
    pub(crate) fn note_fault(&mut self, stage: usize) {
        if let Some(facts) = self.outline.stages.get_mut(stage) {
            facts.faulted = true;
        }
    }

    pub(crate) fn channels(&self, stage: usize) -> (usize, usize) {
        let shape = self.outline.stages[stage].shape;
        (shape.input.channels, shape.output_channels)
    }

    pub(crate) fn is_faulted(&self, stage: usize) -> bool {
        self.outline
            .stages
            .get(stage)
            .is_some_and(|facts| facts.faulted)
    }

    /// Lets go of a slow fade that is over, and so of the old stages' files.
    pub(crate) fn tidy(&mut self) {
        self.warming
            .take_if(|warming| warming.plan.is_claimed.load(Relaxed));
    }

    /// Whether the latest fade is slow, and another need not wait for it.
    pub(crate) fn can_overtake(&self) -> bool {
        (self.warming.as_ref()).is_some_and(|warming| warming.count < MOST_SLOW_FADES)
    }

    /// Plans the way to a candidate of the same input format. After an error nothing has changed.
    pub(crate) fn reload(&mut self, next: Candidate) -> Result<Change, Refusal> {
        let Candidate {
            mut outline, rack, ..
        } = next;
        self.hand_on_values(&mut outline);
        let script = script::compare(&self.outline, &outline);
        let change = if script.iter().any(|step| step.action == Action::Replace) {
            let overtaken = self.warming.take().filter(|warming| warming.plan.claim());
            match self.plan_fade(script, &mut outline, rack, overtaken.as_ref()) {
                Ok(fade) => Change::Fade(Box::new(fade)),
                Err(refusal) => {
                    (overtaken.iter()).for_each(|fade| fade.plan.is_claimed.store(false, Relaxed));
                    self.warming = overtaken;
                    return Err(refusal);
                }
            }
        } else {
            outline.keep_meters(&script, &self.outline);
            Change::Values(edits(&script, &self.outline, &outline))
        };
        self.outline = outline;
        Ok(change)
    }

    fn hand_on_values(&self, new: &mut Outline) {
        let ancestors = lineage::ancestors(&self.outline, new);
        for (stage, ancestor) in ancestors.into_iter().enumerate() {
            if let Some(ancestor) = ancestor {
                new.inherit(stage, &self.outline, ancestor);
            }
        }
    }

    fn plan_fade(
        &mut self,
        script: Vec<Step>,
        new: &mut Outline,
        mut target: Rack,
        overtaken: Option<&Warming>,
    ) -> Result<Fade, Refusal> {
        let count = overtaken.map_or(0, |fade| fade.count) + 1;
        if count > MOST_SLOW_FADES {
            return Err(Refusal::Busy);
        }
        let (old, format) = (&self.outline, target.input_format());
        let playing = overtaken.map(|fade| &fade.plan.transition);
        // The last of a series leaves nothing to wait for.
        let may_ring = count < MOST_SLOW_FADES;
        let attempt = |script: Vec<Step>| {
            let (mut spills, mut wait) = (vec![None; script.len()], 0.0_f64);
            for (step, spill) in script.iter().zip(&mut spills) {
                if step.action == Action::Replace {
                    *spill = self.spill(step.old.clone(), playing).filter(|_| may_ring);
                    // The old tail covers the new one's build-up.
                    let is_exempt = |stage| {
                        spill.is_some() && spill::seconds(new, stage, &self.options).is_some()
                    };
                    wait =
                        wait.max(warm_up::waits(new, step.new.clone(), &self.options, is_exempt).1);
                }
            }
            let ring = spills
                .iter()
                .flatten()
                .fold(0.0, |longest, spill| spill.seconds.max(longest));
            let transition =
                Transition::new((&script, &spills), (old, new), playing, (wait, may_ring));
            let (rack, _) = transition.description.build(format, &self.options)?;
            Ok((script, wait, ring, transition, rack))
        };
        let everything = || {
            let (old, new) = (0..old.stages.len(), 0..new.stages.len());
            attempt(vec![Step::new(Action::Replace, old, new)])
        };
        let slow = playing.iter().flat_map(|playing| &playing.slow);
        let slow = Vec::from_iter(slow.map(|slow| slow.stages.clone()));
        let planned = match overtaken.is_none_or(|fade| fade.is_divisible) {
            true => attempt(script::widen(script, old, new, &slow)).or_else(|_| everything()),
            false => everything(),
        };
        let (script, wait, ring, transition, mut rack) =
            planned.map_err(|mut problem: Problem| {
                problem.item = None;
                (problem.message).insert_str(0, "cannot hold the old and the new rack at once: ");
                Refusal::Rack(problem)
            })?;
        preset(&mut rack, new, |stage| transition.places[stage]);
        preset(&mut target, new, |stage| stage);
        // A new stage's effect is the transition's, and brings its meter along.
        for (place, meter) in new
            .is_metered
            .then(|| rack.gain_meters())
            .into_iter()
            .flatten()
        {
            if let Ok(stage) = transition.places.binary_search(&place) {
                new.stages[stage].meter = Some((meter, Default::default()));
            }
        }
        new.keep_meters(&script, old);

        let frames = |seconds: f64| (seconds * f64::from(format.rate)) as u64;
        let fade = Fade {
            into_target: transition.places.iter().copied().enumerate().collect(),
            overtakes: overtaken.is_some(),
            late_settings: edits(&script, old, new),
            late: frames(LATE_SECONDS + wait),
            alone: frames(FADE_SECONDS + if wait > SLOW_SECONDS { 0.0 } else { wait }),
            length: frames(FADE_SECONDS + wait),
            ring: frames(ring),
            plan: Arc::new(Plan {
                transition,
                is_claimed: false.into(),
            }),
            transition: rack,
            target,
        };
        let slow = &fade.plan.transition.slow;
        self.warming = (!slow.is_empty()).then(|| Warming {
            plan: fade.plan.clone(),
            count,
            is_divisible: fade.transition.output_format() == fade.target.output_format()
                && slow
                    .iter()
                    .all(|slow| !slow.waits || !slow.stages.is_empty()),
        });
        Ok(fade)
    }

    /// How a run of old stages rings out, along with any earlier tails among them, if it does.
    fn spill(&self, run: Range<usize>, playing: Option<&Transition>) -> Option<Spill> {
        let (old, options) = (&self.outline, &self.options);
        let own = run.clone().filter_map(|stage| {
            let from = playing.map_or(stage, |playing| playing.places[stage]);
            Some((
                stage,
                Spill {
                    from,
                    seconds: spill::seconds(old, stage, options)?,
                },
            ))
        });
        let earlier = playing
            .iter()
            .flat_map(|playing| playing.ringing_within(run.clone()));
        let all = Vec::from_iter(own.chain(earlier));
        let &(first, Spill { from, .. }) = all.iter().min_by_key(|(_, spill)| spill.from)?;
        let seconds = all
            .iter()
            .map(|(_, spill)| spill.seconds)
            .sum::<f64>()
            .min(spill::LONGEST_SECONDS);
        spill::is_prompt(old, run, first, options).then_some(Spill { from, seconds })
    }
}

/// The settings that the kept stages need.
fn edits(script: &[Step], old: &Outline, new: &Outline) -> Vec<Setting> {
    let kept = script.iter().filter_map(Step::kept);
    Vec::from_iter(kept.flat_map(|(was, is)| differences(is, &old.panels[was], &new.panels[is])))
}

/// Gives a rack that has yet to play its live values. They must not glide from the written ones,
/// since a delay would keep what passed meanwhile.
fn preset(rack: &mut Rack, outline: &Outline, place: impl Fn(usize) -> usize) {
    let stages = 0..outline.stages.len();
    let mut held = stages.flat_map(|stage| outline.held(stage)).peekable();
    if held.peek().is_some() {
        held.for_each(|setting| setting.apply(rack, place(setting.stage)));
        rack.reset();
    }
}
