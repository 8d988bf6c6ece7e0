//! The keys of a stage or a call, and the words that may follow them.

use crate::cursor::Cursor;
use crate::diagnostic::{Flaw, quoted};
use crate::source::Span;

/// The key that every stage takes.
pub(crate) const BYPASS: &str = "bypass";

/// Reads a value that may stand in quotes.
pub(crate) fn maybe_quoted<'a, T>(
    cursor: &mut Cursor<'a>,
    read: impl FnOnce(&mut Cursor<'a>) -> Result<T, Flaw>,
) -> Result<T, Flaw> {
    let Some(mut inside) = cursor.quotation()? else {
        return read(cursor);
    };
    inside.skip_blanks();
    let value = read(&mut inside)?;
    inside.skip_blanks();
    match inside.peek() {
        Some(_) => Err(inside.expected("the closing quote")),
        None => Ok(value),
    }
}

/// Takes one of `words`, and gives its index.
pub(crate) fn choice(cursor: &mut Cursor<'_>, name: &str, words: &[&str]) -> Result<usize, Flaw> {
    maybe_quoted(cursor, |cursor| {
        let Some((word, span)) = cursor.name() else {
            let flaw = cursor.expected(&format!("a word for `{name}`"));
            return Err(flaw.suggest("", words));
        };
        let known = |known: &&str| known.eq_ignore_ascii_case(word);
        words.iter().position(known).ok_or_else(|| {
            Flaw::new(span, format!("`{name}` cannot be {}", quoted(word))).suggest(word, words)
        })
    })
}

/// Reads the keys of one stage or call. Each comes at most once, and the first may be left out.
pub(crate) struct Keys {
    owner: &'static str,
    names: Vec<&'static str>,
    seen: Vec<bool>,
}

impl Keys {
    pub(crate) fn new(owner: &'static str, names: Vec<&'static str>) -> Self {
        Self {
            owner,
            seen: vec![false; names.len()],
            names,
        }
    }

    /// Takes `key=` and gives its index. `None` if no value may start here.
    pub(crate) fn next(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<usize>, Flaw> {
        if let Some((name, span)) = cursor.name_before("=") {
            return self.mark(name, span).map(Some);
        }
        let may_be_first = !self.seen[0] && self.names[0] != BYPASS;
        self.seen[0] |= may_be_first;
        Ok(may_be_first.then_some(0))
    }

    /// Takes `name` if it stands alone.
    pub(crate) fn flag(&mut self, cursor: &mut Cursor<'_>, name: &str) -> Result<bool, Flaw> {
        let mut ahead = *cursor;
        match ahead.name() {
            Some((word, span))
                if word.eq_ignore_ascii_case(name)
                    && ahead.at_value_end()
                    && !ahead.eat_spaced("=") =>
            {
                *cursor = ahead;
                self.mark(word, span).map(|_| true)
            }
            _ => Ok(false),
        }
    }

    /// Whether the first key has come, so that a bare word cannot be its value.
    pub(crate) fn has_first(&self) -> bool {
        self.seen[0]
    }

    /// Takes the next key between parentheses, or the closing one.
    pub(crate) fn next_in_call(
        &mut self,
        cursor: &mut Cursor<'_>,
    ) -> Result<Option<&'static str>, Flaw> {
        cursor.eat_spaced(",");
        cursor.skip_lines();
        if cursor.eat(')') {
            return Ok(None);
        }
        match self.next(cursor)? {
            Some(index) => Ok(Some(self.names[index])),
            None => Err(cursor
                .expected("`key=value` or `)`")
                .suggest("", &self.names)),
        }
    }

    fn mark(&mut self, name: &str, span: Span) -> Result<usize, Flaw> {
        let known = |known: &&str| known.eq_ignore_ascii_case(name);
        let Some(index) = self.names.iter().position(known) else {
            let message = format!("`{}` has no parameter {}", self.owner, quoted(name));
            return Err(Flaw::new(span, message).suggest(name, &self.names));
        };
        if std::mem::replace(&mut self.seen[index], true) {
            let message = format!("`{}` is given twice", self.names[index]);
            return Err(Flaw::new(span, message).help("keep one of the two"));
        }
        Ok(index)
    }
}
