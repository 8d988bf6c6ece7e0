//! A description, with what building it showed about each stage.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use baton_effects::{Body, Description, Item, Kind, Unit, Value};
use baton_engine::{Format, GainMeter, GainReduction, Panel, Rack, Tail};
use baton_language::RackFile;

use super::script::Step;
use super::setting::{Control, Setting};

/// The greatest change of a delay that glides. It bends the pitch by up to a half.
const LONGEST_GLIDE_MS: f64 = 10.0;

/// One side of a comparison. Stages are numbered as the description's items are.
pub(super) struct Outline {
    pub(super) description: Description,
    /// The controls as they stand: held, or else as the description gives them.
    pub(super) panels: Vec<Panel>,
    pub(super) stages: Vec<Facts>,
    pub(super) is_metered: bool,
}

pub(super) struct Facts {
    pub(super) shape: Shape,
    /// A hash of the shape of each branch, from which a container sizes its own delays.
    branches: u64,
    pub(super) tail: Option<Tail>,
    /// Whether it or anything in it has a tail, whose loss would be heard.
    pub(super) rings: bool,
    pub(super) faulted: bool,
    /// A hash of its effect, and its label or else its values.
    pub(super) identity: u64,
    /// A hash of all that is written in it, contents included.
    pub(super) text: u64,
    /// A hash of its contents alone.
    contents: u64,
    /// Hashes of its values, of the first alone, and of the MIDI controllers that it listens to.
    pub(super) values: u64,
    pub(super) first_value: u64,
    pub(super) midi: Option<u64>,
    /// The stage that it was in the rack before.
    pub(super) ancestor: Option<usize>,
    /// The meter of the effect that plays it, and the last reading.
    pub(super) meter: Option<(GainMeter, GainReduction)>,
    /// The controls that were set while it played.
    held: BTreeMap<Control, f64>,
    /// Those of them that a knob set last. The next rack gets these from its own knobs.
    turned: BTreeSet<Control>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    pub(super) input: Format,
    pub(super) output_channels: usize,
    latency: usize,
}

impl Outline {
    /// `rack` is what `file` builds.
    pub(super) fn new(file: &RackFile, rack: &Rack) -> Self {
        let description = file.description().clone();
        let mut stages: Vec<_> = (description.items().iter().enumerate())
            .map(|(index, item)| Facts::new(item, rack, index))
            .collect();
        for mapping in file.midi() {
            let midi = &mut stages[mapping.item].midi;
            *midi = Some(hash((*midi, mapping.cc, mapping.channel)));
        }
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
            let contents = children().fold(0, |text, child| hash((text, child.text)));
            let rings = stages[index].rings || children().any(|child| child.rings);
            let facts = &mut stages[index];
            (facts.branches, facts.contents, facts.rings) = (branches, contents, rings);
            facts.text = hash((facts.text, contents));
        }
        Self {
            panels: rack.panels().to_vec(),
            description,
            stages,
            is_metered: false,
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

    /// Moves a control, and records that it is no longer as written.
    pub(super) fn hold(&mut self, setting: Setting) {
        let (panel, mut value) = (&mut self.panels[setting.stage], setting.value);
        match setting.control {
            Control::Param(index) => {
                let param = &mut panel.params[index];
                value = value.clamp(param.min, param.max);
                if param.stepped {
                    value = value.round();
                }
                param.value = value;
            }
            Control::Bypass => panel.bypassed = value != 0.0,
        }
        let facts = &mut self.stages[setting.stage];
        facts.held.insert(setting.control, value);
        match setting.is_by_knob {
            true => facts.turned.insert(setting.control),
            false => facts.turned.remove(&setting.control),
        };
    }

    pub(super) fn held(&self, stage: usize) -> impl Iterator<Item = Setting> {
        let facts = &self.stages[stage];
        facts.held.iter().map(move |(&control, &value)| Setting {
            is_by_knob: facts.turned.contains(&control),
            ..Setting::new(stage, control, value)
        })
    }

    /// A stage that runs on keeps its effect, and so its meter.
    pub(super) fn keep_meters(&mut self, script: &[Step], old: &Self) {
        for (was, is) in script.iter().filter_map(Step::kept) {
            self.stages[is].meter.clone_from(&old.stages[was].meter);
        }
    }

    /// Takes over each control that was held in an old stage, unless its written value has changed.
    pub(super) fn inherit(&mut self, stage: usize, old: &Self, ancestor: usize) {
        self.stages[stage].ancestor = Some(ancestor);
        for Setting { control, value, .. } in old.held(ancestor) {
            let (panel, before, after) =
                (&old.panels[ancestor], old.item(ancestor), self.item(stage));
            let is_unedited = match control.name(panel) {
                Some(name) => written(before, name) == written(after, name),
                None => before.bypassed == after.bypassed,
            };
            let is_its_own = !old.stages[ancestor].turned.contains(&control);
            if is_unedited
                && is_its_own
                && let Some(control) = control.translate(panel, &self.panels[stage])
            {
                self.hold(Setting::new(stage, control, value));
            }
        }
    }

    /// Whether the numbers that two stages have under one name are always in one unit.
    pub(super) fn shares_units(&self, stage: usize, new: &Self, new_stage: usize) -> bool {
        let (ours, theirs) = (self.item(stage).effect(), new.item(new_stage).effect());
        ours == theirs
            || ours.params.iter().all(|param| {
                let other = theirs.find_param(param.name);
                match (param.kind, other.map(|index| theirs.params[index].kind)) {
                    (Kind::Number(a), Some(Kind::Number(b))) => a.unit == b.unit,
                    _ => true,
                }
            })
    }

    /// Whether a running stage could carry on as `new`'s, given new values.
    pub(super) fn can_become(&self, stage: usize, new: &Self, new_stage: usize) -> bool {
        let (ours, theirs) = (&self.stages[stage], &new.stages[new_stage]);
        !ours.faulted
            && (ours.shape, ours.branches) == (theirs.shape, theirs.branches)
            // Or a live value would glide out of one stage as it fades in with another.
            && (theirs.ancestor == Some(stage) || ours.held == theirs.held)
            && self.item(stage).is_built_like(new.item(new_stage))
            && !((ours.rings || theirs.rings) && self.would_chirp(stage, &new.panels[new_stage]))
            && !self.is_cold(stage, new, new_stage)
    }

    /// Whether a stage is bypassed, and so has no audio to keep, and must be warmed up to be heard
    /// or holds edits that could not be faded in while it does not run.
    fn is_cold(&self, stage: usize, new: &Self, new_stage: usize) -> bool {
        let (ours, theirs) = (&self.stages[stage], &new.stages[new_stage]);
        let is_container = self.item(stage).effect().body().is_some();
        self.panels[stage].bypassed
            && (theirs.rings && !new.panels[new_stage].bypassed
                || is_container && ours.contents != theirs.contents)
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
        let (name, values) = (item.effect().name, hash_values(item.values()));
        let label = item.label.as_deref().map(str::to_lowercase);
        Self {
            shape: Shape {
                input,
                output_channels: outcome.output.channels,
                latency: outcome.latency,
            },
            branches: 0,
            tail: outcome.tail,
            rings: outcome.tail.is_some(),
            faulted: false,
            identity: label
                .as_ref()
                .map_or(hash((name, values)), |label| hash((name, label))),
            text: hash((name, values, label, item.bypassed)),
            contents: 0,
            values,
            first_value: hash_values(item.values().get(..1).unwrap_or_default()),
            midi: None,
            ancestor: None,
            meter: None,
            held: BTreeMap::new(),
            turned: BTreeSet::new(),
        }
    }
}

fn written<'a>(item: &'a Item, name: &str) -> Option<&'a Value> {
    Some(&item.values()[item.effect().find_param(name)?])
}

fn hash_values(values: &[Value]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for value in values {
        match value {
            Value::Number(number) | Value::Samples(number) => number.to_bits().hash(&mut hasher),
            Value::List(list) => list.iter().for_each(|n| n.to_bits().hash(&mut hasher)),
            Value::Choice(word) => word.hash(&mut hasher),
            Value::Audio(clip) => clip.frames().hash(&mut hasher),
            _ => {}
        }
    }
    hasher.finish()
}

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
