//! A plug-in as an effect that rack text can name.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use baton_effects::{Category, EffectSpec, Kind, ParamSpec, Problem, Setup};
use baton_engine::Stage;
use baton_language::signature::Signature;

use crate::plugin::{Plugin, as_typed};
use crate::stage;

/// A plug-in that a rack has named. It lasts as long as the process, as its library does.
#[derive(Clone, Copy)]
struct Known {
    plugin: &'static Plugin,
    effect: &'static EffectSpec,
    signature: &'static Signature,
}

fn known() -> MutexGuard<'static, BTreeMap<&'static str, Known>> {
    static KNOWN: Mutex<BTreeMap<&str, Known>> = Mutex::new(BTreeMap::new());
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The effect that has been made for an id, if any.
pub(crate) fn find(id: &str) -> Option<&'static Signature> {
    known().get(id).map(|known| known.signature)
}

/// Makes a plug-in's effect. An id has only ever one, so that a reload knows it again.
pub(crate) fn add(id: &str, plugin: Plugin) -> &'static Signature {
    let id: &'static str = id.to_owned().leak();
    let make = || {
        let plugin: &'static Plugin = Box::leak(Box::new(plugin));
        let example = format!("plugin \"{id}\"").leak();
        let mut effect = EffectSpec::new("plugin", Category::Colour, &plugin.name, build)
            .with_example(example)
            .with_params(params(id, plugin).leak());
        effect.is_foreign = true;
        let effect: &'static EffectSpec = Box::leak(Box::new(effect));
        Known {
            plugin,
            effect,
            signature: Box::leak(Box::new(Signature::of(effect))),
        }
    };
    known().entry(id).or_insert_with(make).signature
}

fn params(id: &'static str, plugin: &'static Plugin) -> Vec<ParamSpec> {
    let mut first = ParamSpec::choice("id", "the plug-in", vec![id].leak());
    first.required = true;
    let mut params = vec![first];
    if plugin.layout.keys > 0 {
        let summary = "an earlier `tap` to feed its side chain";
        params.push(ParamSpec::label("key", summary).optional());
    }
    let mut taken = HashSet::from(["id", "key", "bypass"].map(String::from));
    for parameter in &plugin.parameters {
        let name = spelling(&parameter.name);
        let mut names = (2..).map(|count| format!("{name}_{count}"));
        let name = match taken.insert(name.to_lowercase()) {
            true => name,
            false => {
                (names.find(|name| taken.insert(name.to_lowercase()))).expect("they are endless")
            }
        };
        let mut param = ParamSpec::plain(name.leak(), &parameter.summary, 0.0, 1.0)
            .or(as_typed(parameter.default));
        if let Kind::Number(number) = &mut param.kind {
            parameter.describe(number);
        }
        params.push(param);
    }
    params
}

/// A name's words, joined by `_`.
fn spelling(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '_');
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    if words.is_empty() {
        "param".into()
    } else {
        words.join("_")
    }
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let Known { plugin, effect, .. } = known()[setup.choice("id")];
    let live = Vec::from_iter(effect.params.iter().filter(|param| param.live));
    stage::build(setup, plugin, &live)
}
