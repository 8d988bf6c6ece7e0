//! A parameter's numbers, with their units.

use std::fmt;

use baton_effects::{Number, Unit, Value};

use crate::cursor::Cursor;
use crate::diagnostic::{Flaw, quoted};
use crate::figure::{Comma, figure};
use crate::source::Span;
use crate::time::clock;
use crate::units::{SUFFIXES, Suffix, written};

/// A time since the start of the input: up to a year.
pub(crate) const TIME: Scale = Scale::new(Unit::Seconds, 0.0, 31_536_000.0);

/// The unit and range of a number.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub struct Scale {
    pub unit: Unit,
    pub min: f64,
    pub max: f64,
    pub whole: bool,
    pub logarithmic: bool,
}

impl Scale {
    pub(crate) const fn new(unit: Unit, min: f64, max: f64) -> Self {
        Self {
            unit,
            min,
            max,
            whole: false,
            logarithmic: false,
        }
    }

    pub(crate) const fn count(min: usize, max: usize) -> Self {
        Self {
            whole: true,
            ..Self::new(Unit::Plain, min as f64, max as f64)
        }
    }

    pub(crate) fn holds(&self, value: f64) -> bool {
        (self.min..=self.max).contains(&value) && (!self.whole || value.fract() == 0.0)
    }
}

impl From<Number> for Scale {
    fn from(number: Number) -> Self {
        Self {
            whole: number.whole,
            logarithmic: number.logarithmic,
            ..Self::new(number.unit, number.min, number.max)
        }
    }
}

impl fmt::Display for Scale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [min, max] = [self.min, self.max].map(|end| written(end, self.unit));
        write!(f, "{min} to {max}")
    }
}

pub(crate) fn not_in_samples(span: Span) -> Flaw {
    Flaw::new(span, "this time cannot be given in samples").help("write it in `ms` or `s`")
}

/// Reads the numbers of one parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Quantity {
    pub(crate) name: &'static str,
    pub(crate) scale: Scale,
}

impl Quantity {
    /// A number in range, or a count of samples.
    pub(crate) fn value(self, cursor: &mut Cursor<'_>, comma: Comma) -> Result<Value, Flaw> {
        let (start, per_second) = (cursor.offset, self.scale.unit.per_second());
        match per_second.and_then(|unit| Some(unit * clock(cursor, comma, 3)?)) {
            Some(time) if self.scale.holds(time) => Ok(Value::Number(time)),
            Some(_) => Err(self.out_of_range(cursor, start)),
            None => self.with_unit(cursor, comma),
        }
    }

    pub(crate) fn out_of_range(self, cursor: &Cursor<'_>, start: usize) -> Flaw {
        let (span, Self { name, scale }) = (cursor.since(start), self);
        let whole = if scale.whole { "a whole number " } else { "" };
        let text = quoted(cursor.text(span));
        Flaw::new(
            span,
            format!("`{name}` must be {whole}from {scale}, not {text}"),
        )
    }

    fn with_unit(self, cursor: &mut Cursor<'_>, comma: Comma) -> Result<Value, Flaw> {
        let (start, Self { name, scale }) = (cursor.offset, self);
        let Some(figure) = figure(cursor, comma) else {
            let flaw = cursor.expected(&format!("a number for `{name}`"));
            return Err(flaw.help(format!("`{name}` runs from {scale}")));
        };
        let suffix = self.suffix(cursor)?;
        let span = cursor.since(start);
        let text = cursor.text(span);
        let factor = suffix.and_then(|suffix| suffix.factor(scale.unit));
        let (factor, in_samples) = (
            factor.unwrap_or(1.0),
            matches!(suffix, Some(Suffix::Samples)),
        );
        // Dividing by 1000 is exact where multiplying by 0.001 is not.
        let scaled = |value: f64| match factor {
            ..1.0 => value / factor.recip(),
            _ => value * factor,
        };
        let value = scaled(figure.value);
        let could_be_meant = |&grouped: &f64| in_samples || scale.holds(scaled(grouped));
        if figure.has_comma && figure.grouped.filter(could_be_meant).is_some() {
            let [grouped, decimal] = ["", "."].map(|mark| quoted(&text.replace(',', mark)));
            let message = format!("the comma in {} could mean two things", quoted(text));
            return Err(Flaw::new(span, message).help(format!("write {grouped} or {decimal}")));
        }
        if in_samples && value >= 0.0 && value.is_finite() {
            return Ok(Value::Samples(value));
        }
        if suffix.is_none() && scale.unit == Unit::Percent {
            self.refuse_a_fraction(value, span)?;
        }
        if !scale.holds(value) || in_samples {
            return Err(self.out_of_range(cursor, start));
        }
        Ok(Value::Number(value))
    }

    /// A number in range.
    pub(crate) fn number(self, cursor: &mut Cursor<'_>, comma: Comma) -> Result<f64, Flaw> {
        let start = cursor.offset;
        match self.value(cursor, comma)? {
            Value::Number(number) => Ok(number),
            _ => Err(not_in_samples(cursor.since(start))),
        }
    }

    /// Takes the unit, which may follow a space, or a ratio's `:1`.
    fn suffix(self, cursor: &mut Cursor<'_>) -> Result<Option<Suffix>, Flaw> {
        let mut ahead = *cursor;
        ahead.skip_blanks();
        let (start, spaced) = (ahead.offset, ahead.offset > cursor.offset);
        if self.name == "ratio" && ahead.eat_spaced(":") && ahead.eat('1') {
            *cursor = ahead;
            return Ok(None);
        }
        let written = ahead.take_while(|c| c.is_alphabetic() || c == '%');
        // An attack is no distance.
        let is_delay = self.scale.unit == Unit::Milliseconds
            && ["time", "delay", "predelay", "knob"].contains(&self.name);
        let suffix = if is_delay {
            Suffix::of_delay(written)
        } else {
            Suffix::named(written)
        };
        let is_key = || {
            let mut after = ahead;
            after.name();
            after.offset > ahead.offset || after.eat_spaced("=")
        };
        if written.is_empty() || (spaced && (suffix.is_none() || is_key())) {
            return Ok(None);
        }
        *cursor = ahead;
        let fits = |suffix: &Suffix| match suffix {
            Suffix::Long(_) => false,
            Suffix::Distance(_) => is_delay,
            _ => suffix.factor(self.scale.unit).is_some(),
        };
        let is_long = matches!(
            (suffix, self.scale.unit),
            (Some(Suffix::Long(_)), Unit::Seconds)
        );
        if is_long || suffix.as_ref().is_some_and(fits) {
            return Ok(suffix);
        }
        let message = format!("{} is not a unit of `{}`", quoted(written), self.name);
        let flaw = Flaw::new(ahead.since(start), message);
        let fitting = SUFFIXES.iter().filter(|(_, suffix)| fits(suffix));
        let units: Vec<_> = fitting.map(|(names, _)| names[0]).collect();
        Err(match self.scale.unit {
            Unit::Plain => flaw.help(format!("it takes a plain number from {}", self.scale)),
            _ => flaw.help(format!("it takes `{}`", units.join("`, `"))),
        })
    }

    /// Refuses a bare percentage that other tools would read as a fraction.
    fn refuse_a_fraction(self, value: f64, span: Span) -> Result<(), Flaw> {
        let widest = self.scale.max.max(-self.scale.min).max(100.0);
        if value == 0.0 || value.abs() * 100.0 > widest {
            return Ok(());
        }
        let name = self.name;
        let [small, large] = [value, value * 100.0].map(|value| written(value, Unit::Percent));
        let message = format!("`{name}={value}` could mean {large} or {small}");
        Err(Flaw::new(span, message).help(format!("write `{name}={large}` or `{name}={small}`")))
    }
}
