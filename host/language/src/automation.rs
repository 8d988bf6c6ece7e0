//! `ramp( )` and `lfo( )`, which stand in place of a number.

use baton_effects::Unit;
use baton_engine::{Automation, Waveform};

use crate::cursor::Cursor;
use crate::diagnostic::{Flaw, quoted};
use crate::figure::{Comma, figure};
use crate::keys::{Keys, choice};
use crate::quantity::{Quantity, Scale, TIME};

const LFO_EXAMPLE: &str = "lfo(200Hz..2kHz rate=0.5Hz)";

/// Takes the automation of `target`, if any starts here.
pub(crate) fn automation(
    cursor: &mut Cursor<'_>,
    target: Quantity,
) -> Result<Option<Automation>, Flaw> {
    if cursor.eat_call("ramp") {
        ramp(cursor, target).map(Some)
    } else if cursor.eat_call("lfo") {
        lfo(cursor, target).map(Some)
    } else if let Some((name, span)) = { *cursor }.name_before("(") {
        let flaw = Flaw::new(
            span,
            format!("{} is not a kind of automation", quoted(name)),
        );
        Err(flaw.suggest(name, &["ramp", "lfo", "midi"]))
    } else {
        Ok(None)
    }
}

/// `TIME: VALUE, TIME: VALUE)`
fn ramp(cursor: &mut Cursor<'_>, target: Quantity) -> Result<Automation, Flaw> {
    let clock = Quantity {
        name: "time",
        scale: TIME,
    };
    let example = |flaw: Flaw| flaw.help("breakpoints look like `ramp(0s: -60dB, 2s: 0dB)`");
    let mut points: Vec<(f64, f64)> = Vec::new();
    cursor.skip_lines();
    loop {
        let start = cursor.offset;
        let time = clock.number(cursor, Comma::Decimal).map_err(example)?;
        if points.last().is_some_and(|&(last, _)| time < last) {
            let message = "this breakpoint is earlier than the one before it";
            let flaw = Flaw::new(cursor.since(start), message);
            return Err(flaw.help("times count from the start of the input"));
        }
        if !cursor.eat_spaced(":") {
            cursor.skip_blanks();
            return Err(example(cursor.expected("`:` and a value")));
        }
        points.push((time, target.number(cursor, comma_in_value(*cursor))?));
        let end = cursor.offset;
        cursor.eat_spaced(",");
        cursor.skip_lines();
        if cursor.eat(')') {
            return Ok(Automation::Breakpoints(points.into()));
        }
        if cursor.offset == end || figure(&mut { *cursor }, Comma::Decimal).is_none() {
            return Err(example(cursor.expected("another breakpoint or `)`")));
        }
    }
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
fn lfo(cursor: &mut Cursor<'_>, target: Quantity) -> Result<Automation, Flaw> {
    const SHAPES: [&str; 3] = ["sine", "triangle", "square"];
    const WAVEFORMS: [Waveform; 3] = [Waveform::Sine, Waveform::Triangle, Waveform::Square];
    let start = cursor.offset;
    let (mut range, mut rate_hz, mut waveform, mut phase) = (None, None, Waveform::Sine, 0.0);
    let mut keys = Keys::new("lfo", vec!["range", "rate", "shape", "phase"]);
    while let Some(name) = keys.next_in_call(cursor)? {
        let mut number = |unit, min, max| {
            let scale = Scale::new(unit, min, max);
            Quantity { name, scale }.number(cursor, Comma::Decimal)
        };
        match name {
            "rate" => rate_hz = Some(number(Unit::Hertz, 0.0001, 100.0)?),
            "phase" => phase = number(Unit::Percent, 0.0, 100.0)? / 100.0,
            "shape" => waveform = WAVEFORMS[choice(cursor, name, &SHAPES)?],
            _ => range = Some(target.range(cursor)?),
        }
    }
    let (Some((low, high)), Some(rate_hz)) = (range, rate_hz) else {
        let flaw = Flaw::new(cursor.since(start), "`lfo` needs a range and a `rate`");
        return Err(flaw.help(format!("as in `{LFO_EXAMPLE}`")));
    };
    Ok(Automation::Lfo {
        waveform,
        rate_hz,
        low,
        high,
        phase,
    })
}
