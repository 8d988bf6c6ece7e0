//! The rack that plays while one gives way to another.
//!
//! A crossfade whose new stages take long to warm up can be overtaken. The next transition then
//! carries it on if its stages all stay, and otherwise fades out whatever of it is being heard.

use std::collections::HashMap;
use std::ops::Range;

use baton_effects::{Description, Item};

use super::outline::Outline;
use super::script::{Action, Step};

/// A crossfade that waits longer than this many seconds can be overtaken.
pub(super) const SLOW_SECONDS: f64 = 0.05;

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
}

pub(super) struct Slow {
    place: usize,
    /// The stages of the new rack that it brings in.
    pub(super) stages: Range<usize>,
}

struct Writer<'a> {
    old: &'a Outline,
    new: &'a Outline,
    /// The transition to `old`, if that still plays.
    playing: Option<&'a Transition>,
    next: Transition,
}

impl Transition {
    /// Every crossfade waits `wait` seconds, so that an edit is never heard by halves. No
    /// replacement may cover only a part of a slow crossfade of `playing`.
    pub(super) fn new(
        script: &[Step],
        (old, new): (&Outline, &Outline),
        playing: Option<&Self>,
        wait: f64,
    ) -> Self {
        let mut writer = Writer {
            old,
            new,
            playing,
            next: Self::default(),
        };
        let mut carried = 0..0;
        for step in script {
            if carried.contains(&step.old.start) {
                continue;
            }
            match (step.action, writer.slow_at(step.old.start)) {
                (Action::Keep | Action::Open, Some(slow)) => {
                    writer.carry(slow, step.new.start);
                    carried = slow.stages.clone();
                }
                (Action::Keep | Action::Open, None) => writer.keep(step),
                (Action::NextBranch, _) => {}
                (Action::Close, _) => writer.next.description.close(),
                (Action::Replace, _) => writer.replace(step, wait),
            }
        }
        writer.finish(script)
    }
}

impl<'a> Writer<'a> {
    /// Where an old stage is in the rack that plays.
    fn origin(&self, stage: usize) -> usize {
        self.playing.map_or(stage, |playing| playing.places[stage])
    }

    /// The slow crossfade that starts with this old stage.
    fn slow_at(&self, stage: usize) -> Option<&'a Slow> {
        let all = &self.playing?.slow;
        let at = all.binary_search_by_key(&stage, |slow| slow.stages.start);
        Some(&all[at.ok()?])
    }

    fn keep(&mut self, step: &Step) {
        let item = self.new.item(step.new.start).clone();
        let place = match step.action {
            Action::Open => self.next.description.open(item),
            _ => self.next.description.push(item),
        };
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
        self.next.slow.push(Slow { place, stages });
        self.next.carries = true;
    }

    fn replace(&mut self, step: &Step, wait: f64) {
        let place = self.next.description.open_crossfade_after(wait);
        self.next.description.open(chain());
        match self.playing {
            // The whole of it, since a crossfade that brings in nothing belongs to no stage.
            Some(playing) if step.old.len() == self.old.stages.len() => {
                for place in playing.description.children(None) {
                    self.copy_playing(place);
                }
            }
            _ => self.copy_old(step.old.clone()),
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
        if wait > SLOW_SECONDS {
            let stages = step.new.clone();
            self.next.slow.push(Slow { place, stages });
        }
    }

    /// Appends whole old stages, with any slow crossfades that are bringing them in.
    fn copy_old(&mut self, stages: Range<usize>) {
        let (mut stage, mut ends) = (stages.start, Vec::new());
        while stage < stages.end {
            if let Some(slow) = self.slow_at(stage) {
                self.copy_playing(slow.place);
                stage = slow.stages.end;
            } else {
                let place = self.next.description.open(self.old.item(stage).clone());
                self.next.outgoing.push((place, self.origin(stage)));
                ends.push(self.old.end(stage));
                stage += 1;
            }
            while ends.pop_if(|end| *end == stage).is_some() {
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

    fn finish(mut self, script: &[Step]) -> Transition {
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
            if slow.stages.is_empty() || !stays[slow.stages.start] {
                self.next.abandoned.push(moved[&slow.place]);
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
