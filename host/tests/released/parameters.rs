//! Every effect keeps its parameters, in order. It may gain optional ones after them.

use baton_effects::{Kind, find_effect};
use serde_json::Value as Json;

use crate::folder::Folder;
use crate::{assert_kept, sections};

/// A JSON value as the record writes it.
fn cell(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Whether today's parameter takes all that the recorded one did, and means the same by it.
fn keeps(today: &Json, is_logarithmic: bool, row: &[&str]) -> bool {
    let &[name, kind, unit, default, values, flags] = row else {
        panic!("{row:?}")
    };
    let was = |flag| flags.split(' ').any(|word| word == flag);
    let takes_all = match values.split_once("..") {
        Some((min, max)) => {
            let (min, max): (f64, f64) = (min.parse().unwrap(), max.parse().unwrap());
            today["min"].as_f64().is_some_and(|least| least <= min)
                && today["max"].as_f64().is_some_and(|most| most >= max)
        }
        None => values.split_terminator(',').all(|word| {
            let choices = today["choices"].as_array();
            choices.is_some_and(|choices| choices.contains(&word.into()))
        }),
    };
    ["name", "kind", "unit", "default"].map(|key| cell(&today[key])) == [name, kind, unit, default]
        && takes_all
        && (today["live"] == true || !was("live"))
        && (today["required"] == false || was("required"))
        && (today["whole"] != true || was("whole"))
        && is_logarithmic == was("logarithmic")
}

#[test]
fn every_parameter_keeps_its_place_unit_default_and_range() {
    let listing = Folder::new().succeed(&["effects", "--json"]).stdout;
    let effects: Vec<Json> = serde_json::from_str(&listing).unwrap();
    let mut broken = Vec::new();
    for (heading, rows) in sections(include_str!("record/parameters.tsv")) {
        let (name, spec) = (heading[0], find_effect(heading[0]));
        let effect = effects.iter().find(|effect| effect["name"] == name);
        let effect = effect.unwrap_or_else(|| panic!("`{name}` is gone"));
        let params = effect["params"].as_array().unwrap();
        if cell(&effect["body"]) != heading[2] || (spec.is_none() && heading[1] == "catalog") {
            broken.push(format!("`{name}` is no longer {heading:?}"));
        }
        for (index, row) in rows.iter().enumerate() {
            let kind = spec.and_then(|spec| Some(spec.params.get(index)?.kind));
            let is_logarithmic = matches!(kind, Some(Kind::Number(number)) if number.logarithmic);
            let today = &effect["params"][index];
            if !keeps(today, is_logarithmic, row) {
                broken.push(format!("`{name}` had {row:?}, and has {today}"));
            }
        }
        let mut added = params.iter().skip(rows.len());
        if let Some(param) = added.find(|param| param["required"] != false) {
            broken.push(format!("`{name}` now requires {}", param["name"]));
        }
    }
    assert_kept(&broken);
}
