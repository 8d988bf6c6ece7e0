//! Words and numbers as EQ programs write them in any locale.

use crate::cursor::{Cursor, is_blank};
use crate::diagnostic::{Flaw, quoted};
use crate::figure::{Comma, figure};
use crate::files::Files;

/// The highest frequency that `31.250` is taken to mean with its mark grouping thousands.
const HIGHEST_GROUPED: f64 = 24_000.0;

/// Takes the blanks and then `word` in any letter case, or else nothing.
pub(super) fn eat_word(line: &mut Cursor<'_>, word: &str) -> bool {
    let mut ahead = *line;
    ahead.skip_blanks();
    let written = ahead.take_while(char::is_alphabetic);
    let found = written.eq_ignore_ascii_case(word);
    if found {
        *line = ahead;
    }
    found
}

/// Skips blanks, and says whether only a comment is left.
pub(super) fn at_end(line: &mut Cursor<'_>) -> bool {
    line.skip_blanks();
    matches!(line.rest().as_bytes(), [] | [b'#', ..] | [b';'])
}

pub(super) fn expect_end(line: &mut Cursor<'_>) -> Result<(), Flaw> {
    if at_end(line) {
        Ok(())
    } else {
        Err(line.expected("the end of the line"))
    }
}

/// A number with a decimal point or comma, which may follow `=`.
pub(super) fn number(line: &mut Cursor<'_>, what: &str) -> Result<f64, Flaw> {
    line.eat_spaced("=");
    line.skip_blanks();
    let start = *line;
    let number = figure(line, Comma::Decimal).map(|figure| figure.value);
    let runs_on = matches!(line.rest().as_bytes(), [b'.' | b',', b'0'..=b'9', ..]);
    number
        .filter(|number| number.is_finite() && !runs_on)
        .ok_or_else(|| start.expected(what))
}

/// A number, and `dB` if that follows.
pub(super) fn decibels(line: &mut Cursor<'_>) -> Result<f64, Flaw> {
    let db = number(line, "a gain in dB")?;
    eat_word(line, "dB");
    Ok(db)
}

/// The value of `Fc`. REW groups its thousands: `8.000`, `8,000` and `8 000` are all 8 kHz.
pub(super) fn frequency(line: &mut Cursor<'_>, files: &mut Files) -> Result<f64, Flaw> {
    line.eat_spaced("=");
    line.skip_blanks();
    let start = *line;
    let hertz = match grouped_with_certainty(line) {
        Some(hertz) => hertz,
        None => {
            let figure = figure(line, Comma::Decimal);
            let figure = figure.ok_or_else(|| start.expected("a frequency"))?;
            if eat_word(line, "kHz") || eat_word(line, "k") {
                return Ok(figure.value * 1000.0);
            }
            match figure.grouped {
                Some(grouped) if grouped <= HIGHEST_GROUPED => grouped,
                Some(grouped) => {
                    let (span, hertz) = (line.since(start.offset), figure.value);
                    let text = quoted(line.text(span));
                    let message = format!("{text} is read as {hertz} Hz, not {grouped} Hz");
                    files.warn(Flaw::new(span, message));
                    hertz
                }
                None => figure.value,
            }
        }
    };
    // Some exports break the unit in two.
    let _ = eat_word(line, "Hz") || (eat_word(line, "H") && eat_word(line, "z"));
    match line.peek() {
        Some('.' | ',') if !line.eat_spaced(", ") => Err(start.expected("a frequency")),
        _ => Ok(hertz),
    }
}

/// Takes `8 000`, `8'000`, `8,000.5` or `8.000,5`, or else nothing.
fn grouped_with_certainty(line: &mut Cursor<'_>) -> Option<f64> {
    let mut ahead = *line;
    let thousands = ahead.take_while(|c| c.is_ascii_digit());
    let mark = ahead.peek()?;
    let may_be_decimal = matches!(mark, '.' | ',');
    ahead.eat_if(|c| may_be_decimal || is_blank(c) || matches!(c, '\'' | '’'));
    let units = { ahead }.take_while(|c| c.is_ascii_digit());
    let has_fraction = ahead.rest()[units.len()..].starts_with(|c| c != mark && ".,".contains(c));
    if !(1..=3).contains(&thousands.len()) || units.len() != 3 || may_be_decimal && !has_fraction {
        return None;
    }
    let hertz = thousands.parse::<f64>().ok()? * 1000.0 + figure(&mut ahead, Comma::Decimal)?.value;
    *line = ahead;
    Some(hertz)
}
