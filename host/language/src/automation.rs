//! `ramp( )`, `lfo( )` and `envelope( )`, which stand in place of a number.

use baton_effects::Unit;
use baton_engine::{Automation, Envelope, Waveform};

use crate::cursor::Cursor;
use crate::diagnostic::{Flaw, quoted};
use crate::figure::{Comma, figure};
use crate::keys::{Keys, choice};
use crate::quantity::{Quantity, Scale, TIME};
use crate::scope::Scope;
use crate::time::clock;

const LFO_EXAMPLE: &str = "lfo(200Hz..2kHz rate=0.5Hz)";

/// Automation, and the tempo if all its timing is in note values.
type Timed = (Automation, Option<f64>);

/// Takes the automation of `target`, if any starts here.
pub(crate) fn automation(
    cursor: &mut Cursor<'_>,
    target: Quantity,
    scope: &mut Scope,
) -> Result<Option<Timed>, Flaw> {
    if cursor.eat_call("ramp") {
        ramp(cursor, target, scope).map(Some)
    } else if cursor.eat_call("lfo") {
        lfo(cursor, target, scope).map(Some)
    } else if cursor.eat_call("envelope") {
        Ok(Some((envelope(cursor, target, scope)?, None)))
    } else if let Some((name, span)) = { *cursor }.name_before("(") {
        let flaw = Flaw::new(
            span,
            format!("{} is not a kind of automation", quoted(name)),
        );
        Err(flaw.suggest(name, &["ramp", "lfo", "envelope", "midi"]))
    } else {
        Ok(None)
    }
}

/// `TIME: VALUE, TIME: VALUE)`
fn ramp(cursor: &mut Cursor<'_>, target: Quantity, scope: &mut Scope) -> Result<Timed, Flaw> {
    let example = |flaw: Flaw| flaw.help("breakpoints look like `ramp(0s: -60dB, 2s: 0dB)`");
    let mut points: Vec<(f64, f64)> = Vec::new();
    let (mut bpm, mut is_metered) = (None, true);
    cursor.skip_lines();
    loop {
        let (start, tempo) = (cursor.offset, scope.tempo_of(*cursor));
        let time = moment(cursor, target, scope).map_err(example)?;
        (bpm, is_metered) = (
            bpm.or(tempo),
            is_metered && (tempo.is_some() || time == 0.0),
        );
        if points.last().is_some_and(|&(last, _)| time < last) {
            let message = "this breakpoint is earlier than the one before it";
            let flaw = Flaw::new(cursor.since(start), message);
            return Err(flaw.help("times count from the start of the input"));
        }
        if !cursor.eat_spaced(":") {
            cursor.skip_blanks();
            return Err(example(cursor.expected("`:` and a value")));
        }
        points.push((time, scope.number(cursor, target, comma_in_value(*cursor))?));
        let end = cursor.offset;
        cursor.eat_spaced(",");
        cursor.skip_lines();
        if cursor.eat(')') {
            return Ok((
                Automation::Breakpoints(points.into()),
                bpm.filter(|_| is_metered),
            ));
        }
        let is_time =
            cursor.peek() == Some('$') || figure(&mut { *cursor }, Comma::Decimal).is_some();
        if cursor.offset == end || !is_time {
            return Err(example(cursor.expected("another breakpoint or `)`")));
        }
    }
}

/// A breakpoint's time. Its colons are a clock's only if one is left to lead to the value, so
/// `1:30` is 30 at one second, and for a ratio `0:4:1` is 4:1 at the start.
fn moment(cursor: &mut Cursor<'_>, target: Quantity, scope: &mut Scope) -> Result<f64, Flaw> {
    let leads_to_value = |mut after: Cursor<'_>| {
        let has_colon = after.eat_spaced(":");
        let ends_ratio = target.name == "ratio"
            && after.eat('1')
            && !after.eat_if(|c| c.is_ascii_digit() || matches!(c, '.' | ':'));
        has_colon && !ends_ratio
    };
    let on_the_clock = [3, 2].into_iter().find_map(|fields| {
        let mut after = *cursor;
        clock(&mut after, Comma::Separator, fields)?;
        leads_to_value(after).then_some(after.offset)
    });
    let plain = || { *cursor }.take_while(|c| c != ':').len() + cursor.offset;
    let mut time = cursor.up_to(on_the_clock.unwrap_or_else(plain));
    let (name, scale) = ("time", TIME);
    let seconds = scope.number(&mut time, Quantity { name, scale }, Comma::Decimal);
    cursor.offset = time.offset;
    seconds
}

/// In `0:-60,2s:0`, the comma leads to the next time and is not a decimal one.
fn comma_in_value(mut ahead: Cursor<'_>) -> Comma {
    figure(&mut ahead, Comma::Separator);
    let leads_on = ahead.eat(',') && figure(&mut ahead, Comma::Separator).is_some() && {
        ahead.skip_blanks();
        ahead.take_while(char::is_alphabetic);
        ahead.eat_spaced(":")
    };
    if leads_on {
        Comma::Separator
    } else {
        Comma::Decimal
    }
}

/// `FROM..TO rate=HZ shape=WORD phase=PERCENT)`
fn lfo(cursor: &mut Cursor<'_>, target: Quantity, scope: &mut Scope) -> Result<Timed, Flaw> {
    const SHAPES: [&str; 3] = ["sine", "triangle", "square"];
    const WAVEFORMS: [Waveform; 3] = [Waveform::Sine, Waveform::Triangle, Waveform::Square];
    let start = cursor.offset;
    let (mut range, mut rate_hz, mut waveform, mut phase) = (None, None, Waveform::Sine, 0.0);
    let mut keys = Keys::new("lfo", vec!["range", "rate", "shape", "phase"]);
    let mut bpm = None;
    while let Some(name) = keys.next_in_call(cursor)? {
        bpm = scope.tempo_of(*cursor).filter(|_| name == "rate").or(bpm);
        let mut number = |unit, min, max| {
            let scale = Scale::new(unit, min, max);
            scope.number(cursor, Quantity { name, scale }, Comma::Decimal)
        };
        match name {
            "rate" => rate_hz = Some(number(Unit::Hertz, 0.0001, 100.0)?),
            "phase" => phase = number(Unit::Percent, 0.0, 100.0)? / 100.0,
            "shape" => waveform = WAVEFORMS[choice(cursor, name, &SHAPES)?],
            _ => range = Some(scope.range(cursor, target)?),
        }
    }
    let (Some((low, high)), Some(rate_hz)) = (range, rate_hz) else {
        let flaw = Flaw::new(cursor.since(start), "`lfo` needs a range and a `rate`");
        return Err(flaw.help(format!("as in `{LFO_EXAMPLE}`")));
    };
    let lfo = Automation::Lfo {
        waveform,
        rate_hz,
        low,
        high,
        phase,
    };
    Ok((lfo, bpm))
}

/// `FROM..TO level=DB..DB attack=TIME release=TIME key=TAP)`
fn envelope(
    cursor: &mut Cursor<'_>,
    target: Quantity,
    scope: &mut Scope,
) -> Result<Automation, Flaw> {
    let start = cursor.offset;
    let (mut range, mut envelope) = (None, Envelope::new(0.0, 0.0));
    let mut keys = Keys::new(
        "envelope",
        vec!["range", "level", "attack", "release", "key"],
    );
    while let Some(name) = keys.next_in_call(cursor)? {
        let value = cursor.offset;
        let quantity = |unit, min, max| Quantity {
            name,
            scale: Scale::new(unit, min, max),
        };
        let time = quantity(Unit::Milliseconds, 0.0, 10_000.0);
        let mut seconds = || Ok(scope.number(cursor, time, Comma::Decimal)? / 1000.0);
        match name {
            "attack" => envelope.attack_seconds = seconds()?,
            "release" => envelope.release_seconds = seconds()?,
            "level" => {
                let (quiet, loud) = scope.range(cursor, quantity(Unit::Decibels, -120.0, 24.0))?;
                if quiet >= loud {
                    let flaw = Flaw::new(cursor.since(value), "`level` goes from quiet to loud");
                    return Err(flaw.help("to move the other way, swap the ends of the range"));
                }
                (envelope.quiet_db, envelope.loud_db) = (quiet, loud);
            }
            "key" => {
                let label = cursor.name();
                let (label, span) = label.ok_or_else(|| cursor.expected("the label of a tap"))?;
                envelope.key = Some(scope.labels.find(label, span)?);
            }
            _ => range = Some(scope.range(cursor, target)?),
        }
    }
    (envelope.from, envelope.to) = range.ok_or_else(|| {
        let flaw = Flaw::new(cursor.since(start), "`envelope` needs a range");
        flaw.help("as in `envelope(300Hz..3kHz)`")
    })?;
    Ok(Automation::Envelope(envelope.into()))
}
