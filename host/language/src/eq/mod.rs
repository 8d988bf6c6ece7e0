//! Equalizer APO's text format, which AutoEq and REW write too, as catalog stages.

mod command;
mod filter;
mod tokens;

use std::sync::Arc;

use baton_effects::{Item, Value, limits};

use self::command::{Command, Lines};
use crate::cursor::Cursor;
use crate::diagnostic::Flaw;
use crate::expansion::{Expansion, Origin};
use crate::files::Files;
use crate::source::Span;

const SIDES: &str = "SL and SR are channels 7 and 8; in 5.1 audio, write RL and RR";

/// Channels by their number from 1, and where they were chosen. `None` is all of them.
type Selection = Option<(Arc<[f64]>, Span)>;

/// A file that is being read.
struct OpenFile {
    source: usize,
    offset: usize,
    lines: Lines,
    /// A file starts with the selection of the one that includes it, and cannot change that.
    selection: Selection,
}

/// Appends the stages of an EQ file, which is named at `span`, and of those that it includes.
pub(crate) fn expand(
    source: usize,
    span: Span,
    files: &mut Files,
    expansion: &mut Expansion,
) -> Result<(), Flaw> {
    let mut stages = Stages {
        expansion,
        group: None,
    };
    let open = |source, selection| OpenFile {
        source,
        offset: 0,
        lines: Lines::default(),
        selection,
    };
    let mut stack = vec![open(source, None)];
    while let Some(file) = stack.last_mut() {
        let text = files.sources[file.source].text.clone();
        let mut cursor = Cursor::new(&text, file.source, file.offset);
        let command = file.lines.next(&mut cursor, files)?;
        file.offset = cursor.offset;
        match command {
            Some(Command::Stage(item, span)) => stages.push(item, span, &file.selection)?,
            Some(Command::Channel(selection)) => file.selection = selection,
            Some(Command::Convolution(name, span)) => {
                let response = Value::Audio(files.clip(name, span)?);
                let item = item("convolve", [("file", response)], span)?;
                stages.push(item, span, &file.selection)?;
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
    stages.end_group();
    Ok(())
}

/// Puts each run of stages for the same channels in one `channels` container.
struct Stages<'a> {
    expansion: &'a mut Expansion,
    /// The open container's index and channels.
    group: Option<(usize, Arc<[f64]>)>,
}

impl Stages<'_> {
    fn push(&mut self, stage: Item, span: Span, selection: &Selection) -> Result<(), Flaw> {
        let current = self.group.as_ref().map(|(_, channels)| channels);
        if current != selection.as_ref().map(|(channels, _)| channels) {
            self.end_group();
            if let Some((channels, span)) = selection.clone() {
                let select = [("select", Value::List(channels.clone()))];
                let container = item("channels", select, span)?;
                let mut origin = Origin::at(span);
                origin.help = channels.iter().any(|&number| number > 6.0).then_some(SIDES);
                let index = self.expansion.push(container, origin)?;
                self.group = Some((index, channels));
            }
        }
        self.expansion.push(stage, Origin::at(span)).map(drop)
    }

    fn end_group(&mut self) {
        if let Some((index, _)) = self.group.take() {
            self.expansion.close(index);
        }
    }
}

/// A catalog stage for the text at `span`.
fn item(
    effect: &str,
    values: impl IntoIterator<Item = (&'static str, Value)>,
    span: Span,
) -> Result<Item, Flaw> {
    let mut values = values.into_iter();
    Item::named(effect)
        .and_then(|item| values.try_fold(item, |item, (name, value)| item.with(name, value)))
        .map_err(|problem| Flaw::new(span, problem.message))
}
