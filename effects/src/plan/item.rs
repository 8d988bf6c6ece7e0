//! One stage of a description.

use std::sync::Arc;

use crate::catalog::find_effect;
use crate::spec::{EffectSpec, ParamSpec, Problem, Value};

/// An effect with its values.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Item {
    /// The name by which it is found while it runs.
    pub label: Option<Arc<str>>,
    /// Whether it starts bypassed.
    pub bypassed: bool,
    effect: &'static EffectSpec,
    /// Shared by clones, which is how the planner knows a copy.
    values: Arc<[Value]>,
    /// The parameters that count in beats, each with its [`bpm`](baton_engine::Param::bpm).
    pub(super) metered: Vec<(usize, f64)>,
    /// A value that the parameter which sizes its buffer must be able to reach.
    pub(super) reach: f64,
}

impl Item {
    /// An effect with its default values.
    pub fn new(effect: &'static EffectSpec) -> Self {
        Self {
            label: None,
            bypassed: false,
            effect,
            values: effect.params.iter().map(ParamSpec::default_value).collect(),
            metered: Vec::new(),
            reach: 0.0,
        }
    }

    /// The built-in effect of this name, with its default values.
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
        self.effect.params[index].check(&value)?;
        Arc::make_mut(&mut self.values)[index] = value;
        Ok(())
    }

    /// Has a parameter count in beats: its automation, written for this tempo, or else its rate.
    #[doc(hidden)]
    pub fn meter(&mut self, name: &str, bpm: f64) {
        if let Some(index) = self.effect.find_param(name) {
            let is_automated = matches!(self.values[index], Value::Automated(_));
            self.metered
                .push((index, if is_automated { bpm } else { 0.0 }));
        }
    }

    /// Has a parameter that sizes a buffer reserve room for this value.
    #[doc(hidden)]
    pub fn reserve(&mut self, name: &str, value: f64) {
        let sized = |index: usize| self.effect.params[index].reserved(value);
        self.reach = (self.effect.find_param(name).and_then(sized)).unwrap_or(self.reach);
    }

    /// The same item with a parameter [`set`](Self::set).
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Result<Self, Problem> {
        self.set(name, value).map(|()| self)
    }

    /// Whether a stage built [for live use](crate::Options::live) from one item could become the
    /// other through nothing but live parameters and bypass.
    pub fn is_built_like(&self, other: &Self) -> bool {
        (self.effect, &self.metered, self.reach) == (other.effect, &other.metered, other.reach)
            && self
                .effect
                .params
                .iter()
                .zip(self.values.iter().zip(other.values()))
                .all(|(param, values)| match values {
                    (&Value::Number(a), &Value::Number(b)) if param.live => {
                        param.reserved(a.max(self.reach)) == param.reserved(b.max(self.reach))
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
