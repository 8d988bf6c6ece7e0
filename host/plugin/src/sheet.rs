//! A rack as a host sees it: its parameters, and the description that plays them.

use std::collections::{HashMap, HashSet};

use baton_effects::{Category, Description, Item, Kind, Unit, Value};
use baton_language::{Knob, RackFile};

use crate::parameter::{Parameter, STATUS_ID, Scale, SharedValue, Target, id_of};

const MOST_PARAMETERS: usize = 4096;
/// Room is kept for note values down to this tempo.
const SLOWEST_BPM: f64 = 30.0;
/// The label of the tap that hears the host's side chain.
const SIDE_CHAIN: &str = "sidechain";
pub(crate) const KEY_CHANNELS: usize = 2;
/// The stages before the rack's own, which part the side chain from the main input.
const PRELUDE: usize = 3;

/// Stages are numbered as in what it [describes](Self::describe).
pub(crate) struct Sheet {
    /// Absent if no rack could be read. It is then silent.
    rack: Option<Description>,
    pub(crate) parameters: Vec<Parameter>,
    indices: HashMap<u32, usize>,
    /// What follows `bpm`. Its value is NaN until the host gives one.
    pub(crate) tempo: Parameter,
}

impl Sheet {
    pub(crate) fn silent(tempo: SharedValue) -> Self {
        Self {
            rack: None,
            parameters: Vec::new(),
            indices: HashMap::new(),
            tempo: Parameter {
                value: tempo,
                ..parameter("bpm", Scale::SWITCH, f64::NAN)
            },
        }
    }

    /// Every value is as the rack has it.
    pub(crate) fn new(file: &RackFile, tempo: SharedValue) -> Result<Self, String> {
        let (mut sheet, mut rack) = (Self::silent(tempo), file.description().clone());
        let (mut names, mut turned) = (HashMap::new(), HashSet::new());
        for knob in file.knobs() {
            let targets = knob.settings(knob.value).map(|(stage, name, _)| {
                turned.insert((stage, name));
                target(&rack.items()[stage], stage, Some(name)).expect("a knob sets live numbers")
            });
            let targets = Vec::from_iter(targets);
            let (parameter, ends) = if &*knob.name == "bpm" {
                (&mut sheet.tempo, [SLOWEST_BPM; 2])
            } else if knob.fixed_by.is_none() && knob.min < knob.max && !targets.is_empty() {
                let parameter = sheet.named(&mut names, &knob.name, scale_of(knob), knob.value)?;
                let Scale { min, max, .. } = parameter.scale;
                (parameter, [min, max])
            } else {
                continue;
            };
            parameter.targets.extend(targets);
            parameter.knobs.push(knob.clone());
            for ((stage, name, a), (.., b)) in knob.settings(ends[0]).zip(knob.settings(ends[1])) {
                rack.item_mut(stage).reserve(name, a.max(b));
            }
        }
        for (stage, item) in file.description().items().iter().enumerate() {
            let Some(label) = item.label.as_ref().filter(|_| !is_side_chain(item)) else {
                continue;
            };
            for spec in item.effect().params {
                if let Kind::Number(number) = spec.kind
                    && !turned.contains(&(stage, spec.name))
                    && let Some(target) = target(item, stage, Some(spec.name))
                {
                    let scale = Scale {
                        unit: number.unit,
                        min: number.min,
                        max: spec.reserved(target.written).unwrap_or(number.max),
                        is_logarithmic: number.logarithmic,
                        is_switch: false,
                    };
                    let name = format!("{label}.{}", spec.name);
                    let parameter = sheet.named(&mut names, &name, scale, target.written)?;
                    parameter.targets.push(target);
                    rack.item_mut(stage).reserve(spec.name, parameter.scale.max);
                }
            }
            let (name, is_bypassed) = (format!("{label}.bypass"), item.bypassed.into());
            (sheet
                .named(&mut names, &name, Scale::SWITCH, is_bypassed)?
                .targets)
                .extend(target(item, stage, None));
        }
        sheet.rack = Some(rack);
        Ok(sheet)
    }

    /// The parameter of a name, which is added if there is none. `names` has the index of each.
    fn named(
        &mut self,
        names: &mut HashMap<String, usize>,
        name: &str,
        scale: Scale,
        default: f64,
    ) -> Result<&mut Parameter, String> {
        let index = *names
            .entry(name.to_lowercase())
            .or_insert(self.parameters.len());
        if index == MOST_PARAMETERS {
            return Err(format!(
                "a plug-in has at most {MOST_PARAMETERS} parameters; label fewer stages"
            ));
        }
        if index == self.parameters.len() {
            let mut added = parameter(name, scale, default);
            while added.id == STATUS_ID || self.indices.contains_key(&added.id) {
                added.id = (added.id + 1) & 0x7fff_ffff;
            }
            self.indices.insert(added.id, index);
            self.parameters.push(added);
        }
        match &mut self.parameters[index] {
            found if found.scale.unit == scale.unit => Ok(found),
            _ => Err(format!(
                "`{name}` stands for two things with different units; rename one"
            )),
        }
    }

    pub(crate) fn is_silent(&self) -> bool {
        self.rack.is_none()
    }

    pub(crate) fn find(&self, id: u32) -> Option<&Parameter> {
        self.indices.get(&id).map(|&index| &self.parameters[index])
    }

    /// Whether a host that knows one's parameters knows the other's.
    pub(crate) fn is_shaped_like(&self, other: &Self) -> bool {
        let shape = |it: &Parameter| (it.id, it.scale);
        (self.parameters.iter().map(shape)).eq(other.parameters.iter().map(shape))
    }

    /// What every control is set to now.
    pub(crate) fn settings(&self) -> impl Iterator<Item = (Target, f64)> {
        (self.parameters.iter().chain([&self.tempo])).flat_map(|it| it.settings(it.value.get()))
    }

    /// The rack with its values as they are now, for this many channels and then the side chain's.
    pub(crate) fn describe(&self, channels: usize) -> Description {
        let item = |name| Item::named(name).expect("the catalog has it");
        let with = |name, param, numbers: &mut dyn Iterator<Item = usize>| {
            let list = Value::List(numbers.map(|number| number as f64).collect());
            item(name).with(param, list).expect("they are in range")
        };
        let mut all = Description::new();
        let Some(rack) = &self.rack else {
            all.push(with(
                "matrix",
                "gains",
                &mut std::iter::repeat_n(0, channels + KEY_CHANNELS),
            ));
            return all;
        };
        all.open(with(
            "channels",
            "select",
            &mut (channels + 1..=channels + KEY_CHANNELS),
        ));
        let tap = all.push(item("tap"));
        all.item_mut(tap).label = Some(SIDE_CHAIN.into());
        all.close();
        all.push(with("matrix", "from", &mut (1..=channels)));
        rack.children(None)
            .for_each(|stage| all.push_copy(rack, stage));
        for stage in (0..rack.items().len()).filter(|&at| is_side_chain(&rack.items()[at])) {
            *all.item_mut(PRELUDE + stage) = item("chain");
        }
        for (target, value) in self.settings() {
            let item = all.item_mut(target.stage);
            match target.param {
                // One that is out of range is set later, as far as it goes.
                Some((name, _)) => drop(item.set(name, value)),
                None => item.bypassed = value != 0.0,
            }
        }
        all
    }
}

fn parameter(name: &str, scale: Scale, default: f64) -> Parameter {
    Parameter {
        name: name.into(),
        id: id_of(name),
        scale,
        default,
        value: SharedValue::new(default),
        knobs: Vec::new(),
        targets: Vec::new(),
    }
}

fn scale_of(knob: &Knob) -> Scale {
    Scale {
        unit: knob.unit,
        min: knob.min,
        max: knob.max,
        is_logarithmic: knob.unit == Unit::Hertz && knob.min > 0.0,
        is_switch: false,
    }
}

/// A stage's bypass, or a parameter if that is live and holds a plain number.
fn target(item: &Item, stage: usize, name: Option<&'static str>) -> Option<Target> {
    let effect = item.effect();
    let (param, written) = match name {
        None => (None, item.bypassed.into()),
        Some(name) => {
            let row = effect
                .find_param(name)
                .filter(|&row| effect.params[row].live)?;
            let Value::Number(written) = item.values()[row] else {
                return None;
            };
            (
                Some((name, effect.params[row].live_index(effect.params))),
                written,
            )
        }
    };
    Some(Target {
        stage: PRELUDE + stage,
        param,
        written,
        rings: matches!(
            effect.category,
            Category::Time | Category::Space | Category::Container
        ) && name.is_some_and(|name| name != "mix"),
    })
}

fn is_side_chain(item: &Item) -> bool {
    let is_named = |label: &str| label.eq_ignore_ascii_case(SIDE_CHAIN);
    item.effect().name == "tap" && item.label.as_deref().is_some_and(is_named)
}
