//! `knob` and `bpm` as they are written.

use baton_effects::Unit;

use crate::cursor::Cursor;
use crate::curve::Travel;
use crate::diagnostic::{Flaw, quoted};
use crate::figure::{Comma, figure};
use crate::keys::maybe_quoted;
use crate::midi_call::mapping;
use crate::note::{self, BPM, TEMPOS};
use crate::overrides::{self, Overrides};
use crate::quantity::{Quantity, Scale};
use crate::scope::{Declaration, Scope};
use crate::source::Span;
use crate::units::{Suffix, written};

/// `/baton/NAME` means something else for these.
const RESERVED: [&str; 3] = ["mute", "input-gain", "preset"];
const EXAMPLE: &str = "as in `knob drive=30%` or `knob tone=2kHz range=500Hz..8kHz`";

/// Takes what follows `knob`.
pub(crate) fn knob<'a>(
    cursor: &mut Cursor<'a>,
    scope: &mut Scope,
    overrides: &Overrides<'_>,
) -> Result<Declaration<'a>, Flaw> {
    let Some((name, span)) = cursor.name_before("=") else {
        return Err(cursor.expected("`NAME=VALUE`").help(EXAMPLE));
    };
    if name.eq_ignore_ascii_case(BPM) {
        return Err(Flaw::new(span, "`bpm` is the tempo's name").help("write `bpm 120`"));
    }
    if RESERVED.contains(&&*name.to_lowercase()) {
        let message = format!("{} is an OSC address of its own", quoted(name));
        return Err(Flaw::new(span, message).help("give the knob another name"));
    }
    let unit = unit_ahead(*cursor);
    // Wide enough for any parameter. A narrower share lets a bare `50` be read as 50%.
    let most = if unit == Unit::Percent { 1e3 } else { 1e9 };
    let scale = Scale::new(unit, -most, most);
    rest((name, span), scale, cursor, scope, overrides)
}

/// Takes what follows `bpm`, which is at `span`.
pub(crate) fn tempo<'a>(
    span: Span,
    cursor: &mut Cursor<'a>,
    scope: &mut Scope,
    overrides: &Overrides<'_>,
) -> Result<Declaration<'a>, Flaw> {
    rest((BPM, span), TEMPOS, cursor, scope, overrides)
}

/// `VALUE range=FROM..TO midi( )`
fn rest<'a>(
    (name, span): (&'a str, Span),
    mut scale: Scale,
    cursor: &mut Cursor<'a>,
    scope: &mut Scope,
    overrides: &Overrides<'_>,
) -> Result<Declaration<'a>, Flaw> {
    scale.logarithmic = scale.unit == Unit::Hertz;
    let kind = if name == BPM { BPM } else { "knob" };
    let quantity = |scale| Quantity { name: kind, scale };
    let start = cursor.offset;
    let mut value = scope.number(cursor, quantity(scale), Comma::Decimal)?;
    let as_written = (value, cursor.since(start));
    cursor.skip_blanks();
    let (start, mut range, mut ahead) = (cursor.offset, None, *cursor);
    if (ahead.name_before("=")).is_some_and(|(key, _)| key.eq_ignore_ascii_case("range")) {
        *cursor = ahead;
        let (from, to) = scope.range(cursor, quantity(scale))?;
        if from >= to || !(from..=to).contains(&value) {
            let value = written(value, scale.unit);
            let message = format!("this range must rise, and hold the value {value}");
            return Err(Flaw::new(cursor.since(start), message));
        }
        (scale.min, scale.max) = (from, to);
        range = Some(Travel::new((from, to), scale.logarithmic));
    }
    let (start, mut swept) = (cursor.offset, scale);
    if range.is_none() && scale.unit == Unit::Percent {
        (swept.min, swept.max) = (0.0, 100.0);
    }
    let midi = mapping(cursor, Some(quantity(swept)), scope)?;
    if midi.is_some() && range.is_none() && scale.unit != Unit::Percent {
        let flaw = Flaw::new(cursor.since(start), "a controller needs the knob's `range`");
        return Err(flaw.help("as in `knob tone=2kHz range=500Hz..8kHz midi(74)`"));
    }
    cursor.skip_blanks();
    if !cursor.at_stage_end() {
        let flaw = cursor.expected("`range=`, `midi( )` or the end of the line");
        return Err(flaw.help(EXAMPLE));
    }
    for cursor in overrides.of_knob(name) {
        value = setting(cursor, quantity(scale), scope)?;
    }
    Ok(Declaration {
        name,
        span,
        value,
        written: as_written,
        quantity: quantity(scale),
        range,
        midi,
    })
}

/// The value in a knob's setting.
pub(crate) fn setting(
    mut cursor: Cursor<'_>,
    quantity: Quantity,
    scope: &mut Scope,
) -> Result<f64, Flaw> {
    let value = maybe_quoted(&mut cursor, |cursor| {
        scope.number(cursor, quantity, Comma::Decimal)
    })?;
    overrides::finish(cursor).map(|()| value)
}

/// The unit of the value that starts here.
fn unit_ahead(mut ahead: Cursor<'_>) -> Unit {
    if note::beats(&mut { ahead }, Comma::Decimal).is_some() {
        return Unit::Milliseconds;
    }
    figure(&mut ahead, Comma::Decimal);
    if ahead.peek() == Some(':') {
        return Unit::Seconds;
    }
    ahead.skip_blanks();
    match Suffix::named(ahead.take_while(|c| c.is_alphabetic() || c == '%')) {
        Some(Suffix::Of(Unit::Seconds, ..1.0) | Suffix::Samples | Suffix::Distance(_)) => {
            Unit::Milliseconds
        }
        Some(Suffix::Of(unit, _)) => unit,
        Some(Suffix::Long(_)) => Unit::Seconds,
        None => Unit::Plain,
    }
}
