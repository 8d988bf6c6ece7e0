//! The effects and their parameters, from which Python makes its classes.

use baton_effects::Value;
use baton_language::RackParser;
use baton_language::signature::{Key, Shape};
use pyo3::IntoPyObject;
use pyo3::prelude::*;

#[derive(IntoPyObject)]
pub(crate) struct Effect {
    name: &'static str,
    summary: &'static str,
    details: &'static str,
    example: &'static str,
    has_body: bool,
    needs_body: bool,
    params: Vec<Param>,
}

#[derive(IntoPyObject)]
struct Param {
    name: &'static str,
    summary: &'static str,
    kind: &'static str,
    unit: &'static str,
    range: Option<String>,
    choices: &'static [&'static str],
    default: Option<f64>,
    required: bool,
    live: bool,
}

impl From<&Key> for Param {
    fn from(key: &Key) -> Self {
        let (kind, scale, choices) = match key.shape {
            Shape::Number(scale) => ("number", Some(scale), &[][..]),
            Shape::List(scale) => ("list", Some(scale), &[][..]),
            Shape::Choice(words) => ("choice", None, words),
            Shape::Audio => ("audio", None, &[][..]),
            Shape::Label | Shape::Id => ("label", None, &[][..]),
            Shape::Model | Shape::Path => ("path", None, &[][..]),
        };
        Self {
            name: key.name,
            summary: key.summary,
            kind,
            unit: scale.map_or("", |scale| scale.unit.symbol()),
            range: scale.map(|scale| scale.to_string()),
            choices,
            default: match key.default {
                Value::Number(number) => Some(number),
                _ => None,
            },
            required: key.required,
            live: key.live,
        }
    }
}

#[pyfunction]
pub(crate) fn catalog() -> Vec<Effect> {
    let parser = RackParser::new();
    let signatures = parser.vocabulary().signatures().iter();
    Vec::from_iter(signatures.map(|signature| Effect {
        name: signature.name,
        summary: signature.summary,
        details: signature.details,
        example: signature.example,
        has_body: signature.body.is_some(),
        needs_body: signature.needs_body,
        params: signature.keys.iter().map(Param::from).collect(),
    }))
}
