//! Reads words, quotes and punctuation from a text.

use crate::diagnostic::{Flaw, quoted};
use crate::source::Span;

/// A position in a source. To look ahead, copy it.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    text: &'a str,
    source: usize,
    pub(crate) offset: usize,
}

/// Whether a character is white space within a line. A byte order mark is, since joining two
/// files leaves one in the middle.
pub(crate) fn is_blank(c: char) -> bool {
    (c.is_whitespace() && c != '\n') || matches!(c, '\u{feff}' | '\u{200b}')
}

/// Whether a character ends a stage's parameters.
fn ends_stage(c: char) -> bool {
    matches!(c, '\n' | ';' | '#' | '{' | '}')
}

/// The marks that may close a quotation that opens with `c`.
fn closing_quotes(c: char) -> Option<&'static [char]> {
    match c {
        '"' => Some(&['"']),
        '\'' => Some(&['\'']),
        '“' | '”' | '„' => Some(&['”', '“', '"']),
        '‘' | '’' | '‚' => Some(&['’', '‘']),
        '«' | '»' => Some(&['»', '«']),
        _ => None,
    }
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(text: &'a str, source: usize, offset: usize) -> Self {
        Self {
            text,
            source,
            offset,
        }
    }

    pub(crate) fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    pub(crate) fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    /// The span from `start` to here.
    pub(crate) fn since(&self, start: usize) -> Span {
        Span {
            source: self.source,
            start,
            end: self.offset,
        }
    }

    /// The span of all that is left, less any blanks at its end.
    pub(crate) fn whole(&self) -> Span {
        Span {
            end: self.offset + self.rest().trim_end_matches(is_blank).len(),
            ..self.since(self.offset)
        }
    }

    pub(crate) fn text(&self, span: Span) -> &'a str {
        &self.text[span.start..span.end]
    }

    pub(crate) fn eat(&mut self, expected: char) -> bool {
        self.eat_if(|c| c == expected)
    }

    pub(crate) fn eat_if(&mut self, wanted: impl Fn(char) -> bool) -> bool {
        let next = self.peek().filter(|&c| wanted(c));
        self.offset += next.map_or(0, char::len_utf8);
        next.is_some()
    }

    /// Takes `expected` and the blanks around it, or else nothing.
    pub(crate) fn eat_spaced(&mut self, expected: &str) -> bool {
        let mut ahead = *self;
        ahead.skip_blanks();
        let found = ahead.rest().starts_with(expected);
        if found {
            self.offset = ahead.offset + expected.len();
            self.skip_blanks();
        }
        found
    }

    pub(crate) fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !wanted(c)).unwrap_or(rest.len())];
        self.offset += taken.len();
        taken
    }

    /// Takes the text up to `end` and steps over that, giving a cursor that sees no further.
    pub(crate) fn split_off(&mut self, end: char) -> Self {
        self.split_where(|c| c == end)
    }

    /// The same, up to any character that `ends` it.
    pub(crate) fn split_where(&mut self, ends: impl Fn(char) -> bool) -> Self {
        let start = self.offset;
        self.take_while(|c| !ends(c));
        let part = Self::new(&self.text[..self.offset], self.source, start);
        self.eat_if(ends);
        part
    }

    /// A cursor here that sees no further than the offset `end`.
    pub(crate) fn up_to(&self, end: usize) -> Self {
        Self::new(&self.text[..end], self.source, self.offset)
    }

    pub(crate) fn skip_blanks(&mut self) {
        self.take_while(is_blank);
    }

    /// Passes over blanks, comments and the ends of lines.
    pub(crate) fn skip_lines(&mut self) {
        loop {
            self.take_while(|c| c == '\n' || is_blank(c));
            if !self.eat('#') {
                return;
            }
            self.split_off('\n');
        }
    }

    pub(crate) fn at_stage_end(&self) -> bool {
        self.peek().is_none_or(ends_stage)
    }

    pub(crate) fn at_value_end(&self) -> bool {
        self.peek().is_none_or(|c| ends_stage(c) || is_blank(c))
    }

    /// A label, an effect's name or a key.
    pub(crate) fn name(&mut self) -> Option<(&'a str, Span)> {
        let start = self.offset;
        self.peek().filter(|&c| c.is_alphanumeric() || c == '_')?;
        let name = self.take_while(|c| c.is_alphanumeric() || c == '_' || c == '-');
        Some((name, self.since(start)))
    }

    /// Takes a name and the `mark` that follows it, or else nothing.
    pub(crate) fn name_before(&mut self, mark: &str) -> Option<(&'a str, Span)> {
        let mut ahead = *self;
        let name = ahead.name().filter(|_| ahead.eat_spaced(mark))?;
        *self = ahead;
        Some(name)
    }

    /// Takes `name(`, or else nothing.
    pub(crate) fn eat_call(&mut self, name: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.name_before("(");
        let found = found.is_some_and(|(written, _)| written.eq_ignore_ascii_case(name));
        if found {
            *self = ahead;
        }
        found
    }

    /// If a quotation starts here, takes it and gives a cursor over what it holds.
    pub(crate) fn quotation(&mut self) -> Result<Option<Self>, Flaw> {
        let start = self.offset;
        let Some(closers) = self.peek().and_then(closing_quotes) else {
            return Ok(None);
        };
        self.eat_if(|_| true);
        let inside = self.offset;
        self.take_while(|c| c != '\n' && !closers.contains(&c));
        let contents = Self::new(&self.text[..self.offset], self.source, inside);
        if self.eat_if(|c| c != '\n') {
            Ok(Some(contents))
        } else {
            Err(
                Flaw::new(self.since(start), "this quotation is never closed")
                    .help(format!("end it with {} on the same line", closers[0])),
            )
        }
    }

    /// A quotation's contents, or everything up to a blank or the end of the stage.
    pub(crate) fn word(&mut self) -> Result<&'a str, Flaw> {
        Ok(match self.quotation()? {
            Some(contents) => contents.rest(),
            None => self.take_while(|c| !ends_stage(c) && !is_blank(c)),
        })
    }

    /// Says that `what` should have come here.
    pub(crate) fn expected(&self, what: &str) -> Flaw {
        let mut ahead = *self;
        if ahead
            .take_while(|c| !ends_stage(c) && !is_blank(c))
            .is_empty()
        {
            ahead.eat_if(|c| c != '\n');
        }
        let span = ahead.since(self.offset);
        let found = match self.text(span) {
            "" => "the end of the line".into(),
            text => quoted(text),
        };
        Flaw::new(span, format!("expected {what}, found {found}"))
    }
}
