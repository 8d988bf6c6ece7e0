//! The rack that plays while one gives way to another.

use std::ops::Range;

use baton_effects::{Description, Item};

use super::outline::Outline;
use super::script::{Action, Step};

/// Kept stages in their places, and a crossfade for each replacement.
pub(super) struct Transition {
    pub(super) description: Description,
    /// `(stage here, old stage)` for those that are kept and those that fade out.
    pub(super) inherited: Vec<(usize, usize)>,
    /// Where each stage of the new rack is.
    pub(super) places: Vec<usize>,
    /// The most that any crossfade waits for its new stages, in seconds.
    pub(super) wait: f64,
}

impl Transition {
    pub(super) fn new(script: &[Step], old: &Outline, new: &Outline) -> Self {
        let mut transition = Self {
            description: Description::new(),
            inherited: Vec::new(),
            places: Vec::new(),
            wait: 0.0,
        };
        for step in script {
            let description = &mut transition.description;
            match step.action {
                Action::Keep | Action::Open => {
                    let item = new.item(step.new.start).clone();
                    let place = match step.action {
                        Action::Open => description.open(item),
                        _ => description.push(item),
                    };
                    transition.inherited.push((place, step.old.start));
                    transition.places.push(place);
                }
                Action::NextBranch => {}
                Action::Close => description.close(),
                Action::Replace => transition.replace(step, old, new),
            }
        }
        transition
    }

    fn replace(&mut self, step: &Step, old: &Outline, new: &Outline) {
        self.description.open_crossfade();
        let outgoing = self.copy_as_chain(old, step.old.clone());
        self.inherited.extend(outgoing.zip(step.old.clone()));
        let incoming = self.copy_as_chain(new, step.new.clone());
        self.places.extend(incoming);
        self.description.close();

        let (mut stage, mut wait) = (step.new.start, 0.0);
        while stage < step.new.end {
            wait += new.latency_seconds(stage);
            stage = new.end(stage);
        }
        self.wait = self.wait.max(wait);
    }

    /// Appends a chain of whole stages, and says where they lie.
    fn copy_as_chain(&mut self, source: &Outline, stages: Range<usize>) -> Range<usize> {
        let chain = Item::named("chain").expect("the catalog has a chain");
        let first = self.description.open(chain) + 1;
        let mut ends = Vec::new();
        for stage in stages.clone() {
            self.description.open(source.item(stage).clone());
            ends.push(source.end(stage));
            while ends.pop_if(|end| *end == stage + 1).is_some() {
                self.description.close();
            }
        }
        self.description.close();
        first..first + stages.len()
    }
}
