//! A description, with what building it showed about each stage.

use std::hash::{DefaultHasher, Hash, Hasher};

use baton_effects::{Body, Description, Item, Kind, Unit, Value};
use baton_engine::{Format, Panel, Rack};

/// The greatest change of a delay that glides. It bends the pitch by up to a half.
const LONGEST_GLIDE_MS: f64 = 10.0;

/// One side of a comparison. Stages are numbered as the description's items are.
pub(super) struct Outline {
    pub(super) description: Description,
    /// The values that the description gives, in each parameter's own unit.
    pub(super) panels: Vec<Panel>,
    pub(super) stages: Vec<Facts>,
}

pub(super) struct Facts {
    shape: Shape,
    /// A hash of the shape of each branch, from which a container sizes its own delays.
    branches: u64,
    /// Whether it has a tail, whose loss would be heard.
    pub(super) rings: bool,
    pub(super) faulted: bool,
    /// A hash of its effect, and its label or else its values.
    pub(super) identity: u64,
    /// A hash of all that is written in it, contents included.
    pub(super) text: u64,
}

#[derive(Clone, Copy, PartialEq)]
struct Shape {
    input: Format,
    output_channels: usize,
    latency: usize,
}

impl Outline {
    /// `rack` is what `description` builds.
    pub(super) fn new(description: Description, rack: &Rack) -> Self {
        let mut stages: Vec<_> = (description.items().iter().enumerate())
            .map(|(index, item)| Facts::new(item, rack, index))
            .collect();
        // Backwards, so that contents are complete before their container.
        for (index, item) in description.items().iter().enumerate().rev() {
            let Some(body) = item.effect().body() else {
                continue;
            };
            let children = || description.children(Some(index)).map(|at| &stages[at]);
            let shapes = children().map(|child| (child.shape.latency, child.shape.output_channels));
            let branches = match body {
                Body::Series => hash(shapes.map(|(latency, _)| latency).sum::<usize>()),
                _ => hash(shapes.collect::<Vec<_>>()),
            };
            let text = children().fold(stages[index].text, |text, child| hash((text, child.text)));
            let rings = stages[index].rings || children().any(|child| child.rings);
            let facts = &mut stages[index];
            (facts.branches, facts.text, facts.rings) = (branches, text, rings);
        }
        Self {
            panels: rack.panels().to_vec(),
            description,
            stages,
        }
    }

    pub(super) fn item(&self, stage: usize) -> &Item {
        &self.description.items()[stage]
    }

    /// The index after a stage and its contents.
    pub(super) fn end(&self, stage: usize) -> usize {
        self.description.contents(stage).end
    }

    pub(super) fn latency_seconds(&self, stage: usize) -> f64 {
        let Shape { input, latency, .. } = self.stages[stage].shape;
        latency as f64 / f64::from(input.rate)
    }

    /// Whether a running stage could carry on as `new`'s, given new values.
    pub(super) fn can_become(&self, stage: usize, new: &Self, new_stage: usize) -> bool {
        let (ours, theirs) = (&self.stages[stage], &new.stages[new_stage]);
        !ours.faulted
            && (ours.shape, ours.branches) == (theirs.shape, theirs.branches)
            && self.item(stage).is_built_like(new.item(new_stage))
            && !(ours.rings && self.would_chirp(stage, &new.panels[new_stage]))
    }

    /// Whether gliding to `new` would sweep a delay so fast that its pitch leaps.
    fn would_chirp(&self, stage: usize, new: &Panel) -> bool {
        let specs = self
            .item(stage)
            .effect()
            .params
            .iter()
            .filter(|spec| spec.live);
        let values = self.panels[stage].params.iter().zip(&new.params);
        specs.zip(values).any(|(spec, (from, to))| {
            matches!(spec.kind, Kind::Number(number) if number.unit == Unit::Milliseconds)
                && (from.value - to.value).abs() > LONGEST_GLIDE_MS
        })
    }
}

impl Facts {
    fn new(item: &Item, rack: &Rack, stage: usize) -> Self {
        let (input, outcome) = rack.shape(stage).expect("each item becomes a stage");
        let mut values = DefaultHasher::new();
        for value in item.values() {
            match value {
                Value::Number(number) | Value::Samples(number) => {
                    number.to_bits().hash(&mut values)
                }
                Value::List(list) => list.iter().for_each(|n| n.to_bits().hash(&mut values)),
                Value::Choice(word) => word.hash(&mut values),
                Value::Audio(clip) => clip.frames().hash(&mut values),
                _ => {}
            }
        }
        let (name, values) = (item.effect().name, values.finish());
        let label = item.label.as_deref().map(str::to_lowercase);
        Self {
            shape: Shape {
                input,
                output_channels: outcome.output.channels,
                latency: outcome.latency,
            },
            branches: 0,
            rings: outcome.tail.is_some(),
            faulted: false,
            identity: label
                .as_ref()
                .map_or(hash((name, values)), |label| hash((name, label))),
            text: hash((name, values, label, item.bypassed)),
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
