//! Numbers with units, and lists and ranges of them.

use std::fmt;

use baton_effects::{Number, Unit, Value};

use crate::cursor::Cursor;
use crate::diagnostic::{Flaw, quoted};
use crate::source::Span;

/// A time since the start of the input: up to a year.
pub(crate) const TIME: Scale = Scale::new(Unit::Seconds, 0.0, 31_536_000.0);

/// The unit and range of a number.
#[derive(Clone, Copy, Debug, PartialEq)]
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

    fn holds(&self, value: f64) -> bool {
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

/// A number as a rack would write it, to six figures.
pub fn written(value: f64, unit: Unit) -> String {
    let (value, symbol) = match unit {
        Unit::Hertz if value >= 1000.0 => (value / 1000.0, "kHz"),
        Unit::Milliseconds if value >= 1000.0 => (value / 1000.0, "s"),
        _ => (value, unit.symbol()),
    };
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-5..1e7).contains(&rounded.abs()) {
        format!("{rounded}{symbol}")
    } else {
        format!("{rounded:e}{symbol}")
    }
}

/// What a comma between two digits means.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Comma {
    Decimal,
    Separator,
}

#[derive(Clone, Copy)]
enum Suffix {
    /// This many of a unit, where `Seconds` stands for either unit of time.
    Of(Unit, f64),
    Samples,
}

/// Every spelling of a unit, the usual one first.
const SUFFIXES: &[(&[&str], Suffix)] = &[
    (&["Hz"], Suffix::Of(Unit::Hertz, 1.0)),
    (&["kHz", "k"], Suffix::Of(Unit::Hertz, 1e3)),
    (&["dB", "dBFS", "dBTP"], Suffix::Of(Unit::Decibels, 1.0)),
    (&["ms"], Suffix::Of(Unit::Seconds, 1e-3)),
    (&["s", "sec"], Suffix::Of(Unit::Seconds, 1.0)),
    (&["min"], Suffix::Of(Unit::Seconds, 60.0)),
    (&["samples", "sample"], Suffix::Samples),
    (&["%"], Suffix::Of(Unit::Percent, 1.0)),
    (&["st", "semitones"], Suffix::Of(Unit::Semitones, 1.0)),
    (&["cents"], Suffix::Of(Unit::Semitones, 0.01)),
    (&["x"], Suffix::Of(Unit::Plain, 1.0)),
];

impl Suffix {
    fn named(name: &str) -> Option<Self> {
        let matches = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        let found = SUFFIXES.iter().find(|(names, _)| matches(names));
        found.map(|&(_, suffix)| suffix)
    }

    /// What to multiply by to reach `unit`, if it measures the same thing.
    fn factor(self, unit: Unit) -> Option<f64> {
        match (self, unit.per_second()) {
            (Self::Samples, Some(_)) => Some(1.0),
            (Self::Of(Unit::Seconds, factor), Some(per_second)) => Some(factor * per_second),
            (Self::Of(own, factor), None) if own == unit => Some(factor),
            _ => None,
        }
    }
}

pub(crate) fn not_in_samples(span: Span) -> Flaw {
    Flaw::new(span, "this time cannot be given in samples").help("write it in `ms` or `s`")
}

fn is_minus(c: char) -> bool {
    matches!(c, '-' | '−' | '\u{2010}'..='\u{2014}' | '﹣' | '－')
}

/// A number without its unit.
pub(crate) struct Figure {
    pub(crate) value: f64,
    /// Its value if its one mark groups thousands, where that is possible.
    pub(crate) grouped: Option<f64>,
    has_comma: bool,
}

/// Takes a number without its unit, or else nothing.
pub(crate) fn figure(cursor: &mut Cursor<'_>, comma: Comma) -> Option<Figure> {
    let mut ahead = *cursor;
    let digits = |cursor: &mut Cursor<'_>| cursor.take_while(|c| c.is_ascii_digit()).len();
    let negative = !ahead.eat('+') && ahead.eat_if(is_minus);
    let start = ahead.offset;
    let leading_zero = ahead.peek() == Some('0');
    let whole = digits(&mut ahead);
    let (has_mark, has_comma) = match ahead.rest().as_bytes() {
        [b'.', b'.', ..] => (false, false),
        [b'.', ..] => (true, false),
        [b',', b'0'..=b'9', ..] if comma == Comma::Decimal => (true, true),
        _ => (false, false),
    };
    ahead.offset += usize::from(has_mark);
    let fraction = digits(&mut ahead);
    let mut exponent = ahead;
    if exponent.eat_if(|c| matches!(c, 'e' | 'E')) {
        exponent.eat_if(|c| c == '+' || is_minus(c));
        if digits(&mut exponent) > 0 {
            ahead = exponent;
        }
    }
    let text = ahead.text(ahead.since(start));
    let plain = || text.replace(',', ".").replace(is_minus, "-").parse();
    let size: f64 = text.parse().or_else(|_| plain()).ok()?;
    let value = if negative { -size } else { size };
    *cursor = ahead;
    let may_group = (1..=3).contains(&whole) && fraction == 3 && !leading_zero;
    Some(Figure {
        value,
        grouped: may_group.then(|| (value * 1000.0).round()),
        has_comma,
    })
}

/// Reads the numbers of one parameter.
#[derive(Clone, Copy)]
pub(crate) struct Quantity {
    pub(crate) name: &'static str,
    pub(crate) scale: Scale,
}

impl Quantity {
    /// A number in range, or a count of samples.
    pub(crate) fn value(self, cursor: &mut Cursor<'_>, comma: Comma) -> Result<Value, Flaw> {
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
            let whole = if scale.whole { "a whole number " } else { "" };
            let message = format!("`{name}` must be {whole}from {scale}, not {}", quoted(text));
            return Err(Flaw::new(span, message));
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

    /// Numbers with commas between them. A line may end after a comma.
    pub(crate) fn list(self, cursor: &mut Cursor<'_>) -> Result<Vec<f64>, Flaw> {
        let mut numbers = vec![self.number(cursor, Comma::Separator)?];
        while cursor.eat_spaced(",") {
            cursor.skip_lines();
            numbers.push(self.number(cursor, Comma::Separator)?);
        }
        Ok(numbers)
    }

    /// `FROM..TO`.
    pub(crate) fn range(self, cursor: &mut Cursor<'_>) -> Result<(f64, f64), Flaw> {
        let from = self.number(cursor, Comma::Decimal)?;
        if !cursor.eat_spaced("..") && !cursor.eat_spaced("…") {
            cursor.skip_blanks();
            return Err(cursor.expected("`..` and the other end of the range"));
        }
        Ok((from, self.number(cursor, Comma::Decimal)?))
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
        let suffix = Suffix::named(written);
        let is_key = || {
            let mut after = ahead;
            after.name();
            after.offset > ahead.offset || after.eat_spaced("=")
        };
        if written.is_empty() || (spaced && (suffix.is_none() || is_key())) {
            return Ok(None);
        }
        *cursor = ahead;
        let fits = |suffix: &Suffix| suffix.factor(self.scale.unit).is_some();
        if suffix.as_ref().is_some_and(fits) {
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
