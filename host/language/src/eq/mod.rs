//! Equalizer APO's text format, which AutoEq and REW write too, as catalog stages.

mod biquads;
mod channels;
mod command;
mod filter;
mod table;
mod tokens;

use baton_effects::named::{ROOM, SELECT};
use baton_effects::{Item, Value, limits};

use self::channels::Targets;
use self::command::{Command, Lines};
use crate::cursor::Cursor;
use crate::diagnostic::Flaw;
use crate::expansion::{Expansion, Origin};
use crate::files::Files;
use crate::source::Span;

/// The container that picks some channels, and where they were chosen. `None` is the real ones.
type Selection = Option<(Item, Span)>;

/// A stage, and the channels that it is for.
struct Step {
    stage: Item,
    span: Span,
    /// `None` for a copy, which sees them all.
    selection: Option<Selection>,
}

/// A file that is being read.
struct OpenFile {
    source: usize,
    offset: usize,
    lines: Lines,
    /// A file starts with the selection of the one that includes it, and cannot change that.
    selection: Selection,
}

/// Appends the stages of an EQ file, which is named at `span`, and of those that it includes.
/// `rate` is what any list of biquads was made for.
pub(crate) fn expand(
    source: usize,
    span: Span,
    rate: Option<f64>,
    files: &mut Files,
    expansion: &mut Expansion,
) -> Result<(), Flaw> {
    let mut targets = Targets::default();
    let steps = read(source, span, rate, &mut targets, files)?;
    // How many channels are virtual depends on the audio, so there is room for every target.
    let spare = || [("spare", Value::Number(targets.len() as f64))];
    let with_spare = |item, span| with_values(item, spare(), span);
    let (mut room, mut real) = (None, None);
    if targets.len() > 0 {
        room = Some(expansion.push(with_spare(Item::new(&ROOM), span)?, Origin::at(span))?);
        real = Some((Item::new(&SELECT), span));
    }
    let container = |step: &Step| step.selection.clone()?.or_else(|| real.clone());
    let is_alike = |a: &Step, b: &Step| {
        container(a).map(|(item, _)| item) == container(b).map(|(item, _)| item)
    };
    for run in steps.chunk_by(is_alike) {
        let group = container(&run[0])
            .map(|(item, span)| expansion.push(with_spare(item, span)?, Origin::at(span)));
        let group = group.transpose()?;
        for step in run {
            let stage = match step.selection {
                Some(_) => step.stage.clone(),
                None => with_spare(step.stage.clone(), step.span)?,
            };
            expansion.push(stage, Origin::at(step.span))?;
        }
        group.into_iter().for_each(|index| expansion.close(index));
    }
    room.into_iter().for_each(|index| expansion.close(index));
    Ok(())
}

fn read(
    source: usize,
    span: Span,
    rate: Option<f64>,
    targets: &mut Targets,
    files: &mut Files,
) -> Result<Vec<Step>, Flaw> {
    let mut steps = Vec::new();
    let open = |source, selection| OpenFile {
        source,
        offset: 0,
        lines: Lines::new(rate),
        selection,
    };
    let mut stack = vec![open(source, None)];
    while let Some(file) = stack.last_mut() {
        let text = files.sources[file.source].text.clone();
        let mut cursor = Cursor::new(&text, file.source, file.offset);
        let command = file.lines.next(&mut cursor, targets, files)?;
        file.offset = cursor.offset;
        let selection = Some(file.selection.clone());
        match command {
            Some(
                Command::Stage(_, span) | Command::Copy(_, span) | Command::Convolution(_, span),
            ) if steps.len() == limits::STAGES => {
                let message = format!("a rack holds at most {} stages", limits::STAGES);
                return Err(Flaw::new(span, message));
            }
            Some(Command::Stage(stage, span)) => steps.push(Step {
                stage,
                span,
                selection,
            }),
            Some(Command::Copy(stage, span)) => steps.push(Step {
                stage,
                span,
                selection: None,
            }),
            Some(Command::Channel(container, span)) => {
                file.selection = container.map(|item| (item, span))
            }
            Some(Command::Convolution(name, span)) => {
                let values = [
                    ("file", Value::Audio(files.response(name, span)?)),
                    ("assign", Value::Choice("cycle")),
                ];
                let stage = item("convolve", values, span)?;
                steps.push(Step {
                    stage,
                    span,
                    selection,
                });
            }
            Some(Command::Include(name, span)) => {
                let included = open(files.text(name, span)?, file.selection.clone());
                if stack.iter().any(|file| file.source == included.source) {
                    return Err(Flaw::new(span, "this EQ file includes itself"));
                }
                if stack.len() == limits::NESTING {
                    let message = format!("includes nest at most {} deep", limits::NESTING);
                    return Err(Flaw::new(span, message));
                }
                files.count_again(included.source, span)?;
                stack.push(included);
            }
            None if file.lines.is_another_format() => {
                let named_at = files.sources[file.source].named_at.unwrap_or(span);
                let flaw = Flaw::new(named_at, "this file holds no EQ settings");
                return Err(flaw.help(format!("`eq` reads lines such as `{}`", filter::EXAMPLE)));
            }
            None => drop(stack.pop()),
        }
    }
    Ok(steps)
}

/// A catalog stage for the text at `span`.
fn item(
    effect: &str,
    values: impl IntoIterator<Item = (&'static str, Value)>,
    span: Span,
) -> Result<Item, Flaw> {
    let item = Item::named(effect).map_err(|problem| Flaw::new(span, problem.message))?;
    with_values(item, values, span)
}

fn with_values(
    item: Item,
    values: impl IntoIterator<Item = (&'static str, Value)>,
    span: Span,
) -> Result<Item, Flaw> {
    let mut values = values.into_iter();
    let item = values.try_fold(item, |item, (name, value)| item.with(name, value));
    item.map_err(|problem| Flaw::new(span, problem.message))
}
