//! Lengths that count in beats: `1/4`, `1/8.`, `1/8t` and `3beats`.

use baton_effects::Unit;

use crate::cursor::Cursor;
use crate::figure::{Comma, figure};
use crate::quantity::Scale;

/// The name of the knob that `bpm` declares.
pub(crate) const BPM: &str = "bpm";
pub(crate) const TEMPOS: Scale = Scale::new(Unit::Plain, 10.0, 1000.0);

/// Takes a note value and gives it in beats, which are quarter notes; or else takes nothing.
pub(crate) fn beats(cursor: &mut Cursor<'_>, comma: Comma) -> Option<f64> {
    let mut ahead = *cursor;
    let count = figure(&mut ahead, comma)?.value;
    let beats = if ahead.eat('/') {
        let part: f64 = ahead.take_while(|c| c.is_ascii_digit()).parse().ok()?;
        let (marks, factor) = match ahead.rest().as_bytes() {
            [b'.', b'.' | b'0'..=b'9', ..] => (0, 1.0),
            [b'.' | b'd' | b'D', ..] => (1, 1.5),
            [b't' | b'T', ..] => (1, 2.0 / 3.0),
            _ => (0, 1.0),
        };
        ahead.offset += marks;
        4.0 * count / part * factor
    } else {
        ahead.skip_blanks();
        let (unit, _) = ahead.name()?;
        let is_unit = ["beat", "beats"].map(|name| name.eq_ignore_ascii_case(unit));
        let is_key = { ahead }.eat_spaced("=");
        (is_unit.contains(&true) && !is_key).then_some(count)?
    };
    *cursor = ahead;
    Some(beats)
}
