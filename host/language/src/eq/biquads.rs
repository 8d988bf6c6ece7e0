//! miniDSP's lists of biquads, as REW exports them.

use baton_effects::{Item, Value};

use super::item;
use super::tokens::number;
use crate::cursor::{Cursor, is_blank};
use crate::diagnostic::Flaw;
use crate::source::Span;

/// Takes `biquad1, b0=…, b1=…, b2=…, a1=…, a2=…` if that comes next, on any number of lines.
pub(super) fn biquad(
    cursor: &mut Cursor<'_>,
    rate: Option<f64>,
) -> Result<Option<(Item, Span)>, Flaw> {
    let is_named = |cursor: &mut Cursor<'_>, wanted: &str| {
        cursor.take_while(|c| is_blank(c) || ",;\"\n".contains(c));
        let name = cursor.name_before("=");
        name.is_some_and(|(name, _)| name.eq_ignore_ascii_case(wanted))
    };
    let (span, mut ahead) = ({ *cursor }.split_off('\n').whole(), *cursor);
    ahead.eat('"');
    if ahead
        .rest()
        .get(..6)
        .is_some_and(|word| word.eq_ignore_ascii_case("biquad"))
    {
        ahead.offset += 6;
        ahead.take_while(|c| is_blank(c) || c.is_ascii_digit());
    }
    if !is_named(&mut { ahead }, "b0") {
        return Ok(None);
    }
    let mut terms = Vec::new();
    for name in ["b0", "b1", "b2", "a1", "a2"] {
        if !is_named(&mut ahead, name) {
            let flaw = Flaw::new(span, format!("this biquad has no `{name}` in its place"));
            return Err(flaw.help(
                "each has b0, b1, b2, a1 and a2, in that order; `convolve` reads an FIR filter",
            ));
        }
        terms.push(number(&mut ahead, "a coefficient")?);
    }
    ahead.take_while(|c| is_blank(c) || ",;\"".contains(c));
    *cursor = ahead;
    // miniDSP adds the feedback that everyone else subtracts.
    let terms = [terms[0], terms[1], terms[2], 1.0, -terms[3], -terms[4]];
    let values = [("coefficients", Value::List(terms.into()))].into_iter();
    let stage = item(
        "biquad",
        values.chain(rate.map(|rate| ("rate", rate.into()))),
        span,
    )?;
    Ok(Some((stage, span)))
}
