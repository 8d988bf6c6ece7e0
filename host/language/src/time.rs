//! A length of audio, before the rate is known.

use std::str::FromStr;

use baton_effects::Unit;

use crate::cursor::Cursor;
use crate::figure::{Comma, figure};
use crate::units;

/// A length of audio.
///
/// It parses from `1.5` or `1.5s`, `250ms`, `2min`, `1h`, `1:30`, `1:02:03.5` and `48000samples`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Time {
    /// Seconds, which are rounded to the nearest frame.
    Seconds(f64),
    /// Frames.
    Frames(u64),
}

impl Time {
    /// Its length in frames at this rate.
    pub fn frames(self, rate: u32) -> u64 {
        match self {
            Self::Seconds(seconds) => (seconds * f64::from(rate)).round() as u64,
            Self::Frames(frames) => frames,
        }
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let positive = |seconds: &f64| seconds.is_sign_positive();
        let mut cursor = Cursor::new(text.trim(), 0, 0);
        let on_the_clock =
            clock(&mut cursor, Comma::Decimal, 3).filter(|_| cursor.peek().is_none());
        let seconds = on_the_clock.or_else(|| units::parse(text, Unit::Seconds).filter(positive));
        let time = (seconds.map(Self::Seconds)).or_else(|| units::samples(text).map(Self::Frames));
        time.ok_or_else(|| "write a time such as 1.5s, 250ms, 1:30 or 48000samples".into())
    }
}

/// Takes `M:SS` or, with three `fields`, `H:MM:SS` too, and gives its seconds; or else takes nothing.
pub(crate) fn clock(cursor: &mut Cursor<'_>, comma: Comma, fields: usize) -> Option<f64> {
    let field = |cursor: &mut Cursor<'_>| {
        let value = figure(cursor, comma)?.value;
        (value.is_sign_positive() && value.is_finite()).then_some(value)
    };
    let mut ahead = *cursor;
    let (mut seconds, mut whole) = (field(&mut ahead)?, None);
    for _ in 1..fields {
        let Some(next) = ahead.eat_spaced(":").then(|| field(&mut ahead)).flatten() else {
            break;
        };
        seconds = seconds * 60.0 + next;
        (*cursor, whole) = (ahead, Some(seconds));
    }
    whole
}

#[cfg(test)]
mod tests {
    use super::Time;

    #[test]
    fn times_parse_as_people_write_them() {
        let frames = |text: &str| text.parse::<Time>().ok().map(|time| time.frames(1000));
        let good = [
            ("2", 2000),
            ("1.5 S", 1500),
            ("250ms", 250),
            ("2min", 120_000),
            ("2m", 120_000),
            ("1h", 3_600_000),
            ("7 frames", 7),
            ("1:02:03.5", 3_723_500),
            ("7samples", 7),
        ];
        for (text, want) in good {
            assert_eq!(frames(text), Some(want), "{text}");
        }
        for text in [
            "",
            "-1",
            "inf",
            "nan",
            "1:",
            "1:-2",
            "1:2:3:4",
            "1.5samples",
            "3 beats",
            "1:30s",
        ] {
            assert_eq!(frames(text), None, "{text}");
        }
    }
}
