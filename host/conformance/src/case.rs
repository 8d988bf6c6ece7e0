//! The racks that an effect is checked in, derived from its example and its spec.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use baton_effects::{
    Clip, Description, EffectSpec, Item, Kind, Number, Options, ParamSpec, Registry, Value,
};
use baton_engine::{Format, Rack};
use baton_language::{LoadError, Loader, RackParser};

use crate::amp_models::AmpModel;
use crate::failure::Verdict;
use crate::noise::Noise;
use crate::signal::noise;

/// Beyond this a time only makes a buffer longer, and a minute of one would be slow.
const LONGEST_SECONDS: f64 = 2.0;
/// A count with no more values than this is tried at each.
const SMALL_COUNT: f64 = 16.0;
const RANDOM_CORNERS: usize = 6;
/// A convolver uses its largest partition beyond 2^19 frames.
const LONG_FRAMES: usize = (1 << 19) + 4096;

static ROOM: LazyLock<Arc<Clip>> = LazyLock::new(|| response(2, 40_000));
static LONG_ROOM: LazyLock<Arc<Clip>> = LazyLock::new(|| response(2, LONG_FRAMES));

/// Noise that dies away.
fn response(channels: usize, frames: usize) -> Arc<Clip> {
    let mut audio = noise(channels, frames);
    for (frame, sample) in audio.iter_mut().flat_map(|it| it.iter_mut().enumerate()) {
        *sample *= 0.05 * (-4.0 * frame as f32 / frames as f32).exp();
    }
    Arc::new(Clip::new(48_000, audio))
}

#[derive(Debug)]
struct RoomLoader;

impl Loader for RoomLoader {
    fn load(&self, _: &Path, _: usize, _: &mut Vec<String>) -> Result<Clip, LoadError> {
        Ok(Clip::clone(&ROOM))
    }
}

/// Where a case comes from, which decides what is asked of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Example,
    Mode,
    Extreme,
    /// An extreme that takes long to build and to run through.
    LongFile,
}

/// A rack with the effect in it.
#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) origin: Origin,
    pub(crate) description: Description,
    /// The effect's index in the description.
    pub(crate) stage: usize,
}

impl Case {
    pub(crate) fn example(effect: &'static EffectSpec, text: &str) -> Verdict<Self> {
        let mut registry = Registry::new();
        registry.add(effect).map_err(|problem| problem.message)?;
        // The parser finds a file before it asks the loader for it.
        let stock = |folder: tempfile::TempDir| {
            std::fs::write(folder.path().join("room.wav"), "")?;
            for (name, model) in [
                ("crunch.nam", AmpModel::Stacked),
                ("lstm.nam", AmpModel::Recurrent),
            ] {
                std::fs::write(folder.path().join(name), model.text(0.0))?;
            }
            std::fs::write(folder.path().join("example.rack"), text).map(|()| folder)
        };
        let folder = tempfile::tempdir().and_then(stock);
        let folder = folder.map_err(|error| format!("cannot write a temporary folder: {error}"))?;
        let parser = RackParser::new().registry(&registry).loader(RoomLoader);
        let file = parser.open(folder.path().join("example.rack"));
        let description = file
            .map_err(|error| error.to_string())?
            .description()
            .clone();
        let mut items = description.items().iter();
        let stage = items.position(|item| item.effect() == effect);
        Ok(Self {
            name: format!("`{text}`"),
            origin: Origin::Example,
            stage: stage.ok_or_else(|| format!("it does not use `{}`", effect.name))?,
            description,
        })
    }

    /// The same rack with other values for the effect, and a tap in front for any label to name.
    pub(crate) fn with(&self, origin: Origin, values: &[(&str, Value)]) -> Verdict<Self> {
        let (mut description, mut name) = (Description::new(), self.name.clone());
        for (param, value) in values {
            name += &match value {
                Value::Number(number) => format!(" {param}={number}"),
                Value::Choice(word) => format!(" {param}={word}"),
                other => format!(" {param}={other:?}"),
            };
            if let Value::Label(label) = value {
                let mut tap = Item::named("tap").map_err(|problem| problem.message)?;
                tap.label = Some(label.clone());
                description.push(tap);
            }
        }
        let (stage, mut ends) = (description.items().len() + self.stage, Vec::new());
        for (index, item) in self.description.items().iter().enumerate() {
            let mut item = item.clone();
            for (param, value) in values.iter().filter(|_| index == self.stage) {
                item.set(param, value.clone())
                    .map_err(|problem| problem.message)?;
            }
            description.open(item);
            ends.push(self.description.contents(index).end);
            while ends.pop_if(|end| *end == index + 1).is_some() {
                description.close();
            }
        }
        Ok(Self {
            name,
            origin,
            description,
            stage,
        })
    }

    /// The modes and extremes of an example.
    pub(crate) fn variants(&self) -> Verdict<Vec<Self>> {
        let item = &self.description.items()[self.stage];
        let (params, mut cases) = (item.effect().params, Vec::new());
        for (param, given) in params.iter().zip(item.values()) {
            for (origin, value) in values(param).into_iter().filter(|it| it.1 != *given) {
                cases.push(self.with(origin, &[(param.name, value)])?);
            }
        }
        let mut coins = Noise::new(9);
        for _ in 0..if params.len() > 1 { RANDOM_CORNERS } else { 0 } {
            let corner = params
                .iter()
                .zip(item.values())
                .filter_map(|(param, given)| {
                    let value = match param.kind {
                        // An optional number may exclude another, as a filter's `bw` does its `q`.
                        _ if *given == Value::Absent && coins.below(2) == 0 => return None,
                        Kind::Number(number) => ends(number)[coins.below(2)].into(),
                        Kind::Choice(words) => Value::Choice(words[coins.below(words.len())]),
                        _ => return None,
                    };
                    Some((param.name, value))
                });
            cases.push(self.with(Origin::Extreme, &corner.collect::<Vec<_>>())?);
        }
        Ok(cases)
    }

    pub(crate) fn build(&self, format: Format, options: &Options) -> Verdict<Rack> {
        let built = self.description.build(format, options);
        Ok(built.map_err(|problem| problem.message)?.0)
    }
}

fn ends(number: Number) -> [f64; 2] {
    let longest = number.unit.per_second().map(|unit| unit * LONGEST_SECONDS);
    let most = longest.map_or(number.max, |it| it.clamp(number.min, number.max));
    [number.min, most]
}

/// The values of one parameter that may take a path of their own through the code.
fn values(param: &ParamSpec) -> Vec<(Origin, Value)> {
    let extreme = |number: f64| (Origin::Extreme, number.into());
    match param.kind {
        Kind::Number(number) if number.whole && number.max - number.min < SMALL_COUNT => {
            let counts = number.min as i64..=number.max as i64;
            counts.map(|count| extreme(count as f64)).collect()
        }
        Kind::Number(number) => ends(number).map(extreme).into(),
        Kind::Choice(words) => {
            let mode = |word: &&'static str| (Origin::Mode, Value::Choice(word));
            words.iter().map(mode).collect()
        }
        Kind::Label => vec![(Origin::Mode, Value::Label("conformance".into()))],
        Kind::Audio => vec![
            (Origin::Mode, Value::Audio(ROOM.clone())),
            (Origin::Extreme, Value::Audio(response(1, 1))),
            (Origin::Extreme, Value::Audio(response(4, 3000))),
            (Origin::LongFile, Value::Audio(LONG_ROOM.clone())),
        ],
        _ => Vec::new(),
    }
}
