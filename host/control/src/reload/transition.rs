//! The rack that plays while one gives way to another.
//!
//! A crossfade whose new stages take long to warm up can be overtaken. The next transition then
//! carries it on if its stages all stay, and otherwise fades out whatever of it is being heard.
//! So can one whose old stages ring out.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use baton_effects::{Description, Item};

use super::outline::Outline;
use super::script::{Action, Step};
use super::spill::Spill;

/// A crossfade that waits longer than this many seconds can be overtaken.
pub(super) const SLOW_SECONDS: f64 = 0.05;
/// How many edits' tails may ring at once.
const MOST_RINGING: usize = 2;

/// Kept stages in their places, and a crossfade for each replacement. A *place* is an index here.
#[derive(Default)]
pub(super) struct Transition {
    pub(super) description: Description,
    /// `(place, index in the rack before)` for the stages that stay, and for the others.
    pub(super) kept: Vec<(usize, usize)>,
    pub(super) outgoing: Vec<(usize, usize)>,
    /// Where each stage of the new rack is.
    pub(super) places: Vec<usize>,
    /// `(new stage, place)`, in order, for each of a stage's old selves that may still be heard.
    pub(super) twins: Vec<(usize, usize)>,
    /// The slow crossfades, in order.
    pub(super) slow: Vec<Slow>,
    /// The places of earlier slow crossfades whose new stages are no longer wanted.
    pub(super) abandoned: Vec<usize>,
    /// Whether an earlier slow crossfade goes on.
    pub(super) carries: bool,
    /// The crossfades whose old stages ring out, and the places of those that must now stop.
    pub(super) ringing: Vec<Ringing>,
    pub(super) cut: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Ringing {
    place: usize,
    pub(super) seconds: f64,
    /// How many later edits have left something to ring.
    age: usize,
}

pub(super) struct Slow {
    place: usize,
    /// The stages of the new rack that it brings in.
    pub(super) stages: Range<usize>,
    /// The containers around it. This tells where it is, if it brings in nothing.
    depth: usize,
    /// Whether it is slow to begin, and not just to end.
    pub(super) waits: bool,
    spills: bool,
}

struct Writer<'a> {
    old: &'a Outline,
    new: &'a Outline,
    /// The transition to `old`, if that still plays.
    playing: Option<&'a Transition>,
    /// Its slow crossfades that bring in nothing, and have yet to be passed.
    removals: VecDeque<&'a Slow>,
    /// The kept containers that are open.
    depth: usize,
    next: Transition,
}

impl Transition {
    /// Every crossfade waits `wait` seconds, so that an edit is never heard by halves. No
    /// replacement may cover only a part of a slow crossfade of `playing`. There is an entry in
    /// `spills` for each step. Unless `may_ring`, earlier tails are cut.
    pub(super) fn new(
        (script, spills): (&[Step], &[Option<Spill>]),
        (old, new): (&Outline, &Outline),
        playing: Option<&Self>,
        (wait, may_ring): (f64, bool),
    ) -> Self {
        let slow = playing.iter().flat_map(|playing| &playing.slow);
        let mut writer = Writer {
            old,
            new,
            playing,
            removals: slow.filter(|slow| slow.stages.is_empty()).collect(),
            depth: 0,
            next: Self::default(),
        };
        let mut carried = 0..0;
        for (step, &spill) in script.iter().zip(spills) {
            if carried.contains(&step.old.start) {
                continue;
            }
            match step.action {
                Action::Replace if writer.is_everything(step) => writer.removals.clear(),
                Action::Close => writer.carry_removals(step.old.end, step.new.end),
                _ => writer.carry_removals(step.old.start, step.new.start),
            }
            match (step.action, writer.slow_at(step.old.start)) {
                (Action::Keep | Action::Open, Some(slow)) => {
                    writer.carry(slow, step.new.start);
                    carried = slow.stages.clone();
                }
                (Action::Keep | Action::Open, None) => writer.keep(step),
                (Action::NextBranch, _) => {}
                (Action::Close, _) => {
                    writer.next.description.close();
                    writer.depth -= 1;
                }
                (Action::Replace, _) => writer.replace(step, wait, spill),
            }
        }
        writer.carry_removals(old.stages.len(), new.stages.len());
        writer.finish(script, may_ring)
    }

    /// What rings from earlier edits among these of its stages, each with the stage that it is before.
    pub(super) fn ringing_within(
        &self,
        stages: Range<usize>,
    ) -> impl Iterator<Item = (usize, Spill)> {
        let is_all = stages.len() == self.places.len();
        self.slow.iter().filter_map(move |slow| {
            let start = slow.stages.start;
            // A removal at either end of the stages stays outside their crossfade.
            let is_within =
                stages.contains(&start) && (start > stages.start || !slow.stages.is_empty());
            let ringing = self
                .ringing
                .iter()
                .find(|ringing| ringing.place == slow.place)?;
            let (from, seconds) = (slow.place, ringing.seconds);
            (is_all || is_within).then_some((start, Spill { from, seconds }))
        })
    }
}

impl<'a> Writer<'a> {
    /// Whether a step replaces all of a transition that plays.
    fn is_everything(&self, step: &Step) -> bool {
        self.playing.is_some() && step.old.len() == self.old.stages.len()
    }

    /// Where an old stage is in the rack that plays.
    fn origin(&self, stage: usize) -> usize {
        self.playing.map_or(stage, |playing| playing.places[stage])
    }

    /// The slow crossfade that starts with this old stage.
    fn slow_at(&self, stage: usize) -> Option<&'a Slow> {
        let all = &self.playing?.slow;
        let later = &all[all.partition_point(|slow| slow.stages.start < stage)..];
        (later.iter().take_while(|slow| slow.stages.start == stage))
            .find(|slow| !slow.stages.is_empty())
    }

    /// The next removal, if it lies before this old stage and this deep in replaced containers.
    fn take_removal(&mut self, stage: usize, deeper: usize) -> Option<&'a Slow> {
        let here = (stage, self.depth + deeper);
        self.removals
            .pop_front_if(|slow| (slow.stages.start, slow.depth) == here)
    }

    fn carry_removals(&mut self, old_stage: usize, new_stage: usize) {
        while let Some(removal) = self.take_removal(old_stage, 0) {
            self.carry(removal, new_stage);
        }
    }

    fn keep(&mut self, step: &Step) {
        let item = self.new.item(step.new.start).clone();
        let place = match step.action {
            Action::Open => self.next.description.open(item),
            _ => self.next.description.push(item),
        };
        self.depth += usize::from(step.action == Action::Open);
        self.next.kept.push((place, self.origin(step.old.start)));
        self.next.places.push(place);
    }

    /// Lets a slow crossfade go on. Its stages are now numbered from `first`.
    fn carry(&mut self, slow: &Slow, first: usize) {
        let place = self.copy_playing(slow.place);
        for stage in slow.stages.clone() {
            (self.next.places).push(place + self.origin(stage) - slow.place);
        }
        let stages = first..first + slow.stages.len();
        self.next.slow.push(Slow {
            place,
            stages,
            ..*slow
        });
        self.next.carries = true;
    }

    fn replace(&mut self, step: &Step, wait: f64, spill: Option<Spill>) {
        let seconds = spill.map_or(0.0, |spill| spill.seconds);
        let place = self.next.description.open_crossfade_after(wait, seconds);
        self.next.description.open(chain());
        let mut gate = spill.map(|spill| spill.from);
        if spill.is_some() {
            self.next.description.open_fade_out(wait);
            self.next.ringing.push(Ringing {
                place,
                seconds,
                age: 0,
            });
        }
        match self.playing.filter(|_| self.is_everything(step)) {
            // The whole of it, since a crossfade that brings in nothing belongs to no stage.
            Some(playing) => {
                for place in playing.description.children(None) {
                    self.open_gate(&mut gate, place);
                    self.copy_playing(place);
                }
            }
            None => self.copy_old(step.old.clone(), &mut gate),
        }
        if gate.is_some() {
            self.next.description.close();
        }
        let description = &mut self.next.description;
        description.close();
        let (first, mut stage) = (description.open(chain()) + 1, step.new.start);
        while stage < step.new.end {
            description.push_copy(&self.new.description, stage);
            stage = self.new.end(stage);
        }
        description.close();
        description.close();
        self.next.places.extend(first..first + step.new.len());
        if wait > SLOW_SECONDS || spill.is_some() {
            self.next.slow.push(Slow {
                place,
                stages: step.new.clone(),
                depth: self.depth,
                waits: wait > SLOW_SECONDS,
                spills: spill.is_some(),
            });
        }
    }

    /// Ends the fade-out, if what is at this place of the rack that plays holds the gate's.
    fn open_gate(&mut self, gate: &mut Option<usize>, place: usize) {
        let playing = self
            .playing
            .map_or(&self.old.description, |playing| &playing.description);
        if gate
            .take_if(|gate| *gate < playing.contents(place).end)
            .is_some()
        {
            self.next.description.close();
        }
    }

    /// Appends whole old stages, with any slow crossfades among them.
    fn copy_old(&mut self, stages: Range<usize>, gate: &mut Option<usize>) {
        let (mut stage, mut ends) = (stages.start, Vec::new());
        while stage < stages.end {
            let slow = self.take_removal(stage, ends.len()).or(self.slow_at(stage));
            self.open_gate(gate, slow.map_or(self.origin(stage), |slow| slow.place));
            if let Some(slow) = slow {
                self.copy_playing(slow.place);
                stage = slow.stages.end;
            } else {
                let place = self.next.description.open(self.old.item(stage).clone());
                self.next.outgoing.push((place, self.origin(stage)));
                ends.push(self.old.end(stage));
                stage += 1;
            }
            while ends.last() == Some(&stage) {
                while let Some(removal) = self.take_removal(stage, ends.len()) {
                    self.copy_playing(removal.place);
                }
                ends.pop();
                self.next.description.close();
            }
        }
    }

    /// Appends what is at a place of the transition that plays, and gives its new place.
    fn copy_playing(&mut self, origin: usize) -> usize {
        let source = &self.playing.expect("a transition plays").description;
        let place = self.next.description.items().len();
        self.next.description.push_copy(source, origin);
        (self.next.outgoing).extend((place..).zip(origin..source.contents(origin).end));
        place
    }

    fn finish(mut self, script: &[Step], may_ring: bool) -> Transition {
        let pairs = self.next.kept.iter().chain(&self.next.outgoing);
        let moved: HashMap<_, _> = pairs.map(|&(place, origin)| (origin, place)).collect();
        let (mut was, mut stays) = (
            vec![None; self.new.stages.len()],
            vec![false; self.old.stages.len()],
        );
        for (old_stage, stage) in script.iter().filter_map(Step::kept) {
            (was[stage], stays[old_stage]) = (Some(old_stage), true);
        }
        let earlier = self.playing.map_or(&[][..], |playing| &playing.twins);
        for (stage, facts) in self.new.stages.iter().enumerate() {
            let replaced = (facts.ancestor).filter(|&old| was[stage].is_none() && !stays[old]);
            let Some(old) = was[stage].or(replaced) else {
                continue;
            };
            let origins = twins_of(earlier, old).chain(replaced.map(|old| self.origin(old)));
            // A twin in a quick crossfade has gone by now.
            let places = origins.filter_map(|origin| moved.get(&origin));
            self.next.twins.extend(places.map(|&place| (stage, place)));
        }
        for slow in self.playing.iter().flat_map(|playing| &playing.slow) {
            if slow.waits && (slow.stages.is_empty() || !stays[slow.stages.start]) {
                let place = moved[&slow.place];
                self.next.abandoned.push(place);
                // Its fade-out lies within its first chain.
                self.next.abandoned.extend(slow.spills.then_some(place + 2));
            }
        }
        let ageing = usize::from(!self.next.ringing.is_empty());
        for earlier in self.playing.iter().flat_map(|playing| &playing.ringing) {
            let (place, age) = (moved[&earlier.place], earlier.age + ageing);
            match may_ring && age < MOST_RINGING {
                true => self.next.ringing.push(Ringing {
                    place,
                    age,
                    ..*earlier
                }),
                false => self.next.cut.push(place),
            }
        }
        self.next
    }
}

/// The places of a stage's old selves. *Audio thread.*
pub(super) fn twins_of(twins: &[(usize, usize)], stage: usize) -> impl Iterator<Item = usize> {
    let later = twins[twins.partition_point(|twin| twin.0 < stage)..].iter();
    later.map_while(move |&(of, place)| (of == stage).then_some(place))
}

fn chain() -> Item {
    Item::named("chain").expect("the catalog has a chain")
}
