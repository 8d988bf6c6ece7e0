//! A number as people type it, without its unit.

use crate::cursor::Cursor;

/// What a comma between two digits means.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Comma {
    Decimal,
    Separator,
}

fn is_minus(c: char) -> bool {
    matches!(c, '-' | '−' | '\u{2010}'..='\u{2014}' | '﹣' | '－')
}

/// A number without its unit.
pub(crate) struct Figure {
    pub(crate) value: f64,
    /// Its value if its one mark groups thousands, where that is possible.
    pub(crate) grouped: Option<f64>,
    pub(crate) has_comma: bool,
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
