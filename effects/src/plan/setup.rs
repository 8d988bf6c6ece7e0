//! What an effect is given when it is built.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use baton_engine::{Automation, FixedDelay, Format, Panel, Param};
use bytemuck::Zeroable;

use super::item::{check_range, reserved};
use super::keys::Keys;
use super::{Clip, Item, Options, Problem, Value, limits};
use crate::dsp::simd::Kernels;
use crate::{Kind, ParamSpec};

/// What the stages of one rack share while it is built.
#[derive(Default)]
pub(super) struct Ledger {
    /// Memory that the effects hold, and an estimate of what the engine will add.
    pub(super) effect_bytes: u64,
    pub(super) engine_bytes: u64,
    pub(super) warnings: Vec<Problem>,
    pub(super) keys: Keys,
    /// The bounds of each list of breakpoints, by its address, since copies of a stage share one.
    bounds: RefCell<HashMap<usize, (f64, f64)>>,
}

/// One stage's values and surroundings. Asking for a parameter that it lacks is a bug, and panics.
pub(crate) struct Setup<'a> {
    /// The audio that reaches the stage.
    pub(crate) format: Format,
    pub(crate) kernels: Kernels,
    /// The latency before the stage. A container's `inner` adds any that it puts before its body.
    pub(crate) upstream: usize,
    pub(super) index: usize,
    pub(super) item: &'a Item,
    pub(super) options: &'a Options,
    pub(super) ledger: &'a mut Ledger,
}

impl<'a> Setup<'a> {
    pub(crate) fn rate(&self) -> f64 {
        f64::from(self.format.rate)
    }

    fn entry(&self, name: &str) -> (&'static ParamSpec, &'a Value) {
        let index = self
            .item
            .effect()
            .find_param(name)
            .expect("an effect asks only for its own parameters");
        (
            &self.item.effect().params[index],
            &self.item.values()[index],
        )
    }

    /// The least and greatest of a number's values, in its unit.
    fn bounds(&self, param: &ParamSpec, value: &Value) -> Option<(f64, f64)> {
        match (param.kind, value) {
            (_, &Value::Number(number)) => Some((number, number)),
            (Kind::Number(number), &Value::Samples(count)) => {
                let time = count * number.unit.per_second()? / self.rate();
                Some((time, time))
            }
            (_, Value::Automated(automation @ Automation::Breakpoints(points))) => {
                let mut known = self.ledger.bounds.borrow_mut();
                Some(
                    *known
                        .entry(points.as_ptr().addr())
                        .or_insert_with(|| automation.bounds()),
                )
            }
            (_, Value::Automated(automation)) => Some(automation.bounds()),
            _ => None,
        }
    }

    /// A number in its unit. Of an automated one, the greatest value.
    pub(crate) fn number(&self, name: &str) -> f64 {
        self.optional_number(name)
            .expect("the number is required or has a default")
    }

    pub(crate) fn optional_number(&self, name: &str) -> Option<f64> {
        let (param, value) = self.entry(name);
        self.bounds(param, value).map(|(_, most)| most)
    }

    /// A number in its unit. Of an automated one, the least value.
    pub(crate) fn least(&self, name: &str) -> f64 {
        let (param, value) = self.entry(name);
        let bounds = self.bounds(param, value);
        bounds.expect("the number is required or has a default").0
    }

    /// The greatest value that a live number can take while the stage runs.
    pub(crate) fn most(&self, name: &str) -> f64 {
        let ((param, _), value) = (self.entry(name), self.number(name));
        let changeable = self.options.live || self.item.label.is_some();
        match (reserved(param, value), param.kind) {
            (Some(reserved), _) if changeable => reserved,
            (None, Kind::Number(number)) if param.live => number.max,
            _ => value,
        }
    }

    pub(crate) fn list(&self, name: &str) -> &'a [f64] {
        if let (_, Value::List(values)) = self.entry(name) {
            values
        } else {
            &[]
        }
    }

    pub(crate) fn choice(&self, name: &str) -> &'static str {
        let (_, Value::Choice(word)) = self.entry(name) else {
            unreachable!("a choice has a default")
        };
        word
    }

    pub(crate) fn audio(&self, name: &str) -> Option<&'a Arc<Clip>> {
        if let (_, Value::Audio(clip)) = self.entry(name) {
            Some(clip)
        } else {
            None
        }
    }

    pub(crate) fn label(&self, name: &str) -> Option<&'a str> {
        if let (_, Value::Label(label)) = self.entry(name) {
            Some(label)
        } else {
            None
        }
    }

    pub(crate) fn warn(&mut self, param: &'static str, message: String) {
        self.ledger
            .warnings
            .push(Problem::with_param(param, message).at(self.index));
    }

    /// Refuses work whose result would take the rack past its memory limit.
    pub(crate) fn check_room(&self, bytes: usize) -> Result<(), Problem> {
        let taken = self.ledger.effect_bytes + self.ledger.engine_bytes;
        if taken.saturating_add(bytes as u64) > limits::MEMORY {
            return Err(Problem::new(
                "the rack needs more than 4 GiB of memory; use fewer stages, shorter delays or a smaller block",
            ));
        }
        Ok(())
    }

    /// Counts memory against the rack's limit, before it is taken.
    pub(crate) fn reserve(&mut self, bytes: usize) -> Result<(), Problem> {
        self.check_room(bytes)?;
        self.ledger.effect_bytes += bytes as u64;
        Ok(())
    }

    /// Zeroed memory, counted against the limit. The system lends the pages only when they are
    /// written, which the effect's `reset` does once the whole rack is known to fit.
    pub(crate) fn buffer<T: Zeroable>(&mut self, length: usize) -> Result<Box<[T]>, Problem> {
        self.reserve(length.saturating_mul(size_of::<T>()))?;
        bytemuck::try_zeroed_slice_box(length)
            .map_err(|()| Problem::new("the system has too little memory for this rack; use fewer stages or shorter delays"))
    }

    pub(crate) fn fixed_delay(
        &mut self,
        format: Format,
        delay: usize,
    ) -> Result<FixedDelay, Problem> {
        self.reserve(FixedDelay::bytes(format, delay))?;
        Ok(FixedDelay::new(format, delay))
    }

    /// Checks what could not be known before the rate was, and makes the stage's panel.
    pub(super) fn panel(&self) -> Result<Panel, Problem> {
        let effect = self.item.effect();
        let mut panel = Panel::new(effect.name);
        (panel.label, panel.bypassed) = (self.item.label.clone(), self.item.bypassed);
        for (param, value) in effect.params.iter().zip(self.item.values()) {
            if param.required && *value == Value::Absent {
                let message = format!(
                    "`{}` needs `{}`, as in: {}",
                    effect.name, param.name, effect.example
                );
                return Err(Problem::with_param(param.name, message));
            }
            let (Kind::Number(number), Some((least, _))) = (param.kind, self.bounds(param, value))
            else {
                continue;
            };
            check_range(param, number, least)?;
            if param.live {
                let mut live = if param.is_mix {
                    Param::mix(least)
                } else {
                    Param::new(param.name, least, number.min, number.max)
                };
                if param.headroom.is_some() {
                    live.max = self.most(param.name);
                }
                if number.logarithmic {
                    live = live.logarithmic();
                }
                if let Value::Automated(automation) = value {
                    live = live.automated(automation.clone());
                }
                panel.params.push(live);
            }
        }
        Ok(panel)
    }
}
