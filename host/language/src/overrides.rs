//! Values from outside a rack that replace those written in it.

use std::cell::Cell;

use crate::cursor::Cursor;
use crate::diagnostic::Flaw;
use crate::source::Span;

/// `LABEL.PARAM=VALUE` or `KNOB=VALUE`.
pub(crate) struct Override<'a> {
    /// The label or the knob.
    pub(crate) owner: (&'a str, Span),
    pub(crate) is_for_knob: bool,
    /// At `PARAM=`, or for a knob at the value.
    rest: Cursor<'a>,
    is_used: Cell<bool>,
}

/// Every override, in the order given.
pub(crate) struct Overrides<'a>(Vec<Override<'a>>);

impl<'a> Overrides<'a> {
    pub(crate) fn parse(texts: impl Iterator<Item = Cursor<'a>>) -> Result<Self, Flaw> {
        let one = |mut rest: Cursor<'a>| {
            rest.skip_blanks();
            let whole = rest.whole();
            let of_stage = { rest }.name_before(".").is_some();
            let owner = rest.name_before(if of_stage { "." } else { "=" });
            let owner = owner.filter(|_| !of_stage || { rest }.name_before("=").is_some());
            let owner = owner.ok_or_else(|| {
                Flaw::new(whole, "a setting is `LABEL.PARAM=VALUE` or `KNOB=VALUE`")
                    .help("as in `hp.freq=120Hz`, for a stage written `hp: highpass 80Hz`")
            })?;
            Ok(Override {
                owner,
                is_for_knob: !of_stage,
                rest,
                is_used: Cell::new(false),
            })
        };
        texts.map(one).collect::<Result<_, _>>().map(Self)
    }

    /// A cursor at `PARAM=VALUE` for each override of a labelled stage.
    pub(crate) fn of_stage(&self, label: &str) -> impl Iterator<Item = Cursor<'a>> {
        self.of(label, false)
    }

    /// A cursor at the value for each override of a knob.
    pub(crate) fn of_knob(&self, name: &str) -> impl Iterator<Item = Cursor<'a>> {
        self.of(name, true)
    }

    fn of(&self, name: &str, is_knob: bool) -> impl Iterator<Item = Cursor<'a>> {
        let name = name.to_lowercase();
        (self.0.iter())
            .filter(move |each| each.is_for_knob == is_knob && each.owner.0.to_lowercase() == name)
            .inspect(|each| each.is_used.set(true))
            .map(|each| each.rest)
    }

    /// The first that has found nothing to replace.
    pub(crate) fn unused(&self) -> Option<&Override<'a>> {
        self.0.iter().find(|each| !each.is_used.get())
    }
}

/// Refuses anything after an override's value.
pub(crate) fn finish(mut cursor: Cursor<'_>) -> Result<(), Flaw> {
    cursor.skip_blanks();
    match cursor.peek() {
        Some(_) => Err((cursor.expected("the end of the value")).help("a setting holds one value")),
        None => Ok(()),
    }
}
