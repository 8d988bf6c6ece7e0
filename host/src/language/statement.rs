//! One stage as it is written: its label, its name and its parameters.

use baton_effects::Value;

use super::automation::automation;
use super::cursor::Cursor;
use super::diagnostic::{Flaw, quoted};
use super::midi::{MidiMapping, MidiTarget, mapping};
use super::quantity::{Comma, Quantity, figure, not_in_samples};
use super::signature::{self, Action, Key, Shape, Signature};
use super::source::Span;

/// The key that every stage takes.
const BYPASS: &str = "bypass";

/// A stage, up to its body or its end.
pub(super) struct Statement<'a> {
    pub(super) label: Option<(&'a str, Span)>,
    pub(super) signature: &'static Signature,
    /// Where its name is.
    pub(super) span: Span,
    pub(super) arguments: Vec<Argument<'a>>,
    pub(super) bypassed: bool,
    pub(super) midi: Vec<MidiMapping>,
}

pub(super) struct Argument<'a> {
    pub(super) key: &'static Key,
    pub(super) given: Given<'a>,
    pub(super) span: Span,
}

pub(super) enum Given<'a> {
    Value(Value),
    /// A path or a label, still to be looked up.
    Name(&'a str),
}

impl<'a> Statement<'a> {
    pub(super) fn parse(cursor: &mut Cursor<'a>) -> Result<Self, Flaw> {
        let label = cursor.name_before(":");
        let (signature, span) = effect(cursor)?;
        let mut statement = Self {
            label,
            signature,
            span,
            arguments: Vec::new(),
            bypassed: false,
            midi: Vec::new(),
        };
        let names = signature.keys.iter().map(|key| key.name);
        let mut keys = Keys::new(signature.name, names.chain([BYPASS]).collect());
        loop {
            if !cursor.at_value_end() {
                return Err(statement.stray(*cursor));
            }
            cursor.skip_blanks();
            if cursor.at_stage_end() {
                return statement.complete();
            }
            if keys.flag(cursor, BYPASS)? {
                statement.bypassed = true;
                statement.midi.extend(mapping(cursor, None)?);
                continue;
            }
            match keys.next(cursor)?.map(|index| signature.keys.get(index)) {
                Some(Some(key)) => statement.argument(cursor, key)?,
                Some(None) => statement.bypass(cursor)?,
                None => return Err(statement.stray(*cursor)),
            }
        }
    }

    fn bypass(&mut self, cursor: &mut Cursor<'a>) -> Result<(), Flaw> {
        const STATES: [&str; 6] = ["off", "on", "no", "yes", "false", "true"];
        if !{ *cursor }.eat_call("midi") {
            self.bypassed = choice(cursor, BYPASS, &STATES)? % 2 == 1;
        }
        self.midi.extend(mapping(cursor, None)?);
        Ok(())
    }

    fn argument(&mut self, cursor: &mut Cursor<'a>, key: &'static Key) -> Result<(), Flaw> {
        let (start, name) = (cursor.offset, key.name);
        if cursor.at_stage_end() {
            return Err(cursor.expected(&format!("a value for `{name}`")));
        }
        let given = match key.shape {
            Shape::Number(scale) => {
                let quantity = Quantity { name, scale };
                Given::Value(maybe_quoted(cursor, |cursor| {
                    number(cursor, key, quantity)
                })?)
            }
            Shape::List(scale) => {
                let list = maybe_quoted(cursor, |cursor| Quantity { name, scale }.list(cursor))?;
                Given::Value(Value::List(list.into()))
            }
            Shape::Choice(words) => {
                Given::Value(Value::Choice(words[choice(cursor, name, words)?]))
            }
            Shape::Audio | Shape::Label | Shape::Path => Given::Name(cursor.word()?),
        };
        let span = cursor.since(start);
        let is_directive = !matches!(self.signature.action, Action::Effect(_));
        if is_directive && matches!(given, Given::Value(Value::Samples(_))) {
            return Err(not_in_samples(span));
        }
        if let Shape::Number(scale) = key.shape {
            let mapping = mapping(cursor, Some(Quantity { name, scale }))?;
            let is_automated = matches!(given, Given::Value(Value::Automated(_)));
            let refuse = |why| Err(Flaw::new(cursor.since(start), format!("`{name}` {why}")));
            if !key.live && (is_automated || mapping.is_some()) {
                return refuse("is fixed once the rack is built, so nothing can move it");
            }
            if is_automated && mapping.is_some() {
                return refuse("can follow automation or MIDI, but not both");
            }
            self.midi.extend(mapping);
        }
        self.arguments.push(Argument { key, given, span });
        Ok(())
    }

    /// Checks that nothing is missing.
    fn complete(self) -> Result<Self, Flaw> {
        let Signature { name, example, .. } = self.signature;
        let mut required = self.signature.keys.iter().filter(|key| key.required);
        match required.find(|key| self.find(key.name).is_none()) {
            Some(key) => {
                let message = format!("`{name}` needs `{}`: {}", key.name, key.summary);
                Err(Flaw::new(self.span, message).help(format!("as in `{example}`")))
            }
            None => Ok(self),
        }
    }

    /// Explains text that is neither a parameter nor the end of the stage.
    fn stray(&self, cursor: Cursor<'_>) -> Flaw {
        let flaw = cursor.expected("`key=value` or the end of the stage");
        let word = { cursor }.name().map_or("", |(word, _)| word);
        let keys = &self.signature.keys;
        let is_path = |last: &Argument<'_>| matches!(last.key.shape, Shape::Audio | Shape::Path);
        let is_number = figure(&mut { cursor }, Comma::Decimal).is_some();
        let unused = keys.iter().find(|key| self.find(key.name).is_none());
        flaw.help(
            if let Some(key) = keys.iter().find(|key| key.name.eq_ignore_ascii_case(word)) {
                format!("write `{}=` and then its value", key.name)
            } else if signature::find(word).is_some() {
                "put `;` or a new line between two stages".into()
            } else if word.eq_ignore_ascii_case("midi") {
                "`midi( )` follows a live number or `bypass`".into()
            } else if cursor.peek() == Some(',') {
                "spaces separate parameters, and `;` separates stages".into()
            } else if self.arguments.last().is_some_and(is_path) {
                "put a path with spaces in quotes".into()
            } else if let (true, Some(key)) = (is_number, unused) {
                format!(
                    "only the first value may go without a key such as `{}=`",
                    key.name
                )
            } else {
                format!("as in `{}`", self.signature.example)
            },
        )
    }

    pub(super) fn find(&self, name: &str) -> Option<&Argument<'a>> {
        let named = |argument: &&Argument<'_>| argument.key.name == name;
        self.arguments.iter().find(named)
    }

    pub(super) fn number(&self, name: &str) -> Option<f64> {
        match self.find(name)?.given {
            Given::Value(Value::Number(number)) => Some(number),
            _ => None,
        }
    }

    /// Whether anything addresses the stage as a whole, so that it must stay one.
    pub(super) fn is_addressed(&self) -> bool {
        let switches = |mapping: &MidiMapping| mapping.target == MidiTarget::Bypass;
        self.label.is_some() || self.bypassed || self.midi.iter().any(switches)
    }
}

/// Takes the name of an effect or a directive.
fn effect(cursor: &mut Cursor<'_>) -> Result<(&'static Signature, Span), Flaw> {
    if let Some((key, span)) = cursor.name_before("=") {
        let flaw = Flaw::new(
            span,
            format!("the parameter {} has no effect before it", quoted(key)),
        );
        return Err(flaw.help("a stage ends with its line, so keep its parameters on one"));
    }
    let Some((name, span)) = cursor.name() else {
        let flaw = cursor.expected("the name of an effect");
        let is_comment = cursor.peek() == Some('/');
        return Err(if is_comment {
            flaw.help("a comment starts with `#`")
        } else {
            flaw
        });
    };
    let unknown = || {
        let message = format!("there is no effect named {}", quoted(name));
        Flaw::new(span, message).help(signature::advice(name))
    };
    Ok((signature::find(name).ok_or_else(unknown)?, span))
}

/// A number or its automation. Before `midi( )` it may be left out, if it has a default.
fn number(cursor: &mut Cursor<'_>, key: &Key, quantity: Quantity) -> Result<Value, Flaw> {
    if { *cursor }.eat_call("midi") {
        let flaw = || {
            let flaw = cursor.expected(&format!("the value that `{}` starts at", key.name));
            flaw.help("as in `freq=1kHz midi(cc=74)`")
        };
        let default = Some(key.default.clone()).filter(|value| *value != Value::Absent);
        return default.ok_or_else(flaw);
    }
    match automation(cursor, quantity)? {
        Some(automation) => Ok(Value::Automated(automation)),
        None => quantity.value(cursor, Comma::Decimal),
    }
}

/// Reads a value that may stand in quotes.
fn maybe_quoted<'a, T>(
    cursor: &mut Cursor<'a>,
    read: impl Fn(&mut Cursor<'a>) -> Result<T, Flaw>,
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
pub(super) fn choice(cursor: &mut Cursor<'_>, name: &str, words: &[&str]) -> Result<usize, Flaw> {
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
pub(super) struct Keys {
    owner: &'static str,
    names: Vec<&'static str>,
    /// A bit for each name that has come.
    seen: u64,
}

impl Keys {
    pub(super) fn new(owner: &'static str, names: Vec<&'static str>) -> Self {
        debug_assert!(names.len() <= 64);
        Self {
            owner,
            names,
            seen: 0,
        }
    }

    /// Takes `key=` and gives its index. `None` if no value may start here.
    fn next(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<usize>, Flaw> {
        if let Some((name, span)) = cursor.name_before("=") {
            return self.mark(name, span).map(Some);
        }
        let may_be_first = self.seen & 1 == 0 && self.names[0] != BYPASS;
        self.seen |= u64::from(may_be_first);
        Ok(may_be_first.then_some(0))
    }

    /// Takes `name` if it stands alone.
    fn flag(&mut self, cursor: &mut Cursor<'_>, name: &str) -> Result<bool, Flaw> {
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

    /// Takes the next key between parentheses, or the closing one.
    pub(super) fn next_in_call(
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
        if self.seen & (1 << index) != 0 {
            let message = format!("`{}` is given twice", self.names[index]);
            return Err(Flaw::new(span, message).help("keep one of the two"));
        }
        self.seen |= 1 << index;
        Ok(index)
    }
}
