//! One stage as it is written: its label, its name and its parameters.

use baton_effects::Value;

use crate::automation::automation;
use crate::cursor::Cursor;
use crate::diagnostic::{Flaw, quoted};
use crate::figure::{Comma, figure};
use crate::keys::{BYPASS, Keys, choice, maybe_quoted};
use crate::midi::{MidiMapping, MidiTarget, mapping};
use crate::quantity::{Quantity, not_in_samples};
use crate::signature::{Action, Key, Shape, Signature, Vocabulary};
use crate::source::Span;

/// A stage, up to its body or its end.
pub(crate) struct Statement<'a> {
    pub(crate) label: Option<(&'a str, Span)>,
    pub(crate) signature: &'a Signature,
    /// Where its name is.
    pub(crate) span: Span,
    pub(crate) arguments: Vec<Argument<'a>>,
    pub(crate) bypassed: bool,
    pub(crate) midi: Vec<MidiMapping>,
}

pub(crate) struct Argument<'a> {
    pub(crate) key: &'a Key,
    pub(crate) given: Given<'a>,
    pub(crate) span: Span,
}

pub(crate) enum Given<'a> {
    Value(Value),
    /// A path or a label, still to be looked up.
    Name(&'a str),
}

impl<'a> Statement<'a> {
    pub(crate) fn parse(cursor: &mut Cursor<'a>, vocabulary: &'a Vocabulary) -> Result<Self, Flaw> {
        let label = cursor.name_before(":");
        let (signature, span) = effect(cursor, vocabulary)?;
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
                return Err(statement.stray(*cursor, vocabulary));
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
                None => return Err(statement.stray(*cursor, vocabulary)),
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

    fn argument(&mut self, cursor: &mut Cursor<'a>, key: &'a Key) -> Result<(), Flaw> {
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
    fn stray(&self, cursor: Cursor<'_>, vocabulary: &Vocabulary) -> Flaw {
        let flaw = cursor.expected("`key=value` or the end of the stage");
        let word = { cursor }.name().map_or("", |(word, _)| word);
        let keys = &self.signature.keys;
        let is_path = |last: &Argument<'_>| matches!(last.key.shape, Shape::Audio | Shape::Path);
        let is_number = figure(&mut { cursor }, Comma::Decimal).is_some();
        let unused = keys.iter().find(|key| self.find(key.name).is_none());
        flaw.help(
            if let Some(key) = keys.iter().find(|key| key.name.eq_ignore_ascii_case(word)) {
                format!("write `{}=` and then its value", key.name)
            } else if vocabulary.find(word).is_some() {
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

    pub(crate) fn find(&self, name: &str) -> Option<&Argument<'a>> {
        let named = |argument: &&Argument<'_>| argument.key.name == name;
        self.arguments.iter().find(named)
    }

    pub(crate) fn number(&self, name: &str) -> Option<f64> {
        match self.find(name)?.given {
            Given::Value(Value::Number(number)) => Some(number),
            _ => None,
        }
    }

    /// Whether anything addresses the stage as a whole, so that it must stay one.
    pub(crate) fn is_addressed(&self) -> bool {
        let switches = |mapping: &MidiMapping| mapping.target == MidiTarget::Bypass;
        self.label.is_some() || self.bypassed || self.midi.iter().any(switches)
    }
}

/// Takes the name of an effect or a directive.
fn effect<'a>(
    cursor: &mut Cursor<'_>,
    vocabulary: &'a Vocabulary,
) -> Result<(&'a Signature, Span), Flaw> {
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
        Flaw::new(span, message).help(vocabulary.advice(name))
    };
    Ok((vocabulary.find(name).ok_or_else(unknown)?, span))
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
