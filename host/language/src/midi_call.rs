//! `midi( )`, which follows a value and hands it to a controller.

use crate::cursor::Cursor;
use crate::diagnostic::Flaw;
use crate::figure::Comma;
use crate::keys::Keys;
use crate::midi::{MidiMapping, MidiTarget};
use crate::quantity::{Quantity, Scale};
use crate::scope::Scope;

/// Takes `midi(CC channel=N range=FROM..TO)` if that comes next. `None` targets the bypass.
pub(crate) fn mapping(
    cursor: &mut Cursor<'_>,
    target: Option<Quantity>,
    scope: &mut Scope,
) -> Result<Option<MidiMapping>, Flaw> {
    let mut ahead = *cursor;
    ahead.skip_blanks();
    let start = ahead.offset;
    if !ahead.eat_call("midi") {
        return Ok(None);
    }
    *cursor = ahead;
    let (mut cc, mut channel, mut range) = (None, None, None);
    let mut names = vec!["cc", "channel"];
    names.extend(target.map(|_| "range"));
    let mut keys = Keys::new("midi", names);
    while let Some(name) = keys.next_in_call(cursor)? {
        let mut count = |min, max| {
            let scale = Scale::count(min, max);
            let number = scope.number(cursor, Quantity { name, scale }, Comma::Separator);
            number.map(|number| Some(number as u8))
        };
        match (name, target) {
            ("range", Some(target)) => range = Some(scope.range(cursor, target)?),
            ("channel", _) => channel = count(1, 16)?,
            _ => cc = count(0, 127)?,
        }
    }
    let Some(cc) = cc else {
        let flaw = Flaw::new(cursor.since(start), "`midi` needs a controller's number");
        return Err(flaw.help("as in `midi(cc=74)`"));
    };
    let target = target.map_or(MidiTarget::Bypass, |Quantity { name, scale }| {
        let (from, to) = range.unwrap_or((scale.min, scale.max));
        MidiTarget::Param {
            name,
            from,
            to,
            logarithmic: scale.logarithmic && from * to > 0.0,
        }
    });
    Ok(Some(MidiMapping {
        item: 0,
        cc,
        channel,
        target,
    }))
}
