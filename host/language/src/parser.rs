//! Reads a rack in one pass, with a stack of open bodies and files in place of recursion.

use std::collections::HashMap;
use std::ops::Range;

use baton_effects::{Body, Item, Value, limits};

use crate::cursor::Cursor;
use crate::declaration;
use crate::diagnostic::{Flaw, quoted};
use crate::eq;
use crate::expansion::{Expansion, Origin};
use crate::fade::{Timing, fade};
use crate::files::{self, Files};
use crate::overrides::Overrides;
use crate::scope::Scope;
use crate::signature::{Action, Shape, Signature, Vocabulary};
use crate::source::Span;
use crate::statement::{Argument, Given, Statement};

/// A body or an included file that is being read.
struct Frame {
    /// The name of the stage that opened it.
    span: Span,
    /// The item that holds its stages, unless they are inlined.
    container: Option<usize>,
    /// The index of its first stage.
    start: usize,
    body: Body,
    /// The most frames that have been open at once since it was.
    deepest: usize,
    role: Role,
}

enum Role {
    /// Between braces, to run this many times.
    Braces { count: usize },
    /// An included file, and the offset at which the including one goes on.
    File { resume: usize },
}

/// What has become of a rack file.
#[derive(Clone)]
enum Inclusion {
    /// With the scope's mentions of knobs until then.
    Open(usize),
    /// It need only be copied to be included again.
    Read { stages: Range<usize>, depth: usize },
}

/// A source, and an offset in it.
type Position = (usize, usize);

pub(crate) struct Parser<'a> {
    vocabulary: &'a Vocabulary,
    pub(crate) files: Files,
    pub(crate) expansion: Expansion,
    frames: Vec<Frame>,
    inclusions: HashMap<usize, Inclusion>,
    pub(crate) fades: Vec<Timing>,
    /// The stages of each EQ file that has been read, by its source and the bits of its rate.
    equalisers: HashMap<(usize, Option<u64>), Range<usize>>,
    pub(crate) scope: Scope,
    overrides: &'a Overrides<'a>,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(
        vocabulary: &'a Vocabulary,
        files: Files,
        scope: Scope,
        overrides: &'a Overrides<'a>,
    ) -> Self {
        Self {
            vocabulary,
            files,
            expansion: Expansion::default(),
            frames: Vec::new(),
            inclusions: HashMap::new(),
            fades: Vec::new(),
            equalisers: HashMap::new(),
            scope,
            overrides,
        }
    }

    /// Reads a source and all that it includes.
    pub(crate) fn run(&mut self, root: usize) -> Result<(), Flaw> {
        self.inclusions.insert(root, Inclusion::Open(0));
        let mut next = Some((root, 0));
        while let Some((source, offset)) = next {
            let text = self.files.sources[source].text.clone();
            next = self.read(source, Cursor::new(&text, source, offset))?;
        }
        self.inclusions.remove(&root);
        Ok(())
    }

    /// Fails if an override has found nothing to replace.
    pub(crate) fn check_overrides(&self) -> Result<(), Flaw> {
        let Some(unused) = self.overrides.unused() else {
            return Ok(());
        };
        let (name, span) = unused.owner;
        let (what, help) = match unused.is_for_knob {
            true if self.scope.labels.find(name, span).is_ok() => (
                "knob is named",
                format!("name the stage's parameter, as in `{name}.PARAM=VALUE`"),
            ),
            true => ("knob is named", self.scope.suggest(name)),
            false => {
                let otherwise = "a label comes before its stage, as in `hp: highpass 80Hz`";
                (
                    "stage is labelled",
                    self.scope.labels.suggest(name, otherwise),
                )
            }
        };
        Err(Flaw::new(span, format!("no {what} {}", quoted(name))).help(help))
    }

    /// Reads until it is another source's turn.
    fn read<'t>(&mut self, source: usize, mut cursor: Cursor<'t>) -> Result<Option<Position>, Flaw>
    where
        'a: 't,
    {
        loop {
            cursor.skip_lines();
            let start = cursor.offset;
            if cursor.peek().is_none() {
                return self.end_file(source);
            } else if cursor.eat('}') {
                self.end_body(cursor.since(start))?;
            } else if !cursor.eat(';')
                && let Some(included) = self.stage(&mut cursor)?
            {
                return Ok(Some((included, 0)));
            }
        }
    }

    /// Reads one stage. If that includes a file for the first time, gives its source.
    fn stage<'t>(&mut self, cursor: &mut Cursor<'t>) -> Result<Option<usize>, Flaw>
    where
        'a: 't,
    {
        let mut statement = Statement::begin(cursor, self.vocabulary)?;
        let action = statement.signature.action;
        match action {
            Action::Knob | Action::Tempo => self.declare(&statement, cursor)?,
            _ => statement.fill(cursor, self.vocabulary, &mut self.scope, self.overrides)?,
        }
        for argument in statement
            .arguments
            .iter()
            .filter(|it| it.key.shape.is_file())
        {
            if let Given::Name(name) = argument.given {
                self.files.mention(name, argument.span);
            }
        }
        let has_body = open_brace(cursor, &statement)?;
        match action {
            Action::Knob | Action::Tempo | Action::Plugin => {}
            Action::Effect(effect) => {
                let index = self.push(Item::new(effect), &statement, &statement.arguments)?;
                if has_body {
                    self.open(&statement, Some(index), Role::Braces { count: 1 })?;
                }
            }
            Action::Repeat => {
                let count = statement.number("count").unwrap_or(1.0) as usize;
                let container = self.wrap(&statement)?;
                self.open(&statement, container, Role::Braces { count })?;
            }
            Action::Include => return self.include(&statement, cursor.offset),
            Action::Eq => self.equaliser(&statement)?,
            Action::Fade => {
                self.push(fade(&statement)?, &statement, &[])?;
                self.fades
                    .extend((!statement.bypassed).then(|| Timing::of(&statement)));
            }
        }
        Ok(None)
    }

    fn declare(&mut self, statement: &Statement<'_>, cursor: &mut Cursor<'_>) -> Result<(), Flaw> {
        let Signature { name, example, .. } = statement.signature;
        if let Some((_, span)) = statement.label {
            let flaw = Flaw::new(
                span,
                format!("`{name}` is not a stage, so it takes no label"),
            );
            return Err(flaw.help(format!("as in `{example}`")));
        }
        cursor.skip_blanks();
        let (scope, overrides) = (&mut self.scope, self.overrides);
        let declaration = match statement.signature.action {
            Action::Tempo => declaration::tempo(statement.span, cursor, scope, overrides)?,
            _ => declaration::knob(cursor, scope, overrides)?,
        };
        scope.declare(declaration, &self.files.sources)
    }

    fn equaliser(&mut self, statement: &Statement<'_>) -> Result<(), Flaw> {
        let (source, span) = self.named_source(statement)?;
        let container = self.wrap(statement)?;
        let rate = statement.number("rate");
        let key = (source, rate.map(f64::to_bits));
        if let Some(stages) = self.equalisers.get(&key) {
            self.expansion.copy(stages.clone(), 1, span)?;
        } else {
            let start = self.expansion.len();
            eq::expand(source, span, rate, &mut self.files, &mut self.expansion)?;
            if self.expansion.len() == start {
                let message = "this file has no filter that is on, so it changes nothing";
                self.files.warn(Flaw::new(span, message));
            }
            self.equalisers.insert(key, start..self.expansion.len());
        }
        if let Some(container) = container {
            self.expansion.close(container);
        }
        Ok(())
    }

    fn include(&mut self, statement: &Statement<'_>, resume: usize) -> Result<Option<usize>, Flaw> {
        let (source, span) = self.named_source(statement)?;
        let container = self.wrap(statement)?;
        let written = statement.written.iter().find(|(key, _)| *key == "file");
        self.files
            .inclusions
            .extend(written.map(|&(_, file)| files::Inclusion {
                name: statement.span,
                file,
                end: statement.end,
                source,
                is_wrapped: container.is_some(),
            }));
        self.open(statement, container, Role::File { resume })?;
        match self.inclusions.get(&source).cloned() {
            None => {
                self.files.count_again(source, span)?;
                (self.inclusions).insert(source, Inclusion::Open(self.scope.mentions));
                Ok(Some(source))
            }
            Some(Inclusion::Open(_)) => Err(Flaw::new(span, "this rack includes itself")
                .help("move the stages that the files share to a file of their own")),
            Some(Inclusion::Read { stages, depth }) => {
                self.reach(depth, span)?;
                self.expansion.copy(stages, 1, span)?;
                self.close();
                Ok(None)
            }
        }
    }

    /// The text file that a directive names, and where it does so.
    fn named_source(&mut self, statement: &Statement<'_>) -> Result<(usize, Span), Flaw> {
        let Some(&Argument {
            given: Given::Name(name),
            span,
            ..
        }) = statement.find("file")
        else {
            unreachable!("the directive requires a path")
        };
        Ok((self.files.text(name, span)?, span))
    }

    /// Adds a `chain` to hold a directive's stages, where they cannot simply stand in its place.
    fn wrap(&mut self, statement: &Statement<'_>) -> Result<Option<usize>, Flaw> {
        let in_series = self
            .frames
            .last()
            .is_none_or(|frame| frame.body == Body::Series);
        if in_series && !statement.is_addressed() {
            return Ok(None);
        }
        let chain = Item::named("chain").expect("the catalog has `chain`");
        self.push(chain, statement, &[]).map(Some)
    }

    fn push(
        &mut self,
        mut item: Item,
        statement: &Statement<'_>,
        arguments: &[Argument<'_>],
    ) -> Result<usize, Flaw> {
        let mut origin = Origin::at(statement.span);
        origin.is_effect = matches!(statement.signature.action, Action::Effect(_));
        origin.midi.clone_from(&statement.midi);
        origin.written.clone_from(&statement.written);
        origin.overrides.clone_from(&statement.overrides);
        // A fade becomes a stage with other keys than its own.
        origin.end = (!matches!(statement.signature.action, Action::Fade)).then_some(statement.end);
        for &Argument {
            key,
            ref given,
            link,
            bpm,
            span,
        } in arguments
        {
            let value = match (given, key.shape) {
                (Given::Value(value), _) => value.clone(),
                (Given::Name(name), Shape::Label) => {
                    Value::Label(self.scope.labels.find(name, span)?)
                }
                (Given::Name(name), Shape::Model) => self.files.model(name, span)?,
                (Given::Name(name), _) if key.is_response => {
                    Value::Audio(self.files.response(name, span)?)
                }
                (Given::Name(name), _) if key.streams => self.files.recording(name, span)?,
                (Given::Name(name), _) => Value::Audio(self.files.clip(name, span)?),
            };
            item.set(key.name, value)
                .map_err(|problem| Flaw::new(span, problem.message))?;
            bpm.inspect(|&bpm| item.meter(key.name, bpm));
            origin.params.push((key.name, span));
            origin.links.extend(link.map(|link| (key.name, link)));
        }
        item.bypassed = statement.bypassed;
        if let Some((label, span)) = statement.label {
            item.label = Some(self.scope.labels.define(label, span, &self.files.sources)?);
        }
        self.expansion.push(item, origin)
    }

    fn open(
        &mut self,
        statement: &Statement<'_>,
        container: Option<usize>,
        role: Role,
    ) -> Result<(), Flaw> {
        self.frames.push(Frame {
            span: statement.span,
            container,
            start: self.expansion.len(),
            body: statement.signature.body.unwrap_or(Body::Series),
            deepest: 0,
            role,
        });
        self.reach(0, statement.span)
    }

    /// Notes that nesting goes `below` levels further than the open frames.
    fn reach(&mut self, below: usize, span: Span) -> Result<(), Flaw> {
        let (depth, most) = (self.frames.len() + below, limits::NESTING);
        if let Some(frame) = self.frames.last_mut() {
            frame.deepest = frame.deepest.max(depth);
        }
        if depth > most {
            let message = format!("containers and includes nest at most {most} deep");
            return Err(Flaw::new(span, message));
        }
        Ok(())
    }

    fn close(&mut self) {
        let Some(frame) = self.frames.pop() else {
            return;
        };
        if let Some(container) = frame.container {
            self.expansion.close(container);
        }
        if let Some(outer) = self.frames.last_mut() {
            outer.deepest = outer.deepest.max(frame.deepest);
        }
    }

    fn end_body(&mut self, brace: Span) -> Result<(), Flaw> {
        let Some(&Frame {
            role: Role::Braces { count },
            start,
            span,
            ..
        }) = self.frames.last()
        else {
            return Err(Flaw::new(brace, "this `}` has no `{`"));
        };
        let stages = start..self.expansion.len();
        self.expansion.copy(stages, count - 1, span)?;
        self.close();
        Ok(())
    }

    fn end_file(&mut self, source: usize) -> Result<Option<Position>, Flaw> {
        let Some(frame) = self.frames.last() else {
            return Ok(None);
        };
        let Role::File { resume } = frame.role else {
            let flaw = Flaw::new(frame.span, "this stage's `{` is never closed");
            return Err(flaw.help("end its body with `}`"));
        };
        let position = (frame.span.source, resume);
        let inclusion = Inclusion::Read {
            stages: frame.start..self.expansion.len(),
            depth: frame.deepest - self.frames.len(),
        };
        // With other knobs before it, a file that names one would read differently.
        if matches!(self.inclusions.remove(&source), Some(Inclusion::Open(mentions)) if mentions == self.scope.mentions)
        {
            self.inclusions.insert(source, inclusion);
        }
        self.close();
        Ok(Some(position))
    }
}

/// Takes a container's `{`, which may be on a later line, and says whether there was one.
fn open_brace(cursor: &mut Cursor<'_>, statement: &Statement<'_>) -> Result<bool, Flaw> {
    let (name, example) = (statement.signature.name, statement.signature.example);
    cursor.skip_lines();
    let start = cursor.offset;
    match (statement.signature.body.is_some(), cursor.eat('{')) {
        (true, false) if statement.signature.needs_body => {
            let message = format!("`{name}` needs a body between `{{` and `}}`");
            Err(Flaw::new(statement.span, message).help(format!("as in `{example}`")))
        }
        (false, true) => {
            let message = format!("`{name}` cannot hold other stages");
            Err(Flaw::new(cursor.since(start), message).help("`chain { }` groups stages"))
        }
        (_, has_body) => Ok(has_body),
    }
}
