//! Values that a host holds in memory, and that rack text only names.

use std::fmt;

use baton_effects::Value;

use crate::cursor::Cursor;
use crate::diagnostic::Flaw;
use crate::signature::Shape;

/// Gives the values that a rack writes as `<NAME>`.
pub trait Supply: fmt::Debug + Send + Sync {
    /// The value for a parameter of this shape, or why it cannot be one. `None` if there is no
    /// such name, and the text then means what it would without a supply.
    fn value(&self, name: &str, shape: Shape) -> Option<Result<Value, String>>;
}

/// Takes `<NAME>`, if the supply has it.
pub(crate) fn supplied(
    supply: Option<&dyn Supply>,
    cursor: &mut Cursor<'_>,
    shape: Shape,
) -> Result<Option<Value>, Flaw> {
    let mut ahead = *cursor;
    let Some(supply) = supply.filter(|_| ahead.eat('<')) else {
        return Ok(None);
    };
    let name = ahead.take_while(|c| c != '>' && c != '\n');
    let Some(value) = ahead.eat('>').then(|| supply.value(name, shape)).flatten() else {
        return Ok(None);
    };
    let span = ahead.since(cursor.offset);
    *cursor = ahead;
    value.map(Some).map_err(|why| Flaw::new(span, why))
}
