//! One stage as it is written: its label, its name and its parameters.

use baton_effects::{Unit, Value};

use crate::automation::automation;
use crate::cursor::Cursor;
use crate::diagnostic::{Flaw, quoted};
use crate::figure::{Comma, figure};
use crate::keys::{BYPASS, Keys, choice, maybe_quoted};
use crate::midi::{MidiMapping, MidiTarget};
use crate::midi_call::mapping;
use crate::overrides::{self, Overrides};
use crate::plugins;
use crate::quantity::{Quantity, not_in_samples};
use crate::scope::{Link, Scope};
use crate::signature::{Action, Key, Shape, Signature, Vocabulary};
use crate::source::Span;

/// The positions of a switch, each that is off before one that is on.
const STATES: [&str; 6] = ["off", "on", "no", "yes", "false", "true"];

/// A stage, up to its body or its end.
pub(crate) struct Statement<'a> {
    pub(crate) label: Option<(&'a str, Span)>,
    pub(crate) signature: &'a Signature,
    /// Where its name is.
    pub(crate) span: Span,
    pub(crate) arguments: Vec<Argument<'a>>,
    pub(crate) bypassed: bool,
    pub(crate) midi: Vec<MidiMapping>,
    /// As an [`Origin`](crate::expansion::Origin) has them.
    pub(crate) written: Vec<(&'static str, Span)>,
    pub(crate) end: Span,
    pub(crate) overrides: Vec<(&'static str, Span)>,
    /// The latest value that was taken, without its `midi( )`.
    latest: (&'static str, Span),
}

pub(crate) struct Argument<'a> {
    pub(crate) key: &'a Key,
    pub(crate) given: Given<'a>,
    /// The knob that a live number follows.
    pub(crate) link: Option<Link>,
    /// The tempo, if it is a rate or automation that is timed in note values.
    pub(crate) bpm: Option<f64>,
    pub(crate) span: Span,
}

pub(crate) enum Given<'a> {
    Value(Value),
    /// A path or a label, still to be looked up.
    Name(&'a str),
}

impl<'a> Statement<'a> {
    /// Takes the label and the name.
    pub(crate) fn begin(cursor: &mut Cursor<'a>, vocabulary: &'a Vocabulary) -> Result<Self, Flaw> {
        let label = cursor.name_before(":");
        let (mut signature, span) = effect(cursor, vocabulary)?;
        if matches!(signature.action, Action::Plugin) {
            signature = plugins::named(*cursor, vocabulary.plugins.as_deref())?;
        }
        Ok(Self::new(label, signature, span))
    }

    pub(crate) fn new(
        label: Option<(&'a str, Span)>,
        signature: &'a Signature,
        span: Span,
    ) -> Self {
        Self {
            label,
            signature,
            span,
            arguments: Vec::new(),
            bypassed: false,
            midi: Vec::new(),
            written: Vec::new(),
            end: span,
            overrides: Vec::new(),
            latest: (BYPASS, span),
        }
    }

    /// Takes the parameters, and then puts any overrides in their place.
    pub(crate) fn fill(
        &mut self,
        cursor: &mut Cursor<'a>,
        vocabulary: &Vocabulary,
        scope: &mut Scope,
        overrides: &Overrides<'a>,
    ) -> Result<(), Flaw> {
        let mut keys = self.keys();
        loop {
            if !cursor.at_value_end() {
                return Err(self.stray(*cursor, vocabulary));
            }
            self.end = cursor.since(cursor.offset);
            cursor.skip_blanks();
            if cursor.at_stage_end() {
                break;
            }
            let start = cursor.offset;
            if !self.flag(cursor, &mut keys, scope)? {
                let key = keys.next(cursor)?;
                let key = key.ok_or_else(|| self.stray(*cursor, vocabulary))?;
                self.parameter(cursor, key, scope)?;
            }
            self.written.push((
                self.latest.0,
                Span {
                    start,
                    ..self.latest.1
                },
            ));
        }
        let label = self.label.map(|(label, _)| label);
        for cursor in label
            .into_iter()
            .flat_map(|label| overrides.of_stage(label))
        {
            self.replace(cursor, scope)?;
            self.overrides.push(self.latest);
        }
        self.check_complete()
    }

    fn keys(&self) -> Keys {
        let names = self.signature.keys.iter().map(|key| key.name);
        Keys::new(self.signature.name, names.chain([BYPASS]).collect())
    }

    /// Takes `bypass`, or the name of a switch, if it stands alone.
    fn flag(
        &mut self,
        cursor: &mut Cursor<'a>,
        keys: &mut Keys,
        scope: &mut Scope,
    ) -> Result<bool, Flaw> {
        let start = cursor.offset;
        if keys.flag(cursor, BYPASS)? {
            (self.bypassed, self.latest) = (true, (BYPASS, cursor.since(start)));
            self.midi.extend(mapping(cursor, None, scope)?);
            return Ok(true);
        }
        for key in &self.signature.keys {
            if let Shape::Choice(&["off", on @ "on", ..]) = key.shape
                && (keys.has_first() || !self.signature.keys[0].shape.takes_a_word())
                && keys.flag(cursor, key.name)?
            {
                self.latest = (key.name, cursor.since(start));
                self.arguments.push(Argument {
                    key,
                    given: Given::Value(Value::Choice(on)),
                    link: None,
                    bpm: None,
                    span: cursor.since(start),
                });
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Takes `PARAM=VALUE` from an override.
    pub(crate) fn replace(
        &mut self,
        mut cursor: Cursor<'a>,
        scope: &mut Scope,
    ) -> Result<(), Flaw> {
        let index = self.keys().next(&mut cursor)?;
        let index = index.expect("an override names its parameter");
        if let Some(key) = self.signature.keys.get(index) {
            self.arguments.retain(|old| old.key.name != key.name);
            // A shell has taken the quotes from a path, so all that is left belongs to it.
            let is_quoted = !matches!({ cursor }.quotation(), Ok(None));
            if key.shape.is_file() && !is_quoted {
                let span = cursor.whole();
                self.latest = (key.name, span);
                let supplied = scope.supplied(&mut cursor, key.shape)?;
                self.arguments.push(Argument {
                    key,
                    given: supplied.map_or(Given::Name(cursor.text(span)), Given::Value),
                    link: None,
                    bpm: None,
                    span,
                });
                return Ok(());
            }
        }
        self.parameter(&mut cursor, index, scope)?;
        overrides::finish(cursor)
    }

    /// Takes the value of the key at this index, of which the last is the bypass.
    fn parameter(
        &mut self,
        cursor: &mut Cursor<'a>,
        index: usize,
        scope: &mut Scope,
    ) -> Result<(), Flaw> {
        if let Some(key) = self.signature.keys.get(index) {
            return self.argument(cursor, key, scope);
        }
        let start = cursor.offset;
        if !{ *cursor }.eat_call("midi") {
            self.bypassed = choice(cursor, BYPASS, &STATES)? % 2 == 1;
        }
        self.latest = (BYPASS, cursor.since(start));
        self.midi.extend(mapping(cursor, None, scope)?);
        Ok(())
    }

    fn argument(
        &mut self,
        cursor: &mut Cursor<'a>,
        key: &'a Key,
        scope: &mut Scope,
    ) -> Result<(), Flaw> {
        let (start, name, mut link, mut bpm) = (cursor.offset, key.name, None, None);
        if cursor.at_stage_end() {
            return Err(cursor.expected(&format!("a value for `{name}`")));
        }
        let given = match key.shape {
            Shape::Number(scale) => {
                let quantity = Quantity { name, scale };
                let value;
                (value, link, bpm) =
                    maybe_quoted(cursor, |cursor| number(cursor, key, quantity, scope))?;
                Given::Value(value)
            }
            shape if let Some(value) = scope.supplied(cursor, shape)? => Given::Value(value),
            Shape::List(scale) => {
                let quantity = Quantity { name, scale };
                let list = maybe_quoted(cursor, |cursor| scope.list(cursor, quantity))?;
                Given::Value(Value::List(list.into()))
            }
            // A plug-in's id need not be a name.
            Shape::Choice(&[id]) if { *cursor }.word() == Ok(id) => {
                cursor.word()?;
                Given::Value(Value::Choice(id))
            }
            Shape::Choice(words) => {
                Given::Value(Value::Choice(words[choice(cursor, name, words)?]))
            }
            Shape::Audio | Shape::Label | Shape::Model | Shape::Path | Shape::Id => {
                Given::Name(cursor.word()?)
            }
        };
        let span = cursor.since(start);
        self.latest = (name, span);
        let is_directive = !matches!(self.signature.action, Action::Effect(_));
        if is_directive && matches!(given, Given::Value(Value::Samples(_))) {
            return Err(not_in_samples(span));
        }
        if let Some(link) = link.take_if(|_| !key.live) {
            scope.fix(link, span)?;
        }
        if let Shape::Number(scale) = key.shape {
            let mapping = mapping(cursor, Some(Quantity { name, scale }), scope)?;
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
        self.arguments.push(Argument {
            key,
            given,
            link,
            bpm,
            span,
        });
        Ok(())
    }

    fn check_complete(&self) -> Result<(), Flaw> {
        let Signature { name, example, .. } = self.signature;
        let mut required = self.signature.keys.iter().filter(|key| key.required);
        match required.find(|key| self.find(key.name).is_none()) {
            Some(key) => {
                let message = format!("`{name}` needs `{}`: {}", key.name, key.summary);
                Err(Flaw::new(self.span, message).help(format!("as in `{example}`")))
            }
            None => Ok(()),
        }
    }

    /// Explains text that is neither a parameter nor the end of the stage.
    fn stray(&self, cursor: Cursor<'_>, vocabulary: &Vocabulary) -> Flaw {
        let flaw = cursor.expected("`key=value` or the end of the stage");
        let word = { cursor }.name().map_or("", |(word, _)| word);
        let keys = &self.signature.keys;
        let is_path = |last: &Argument<'_>| last.key.shape.is_file();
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
        // As ffmpeg writes a filter. Its `volume` is far more likely than ours.
        let is_filter =
            !vocabulary.has_key(key) || key == "volume" || cursor.name_before("=").is_some();
        if let Some(answer) = vocabulary.foreign(key).filter(|_| is_filter) {
            return Err(unknown(key, span).help(answer));
        }
        if let Some(Signature { name, example, .. }) = vocabulary.find(key).filter(|_| is_filter) {
            let flaw = Flaw::new(span, format!("a space follows `{name}`, not `=`"));
            return Err(flaw.help(format!("as in `{example}`")));
        }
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
    let unknown = || unknown(name, span).help(vocabulary.advice(name));
    Ok((vocabulary.find(name).ok_or_else(unknown)?, span))
}

fn unknown(name: &str, span: Span) -> Flaw {
    Flaw::new(span, format!("there is no effect named {}", quoted(name)))
}

/// A number or its automation, as an [`Argument`] holds it. Before `midi( )` it may be left out, if
/// it has a default.
fn number(
    cursor: &mut Cursor<'_>,
    key: &Key,
    quantity: Quantity,
    scope: &mut Scope,
) -> Result<(Value, Option<Link>, Option<f64>), Flaw> {
    if { *cursor }.eat_call("midi") {
        let flaw = || {
            let flaw = cursor.expected(&format!("the value that `{}` starts at", key.name));
            flaw.help("as in `freq=1kHz midi(cc=74)`")
        };
        let default = Some(key.default.clone()).filter(|value| *value != Value::Absent);
        return Ok((default.ok_or_else(flaw)?, None, None));
    }
    let (scale, mut ahead) = (quantity.scale, *cursor);
    if (scale.whole, scale.min, scale.max) == (true, 0.0, 1.0)
        && let Ok(state) = choice(&mut ahead, key.name, &STATES)
    {
        *cursor = ahead;
        return Ok((Value::Number((state % 2) as f64), None, None));
    }
    if let Some((automation, bpm)) = automation(cursor, quantity, scope)? {
        return Ok((Value::Automated(automation), None, bpm));
    }
    let bpm = scope
        .tempo_of(*cursor)
        .filter(|_| scale.unit == Unit::Hertz);
    let (value, link) = scope.value(cursor, quantity, Comma::Decimal)?;
    Ok((value, link, bpm))
}
