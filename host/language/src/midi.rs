//! `midi( )`, which follows a value and hands it to a controller.

use crate::cursor::Cursor;
use crate::diagnostic::Flaw;
use crate::figure::Comma;
use crate::keys::Keys;
use crate::knob::Travel;
use crate::quantity::{Quantity, Scale};
use crate::scope::Scope;

/// A MIDI control change that a rack listens to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MidiMapping {
    /// The index of the stage in the rack's description.
    pub item: usize,
    /// The controller's number, from 0 to 127.
    pub cc: u8,
    /// The channel, from 1 to 16, or `None` for any.
    pub channel: Option<u8>,
    /// What it controls.
    pub target: MidiTarget,
}

/// What a controller changes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum MidiTarget {
    /// The stage's bypass.
    Bypass,
    /// A live parameter.
    #[non_exhaustive]
    Param {
        /// Its name.
        name: &'static str,
        /// Its value at position 0, in its own unit.
        from: f64,
        /// Its value at position 127.
        to: f64,
        /// Whether it moves between them by equal ratios.
        logarithmic: bool,
    },
}

impl MidiMapping {
    /// What a controller position from 0 to 127 stands for: the parameter's value, or for a
    /// bypass 1 (bypassed) from position 64 up and 0 below.
    pub fn value(&self, position: u8) -> f64 {
        let share = f64::from(position.min(127)) / 127.0;
        let MidiTarget::Param {
            from,
            to,
            logarithmic,
            ..
        } = self.target
        else {
            return share.round();
        };
        Travel::new((from, to), logarithmic).at(share)
    }
}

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
