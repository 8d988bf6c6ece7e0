//! Numbers with units, for racks, flags and keyboards alike.

use baton_effects::Unit;

use crate::cursor::Cursor;
use crate::figure::{Comma, figure};

#[derive(Clone, Copy)]
pub(crate) enum Suffix {
    /// This many of a unit, where `Seconds` stands for either unit of time.
    Of(Unit, f64),
    /// This many seconds. A rack takes none for a delay, where `2m` is metres.
    Long(f64),
    /// The time that sound takes to go this many metres.
    Distance(f64),
    Samples,
}

/// Metres a second, in air at 20 °C.
const SPEED_OF_SOUND: f64 = 343.0;

/// Every spelling of a unit, the usual one first.
pub(crate) const SUFFIXES: &[(&[&str], Suffix)] = &[
    (&["Hz"], Suffix::Of(Unit::Hertz, 1.0)),
    (&["kHz", "k"], Suffix::Of(Unit::Hertz, 1e3)),
    (&["dB", "dBFS", "dBTP"], Suffix::Of(Unit::Decibels, 1.0)),
    (&["LUFS", "LKFS"], Suffix::Of(Unit::Lufs, 1.0)),
    (&["ms"], Suffix::Of(Unit::Seconds, 1e-3)),
    (&["s", "sec"], Suffix::Of(Unit::Seconds, 1.0)),
    (&["min"], Suffix::Of(Unit::Seconds, 60.0)),
    (&["m"], Suffix::Long(60.0)),
    (&["h"], Suffix::Long(3600.0)),
    (&["m", "metres", "meters"], Suffix::Distance(1.0)),
    (&["cm"], Suffix::Distance(0.01)),
    (&["mm"], Suffix::Distance(0.001)),
    (&["ft", "feet"], Suffix::Distance(0.3048)),
    (&["in", "inches"], Suffix::Distance(0.0254)),
    (&["samples", "sample", "frames"], Suffix::Samples),
    (&["%"], Suffix::Of(Unit::Percent, 1.0)),
    (&["st", "semitones"], Suffix::Of(Unit::Semitones, 1.0)),
    (&["cents"], Suffix::Of(Unit::Semitones, 0.01)),
    (&["x"], Suffix::Of(Unit::Plain, 1.0)),
];

impl Suffix {
    pub(crate) fn named(name: &str) -> Option<Self> {
        let matches = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        let found = SUFFIXES.iter().find(|(names, _)| matches(names));
        found.map(|&(_, suffix)| suffix)
    }

    /// The same name's meaning for a delay.
    pub(crate) fn of_delay(name: &str) -> Option<Self> {
        match name.eq_ignore_ascii_case("m") {
            true => Some(Self::Distance(1.0)),
            false => Self::named(name),
        }
    }

    /// What to multiply by to reach `unit`, if it measures the same thing.
    pub(crate) fn factor(self, unit: Unit) -> Option<f64> {
        match (self, unit.per_second()) {
            (Self::Samples, Some(_)) => Some(1.0),
            (Self::Of(Unit::Seconds, factor) | Self::Long(factor), Some(per_second)) => {
                Some(factor * per_second)
            }
            (Self::Distance(metres), _) if unit == Unit::Milliseconds => {
                Some(1e3 * metres / SPEED_OF_SOUND)
            }
            (Self::Of(own, factor), None) if own == unit => Some(factor),
            _ => None,
        }
    }
}

/// A finite number on its own, and the text of its unit. `1,000` could mean two things, and is none.
pub fn split(text: &str) -> Option<(f64, &str)> {
    let mut cursor = Cursor::new(text.trim(), 0, 0);
    let figure = figure(&mut cursor, Comma::Decimal)?;
    let is_plain = figure.value.is_finite() && !(figure.has_comma && figure.grouped.is_some());
    is_plain.then(|| (figure.value, cursor.rest().trim_start()))
}

/// A number on its own, in `unit`. It may be bare, or have any unit of that kind.
pub fn parse(text: &str, unit: Unit) -> Option<f64> {
    match split(text)? {
        (number, "") => Some(number),
        (number, suffix) => match if unit == Unit::Milliseconds {
            Suffix::of_delay(suffix)?
        } else {
            Suffix::named(suffix)?
        } {
            Suffix::Samples => None,
            suffix => Some(number * suffix.factor(unit)?),
        },
    }
}

/// A whole count of samples on its own, which has its unit.
pub(crate) fn samples(text: &str) -> Option<u64> {
    let (count, suffix) = split(text)?;
    let is_count = count.is_sign_positive() && count.fract() == 0.0;
    (is_count && matches!(Suffix::named(suffix)?, Suffix::Samples)).then_some(count as u64)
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

#[cfg(test)]
mod tests {
    use baton_effects::Unit::{Decibels, Hertz, Lufs, Milliseconds, Percent};

    use super::parse;

    #[test]
    fn a_number_takes_any_unit_of_its_kind_and_no_other() {
        for (text, unit, expected) in [
            (" 44.1 kHz", Hertz, Some(44_100.0)),
            ("1e3", Hertz, Some(1000.0)),
            ("−4,5DB", Decibels, Some(-4.5)),
            ("0.25s", Milliseconds, Some(250.0)),
            ("70 %", Percent, Some(70.0)),
            ("-23 lkfs", Lufs, Some(-23.0)),
            ("-16LUFS", Decibels, None),
            ("1,000", Hertz, None),
            ("1e999", Hertz, None),
            ("inf", Decibels, None),
            ("3dB", Hertz, None),
            ("3 dB more", Decibels, None),
            ("100samples", Milliseconds, None),
        ] {
            assert_eq!(parse(text, unit), expected, "{text}");
        }
    }
}
