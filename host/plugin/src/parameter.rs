//! One of the host's parameters, and what it moves in the rack.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use baton_effects::Unit;
use baton_language::{Knob, units};

/// The id of the read-only parameter that says what is wrong with the rack.
pub(crate) const STATUS_ID: u32 = 0;
pub(crate) const STATUS_NAME: &str = "Rack status";

/// A value that any thread may read or set. It outlasts a reload.
#[derive(Clone)]
pub(crate) struct SharedValue(Arc<AtomicU64>);

impl SharedValue {
    pub(crate) fn new(value: f64) -> Self {
        Self(Arc::new(value.to_bits().into()))
    }

    pub(crate) fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Relaxed))
    }

    pub(crate) fn set(&self, value: f64) {
        self.0.store(value.to_bits(), Relaxed);
    }
}

/// What values a parameter takes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Scale {
    pub(crate) unit: Unit,
    pub(crate) min: f64,
    pub(crate) max: f64,
    pub(crate) is_logarithmic: bool,
    pub(crate) is_switch: bool,
}

/// A control of a stage.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(crate) stage: usize,
    /// The name and the index among the live ones of a parameter, or `None` for the bypass.
    pub(crate) param: Option<(&'static str, usize)>,
    pub(crate) written: f64,
    /// Whether it could lengthen the rack's tail.
    pub(crate) rings: bool,
}

pub(crate) struct Parameter {
    /// `KNOB` or `LABEL.PARAM`.
    pub(crate) name: String,
    pub(crate) id: u32,
    pub(crate) scale: Scale,
    pub(crate) default: f64,
    pub(crate) value: SharedValue,
    /// The knobs whose settings go to the targets in turn. With none, each takes the value itself.
    pub(crate) knobs: Vec<Knob>,
    pub(crate) targets: Vec<Target>,
}

impl Parameter {
    /// What each target gets for a value. Targets that were written apart stay so at the default.
    pub(crate) fn settings(&self, value: f64) -> impl Iterator<Item = (Target, f64)> {
        let turned = self.knobs.iter().flat_map(move |knob| knob.settings(value));
        let values = turned
            .map(|(.., value)| value)
            .chain(std::iter::repeat(value));
        let is_as_written = value == self.default || value.is_nan();
        (self.targets.iter().zip(values)).map(move |(&target, value)| {
            (target, if is_as_written { target.written } else { value })
        })
    }

    /// The value for a place on the scale. Rounding gives back the round numbers that people type.
    pub(crate) fn at_position(&self, position: f64) -> f64 {
        let value = match self.scale.is_logarithmic {
            true if position == self.default.log10() => self.default,
            true => rounded(10_f64.powf(position), position.floor() - 8.0),
            false => position,
        };
        self.scale.fit(value)
    }

    /// The same for a share of the scale, which a host may have kept in 32 bits.
    pub(crate) fn at_share(&self, share: f64) -> f64 {
        let Scale { min, max, .. } = self.scale;
        if (share - self.scale.share(self.default)).abs() < 1e-7 {
            return self.default;
        }
        let (from, to) = (self.scale.position(min), self.scale.position(max));
        let position = from + share * (to - from);
        self.scale.fit(match self.scale.is_logarithmic {
            true => rounded(10_f64.powf(position), position.floor() - 4.0),
            false => rounded(position, (max - min).log10().floor() - 5.0),
        })
    }
}

/// To a multiple of ten to this power.
fn rounded(value: f64, power: f64) -> f64 {
    match 10_f64.powi(power.abs() as i32) {
        step if power >= 0.0 => (value / step).round() * step,
        steps => (value * steps).round() / steps,
    }
}

impl Scale {
    pub(crate) const SWITCH: Self = Self {
        unit: Unit::Plain,
        min: 0.0,
        max: 1.0,
        is_logarithmic: false,
        is_switch: true,
    };

    /// The nearest value that it holds.
    pub(crate) fn fit(self, value: f64) -> f64 {
        let value = value.max(self.min).min(self.max);
        if self.is_switch { value.round() } else { value }
    }

    /// Where a value lies, so that equal moves of a slider sound equal.
    pub(crate) fn position(self, value: f64) -> f64 {
        if self.is_logarithmic {
            value.log10()
        } else {
            value
        }
    }

    pub(crate) fn share(self, value: f64) -> f64 {
        let (from, to) = (self.position(self.min), self.position(self.max));
        (self.position(self.fit(value)) - from) / (to - from)
    }

    /// A value with its unit, or else as a bare number of that unit.
    pub(crate) fn show(self, value: f64, has_unit: bool) -> String {
        match self.is_switch {
            true => ["off", "on"][usize::from(value >= 0.5)].into(),
            false => units::written(value, if has_unit { self.unit } else { Unit::Plain }),
        }
    }

    /// A value that someone has typed.
    pub(crate) fn read(self, text: &str) -> Option<f64> {
        let state = ["off", "on"]
            .iter()
            .position(|it| it.eq_ignore_ascii_case(text.trim()));
        let state = state.filter(|_| self.is_switch).map(|state| state as f64);
        state
            .or_else(|| units::parse(text, self.unit))
            .map(|value| self.fit(value))
    }
}

/// The id for a name, in any letter case: FNV-1a, less the top bit, which VST3 keeps for hosts.
pub(crate) fn id_of(name: &str) -> u32 {
    let mix = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    name.to_lowercase().bytes().fold(0x811c_9dc5, mix) & 0x7fff_ffff
}
