//! One stage of a description.

use std::sync::Arc;

use baton_engine::Automation;

use super::{Clip, Problem};
use crate::{EffectSpec, Kind, Number, ParamSpec, find_effect};

/// A parameter's value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// None was given.
    Absent,
    /// A number in the parameter's unit.
    Number(f64),
    /// A time, as a count of samples at the stage's rate.
    Samples(f64),
    /// A number that follows the clock.
    Automated(Automation),
    /// Numbers in the parameter's unit.
    List(Arc<[f64]>),
    /// One of the parameter's words.
    Choice(&'static str),
    /// Audio.
    Audio(Arc<Clip>),
    /// The label of an earlier stage.
    Label(Arc<str>),
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

/// An effect with its values.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Item {
    /// The name by which it is found while it runs.
    pub label: Option<Arc<str>>,
    /// Whether it starts bypassed.
    pub bypassed: bool,
    effect: &'static EffectSpec,
    values: Box<[Value]>,
}

impl Item {
    /// An effect with its default values.
    pub fn new(effect: &'static EffectSpec) -> Self {
        Self {
            label: None,
            bypassed: false,
            effect,
            values: effect.params.iter().map(ParamSpec::default_value).collect(),
        }
    }

    /// The effect of this name, with its default values.
    pub fn named(name: &str) -> Result<Self, Problem> {
        find_effect(name)
            .map(Self::new)
            .ok_or_else(|| Problem::new(format!("there is no effect named `{name}`")))
    }

    /// What kind of stage it is.
    pub fn effect(&self) -> &'static EffectSpec {
        self.effect
    }

    /// Its values, in the order of the effect's parameters.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// Gives a parameter a value, if that is of the right kind and in range.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> Result<(), Problem> {
        let unknown = || Problem::new(format!("`{}` has no parameter `{name}`", self.effect.name));
        let (index, value) = (
            self.effect.find_param(name).ok_or_else(unknown)?,
            value.into(),
        );
        check(&self.effect.params[index], &value)?;
        self.values[index] = value;
        Ok(())
    }

    /// The same item with a parameter [`set`](Self::set).
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Result<Self, Problem> {
        self.set(name, value).map(|()| self)
    }

    /// Whether a stage built [for live use](super::Options::live) from one item could become the
    /// other through nothing but live parameters and bypass.
    pub fn is_built_like(&self, other: &Self) -> bool {
        self.effect == other.effect
            && self
                .effect
                .params
                .iter()
                .zip(self.values.iter().zip(&other.values))
                .all(|(param, values)| match values {
                    (&Value::Number(a), &Value::Number(b)) if param.live => {
                        reserved(param, a) == reserved(param, b)
                    }
                    (Value::Samples(_), Value::Samples(_))
                        if param.live && param.headroom.is_none() =>
                    {
                        true
                    }
                    (a, b) => a == b,
                })
    }
}

/// How far a live value may rise. Doubling makes it the same for nearby values.
pub(super) fn reserved(param: &ParamSpec, value: f64) -> Option<f64> {
    let (Kind::Number(number), Some(headroom)) = (param.kind, param.headroom) else {
        return None;
    };
    Some((headroom * (value / headroom).max(1.0).log2().ceil().exp2()).min(number.max))
}

fn check(param: &ParamSpec, value: &Value) -> Result<(), Problem> {
    let refuse = |what: &str| {
        Err(Problem::with_param(
            param.name,
            format!("`{}` {what}", param.name),
        ))
    };
    match (param.kind, value) {
        (Kind::Number(number), &Value::Number(value)) => check_range(param, number, value),
        (Kind::Number(number), &Value::Samples(count)) if number.unit.per_second().is_some() => {
            if count >= 0.0 && count.is_finite() {
                Ok(())
            } else {
                refuse("cannot be a negative number of samples")
            }
        }
        (Kind::Number(_), Value::Automated(_)) if !param.live => {
            refuse("is fixed once the rack is built, so it cannot be automated")
        }
        (Kind::Number(number), Value::Automated(automation)) => {
            let sound = match automation {
                Automation::Breakpoints(points) => {
                    !points.is_empty()
                        && points.is_sorted_by(|a, b| a.0 <= b.0)
                        && points
                            .iter()
                            .all(|(time, value)| time.is_finite() && value.is_finite())
                }
                Automation::Lfo {
                    rate_hz,
                    low,
                    high,
                    phase,
                    ..
                } => *rate_hz > 0.0 && (rate_hz + low + high + phase).is_finite(),
                _ => true,
            };
            if !sound {
                return refuse(
                    "needs breakpoints in order of time, or an LFO with a rate above 0 Hz",
                );
            }
            let (least, most) = automation.bounds();
            check_range(param, number, least).and(check_range(param, number, most))
        }
        (Kind::List(number), Value::List(values)) if !values.is_empty() => values
            .iter()
            .try_for_each(|&value| check_range(param, number, value)),
        (Kind::Choice(words), Value::Choice(word)) if words.contains(word) => Ok(()),
        (Kind::Audio, Value::Audio(_)) | (Kind::Label, Value::Label(_)) => Ok(()),
        (Kind::Number(_), _) => refuse("takes a number"),
        (Kind::List(_), _) => refuse("takes a list of numbers"),
        (Kind::Choice(words), _) => refuse(&format!("takes one of: {}", words.join(", "))),
        (Kind::Audio, _) => refuse("takes audio"),
        (Kind::Label, _) => refuse("takes a label"),
    }
}

pub(super) fn check_range(param: &ParamSpec, number: Number, value: f64) -> Result<(), Problem> {
    if (number.min..=number.max).contains(&value) && (!number.whole || value.fract() == 0.0) {
        return Ok(());
    }
    let (name, unit, Number { min, max, .. }) = (param.name, number.unit.symbol(), number);
    let whole = if number.whole { "a whole number " } else { "" };
    let value = if value.abs() < 1e12 {
        value.to_string()
    } else {
        format!("{value:e}")
    };
    Err(Problem::with_param(
        name,
        format!("`{name}` must be {whole}from {min}{unit} to {max}{unit}, not {value}{unit}"),
    ))
}
