//! What an effect is given when it is built.

use std::any::{Any, TypeId};
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use baton_engine::{Automation, FixedDelay, Format};
use bytemuck::Zeroable;

use super::clip::Clip;
use super::ledger::Ledger;
use super::param_spec::{Kind, ParamSpec};
use super::problem::Problem;
use super::value::Value;
use crate::dsp::resources::Resources;
use crate::dsp::simd::Kernels;

/// One stage's values and surroundings, while it is built.
///
/// Every value has been checked against its [`ParamSpec`]. A method that takes a name panics if
/// the effect has no such parameter, which is a bug in the effect.
pub struct Setup<'a> {
    pub(crate) resources: Resources<'a>,
    /// The latency before the stage. A container's `inner` adds any that it puts before its body.
    pub(crate) upstream: usize,
    /// The second of the stream from which times count, inside an `add`. Its `inner` sets that.
    pub(crate) epoch: Option<f64>,
    /// A stage may set the frame of the source until which it has audio of its own to play.
    pub(crate) plays_until: u64,
    /// Where the stage is in its description.
    pub(crate) index: usize,
    pub(crate) params: &'static [ParamSpec],
    pub(crate) values: &'a [Value],
    pub(crate) own_label: Option<&'a str>,
    /// Whether anything can set its values while it runs.
    pub(crate) is_changeable: bool,
    /// A value that the parameter which sizes its buffer must be able to reach.
    pub(crate) reach: f64,
    /// Whether it may work in bursts.
    pub(crate) is_offline: bool,
    /// Whether it has used what stages share, so that a copy of it may cost more or less.
    pub(crate) has_shared: bool,
    pub(crate) ledger: &'a mut Ledger,
}

impl<'a> Setup<'a> {
    /// The audio that reaches the stage.
    pub fn format(&self) -> Format {
        self.resources.format
    }

    /// The format's frames a second.
    pub fn rate(&self) -> f64 {
        f64::from(self.format().rate)
    }

    /// A number in its unit. Of an automated one, the greatest value. Panics if it is
    /// [optional](ParamSpec::optional) and absent.
    pub fn number(&self, name: &str) -> f64 {
        self.optional_number(name)
            .unwrap_or_else(|| panic!("`{name}` holds no number"))
    }

    /// A [`number`](Self::number) that may be absent.
    pub fn optional_number(&self, name: &str) -> Option<f64> {
        let (param, value) = self.entry(name);
        self.bounds(param, value).map(|(_, most)| most)
    }

    /// As [`number`](Self::number), but of an automated one, the least value.
    pub fn least(&self, name: &str) -> f64 {
        let (param, value) = self.entry(name);
        let bounds = self.bounds(param, value);
        bounds
            .unwrap_or_else(|| panic!("`{name}` holds no number"))
            .0
    }

    /// The greatest value that a number can take while the stage runs. Size buffers by this.
    pub fn most(&self, name: &str) -> f64 {
        let ((param, _), value) = (self.entry(name), self.number(name));
        match (param.reserved(value.max(self.reach)), param.kind) {
            (Some(reserved), _) if self.is_changeable => reserved,
            (None, Kind::Number(number)) if param.live => number.max,
            _ => value,
        }
    }

    /// A list's numbers in their unit, or none if it is absent.
    pub fn list(&self, name: &str) -> &'a [f64] {
        match self.entry(name).1 {
            Value::List(values) => values,
            _ => &[],
        }
    }

    /// The word that was chosen, spelled as its spec spells it. Panics if it is not a choice.
    pub fn choice(&self, name: &str) -> &'static str {
        match self.entry(name).1 {
            Value::Choice(word) => word,
            _ => panic!("`{name}` is not a choice"),
        }
    }

    /// The audio that a parameter holds, if any, at the stage's rate. Its memory is counted, and
    /// copies of the stage share it.
    pub fn audio(&mut self, name: &'static str) -> Result<Option<Arc<Clip>>, Problem> {
        let Some(clip) = self.clip(name) else {
            return Ok(None);
        };
        let identity = (Arc::as_ptr(clip).addr(), self.format().rate);
        if let Some(shared) = self.ledger.clips.get(&identity) {
            return Ok(Some(shared.clone()));
        }
        self.has_shared = true;
        let frames = clip.frames() as f64 * self.rate() / f64::from(clip.rate().max(1));
        self.reserve((frames as usize).saturating_mul(clip.channels().len() * size_of::<f32>()))?;
        let resampled = clip.resampled(self.format().rate);
        let clip = match resampled.map_err(|problem| Problem::with_param(name, problem.message))? {
            Cow::Borrowed(_) => clip.clone(),
            Cow::Owned(resampled) => Arc::new(resampled),
        };
        self.ledger.clips.insert(identity, clip.clone());
        Ok(Some(clip))
    }

    /// Zeroed memory, counted against the rack's [limit](crate::limits::MEMORY).
    ///
    /// The system lends the pages only when they are written, so fill it in the effect's `reset`.
    pub fn buffer<T: Zeroable>(&mut self, length: usize) -> Result<Box<[T]>, Problem> {
        Ok(self.resources.buffer(length)?)
    }

    /// Counts memory that the effect is about to take in some other way.
    pub fn reserve(&mut self, bytes: usize) -> Result<(), Problem> {
        Ok(self.resources.reserve(bytes)?)
    }

    /// Tells the rack's author that a parameter may not do what was meant.
    pub fn warn(&mut self, param: &'static str, message: impl Into<String>) {
        let warning = Problem::with_param(param, message).at(self.index);
        self.ledger.warnings.push(warning);
    }

    /// Whether no block has a deadline.
    #[doc(hidden)]
    pub fn is_offline(&self) -> bool {
        self.is_offline
    }

    pub(crate) fn kernels(&self) -> Kernels {
        self.resources.kernels
    }

    /// The audio that a parameter holds, at its own rate.
    pub(crate) fn clip(&self, name: &str) -> Option<&'a Arc<Clip>> {
        match self.entry(name).1 {
            Value::Audio(clip) => Some(clip),
            _ => None,
        }
    }

    pub(crate) fn value(&self, name: &str) -> &'a Value {
        self.entry(name).1
    }

    /// The label of the tap that a parameter listens to.
    pub(crate) fn label(&self, name: &str) -> Option<&'a str> {
        self.value(name).key()
    }

    /// The indices of the channels that a list counts from 1.
    pub(crate) fn listed_channels(&self, name: &'static str) -> Result<Vec<usize>, Problem> {
        let count = self.format().channels;
        let index = |&number: &f64| {
            if number as usize <= count {
                return Ok(number as usize - 1);
            }
            let message = format!("there is no channel {number}: the audio here has {count}");
            Err(Problem::with_param(name, message))
        };
        self.list(name).iter().map(index).collect()
    }

    /// The names of the live parameters, in the order that the engine numbers them.
    pub(crate) fn live_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        let live = self.params.iter().filter(|param| param.live);
        live.map(|param| param.name)
    }

    /// The rack's one value of this type, through which a stage leaves word for later ones.
    pub(crate) fn shared<T: Any + Default>(&mut self) -> &mut T {
        self.has_shared = true;
        let entry = self.ledger.shared.entry(TypeId::of::<T>());
        let value = entry.or_insert_with(|| Box::new(T::default()));
        value.downcast_mut().expect("it is filed under its type")
    }

    /// Declares that the stage listens to another, so that no pipeline parts them.
    pub(crate) fn keep_whole(&mut self) {
        self.ledger.keep_whole = true;
    }

    /// Refuses work whose result would take the rack past its memory limit.
    pub(crate) fn check_room(&self, bytes: usize) -> Result<(), Problem> {
        Ok(self.resources.budget.check_room(bytes as u64)?)
    }

    pub(crate) fn fixed_delay(
        &mut self,
        format: Format,
        delay: usize,
    ) -> Result<FixedDelay, Problem> {
        self.reserve(FixedDelay::bytes(format, delay))?;
        Ok(FixedDelay::new(format, delay))
    }

    /// The least and greatest of a number's values, in its unit.
    pub(crate) fn bounds(&self, param: &ParamSpec, value: &Value) -> Option<(f64, f64)> {
        match (param.kind, value) {
            (_, &Value::Number(number)) => Some((number, number)),
            (Kind::Number(number), &Value::Samples(count)) => {
                let time = count * number.unit.per_second()? / self.rate();
                Some((time, time))
            }
            (_, Value::Automated(automation @ Automation::Breakpoints(points))) => {
                let mut known = self.ledger.bounds.borrow_mut();
                let entry = known.entry(points.as_ptr().addr());
                Some(*entry.or_insert_with(|| automation.bounds()))
            }
            (_, Value::Automated(automation)) => Some(automation.bounds()),
            _ => None,
        }
    }

    fn entry(&self, name: &str) -> (&'static ParamSpec, &'a Value) {
        let mut entries = self.params.iter().zip(self.values);
        entries
            .find(|(param, _)| param.name.eq_ignore_ascii_case(name))
            .unwrap_or_else(|| panic!("the effect has no parameter `{name}`"))
    }
}

impl fmt::Debug for Setup<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Setup")
            .field("format", &self.format())
            .field("values", &self.values)
            .finish_non_exhaustive()
    }
}
