//! Sorts the lines of an EQ file into commands and free text.

use baton_effects::{Item, Value};

use super::biquads::biquad;
use super::channels::{Targets, copy, selection};
use super::filter::{EXAMPLE, filter};
use super::item;
use super::table::Table;
use super::tokens::{at_end, decibels, eat_word, expect_end, number};
use crate::cursor::{Cursor, is_blank};
use crate::diagnostic::{Flaw, quoted};
use crate::files::Files;
use crate::source::Span;

/// The most lines of free text in one file.
const FREE_LINES: usize = 1000;

const COMMANDS: [&str; 8] = [
    "Filter",
    "Preamp",
    "Channel",
    "GraphicEQ",
    "Delay",
    "Include",
    "Convolution",
    "Copy",
];

/// Commands that change the sound in ways that no stage stands for, and what to do instead.
const REFUSED: [(&[&str], &str); 4] = [
    (
        &["Device", "Stage"],
        "remove it, and the lines that are meant for any other",
    ),
    (
        &["If", "ElseIf", "Else", "EndIf", "Eval"],
        "replace the expressions with the lines that they choose",
    ),
    (
        &["VSTPlugin"],
        "remove it, and put a CLAP or LV2 `plugin` in the rack",
    ),
    (
        &["LoudnessCorrection"],
        "remove it, and put `loudness` in the rack",
    ),
];

/// How the lines of REW's heading start.
const HEADING: [&str; 6] = [
    "Filter Settings",
    "Room EQ",
    "Dated:",
    "Notes:",
    "Equaliser:",
    "Equalizer:",
];

pub(super) enum Command<'a> {
    Stage(Item, Span),
    /// A stage that sees every channel, whichever are selected.
    Copy(Item, Span),
    /// The container for the stages that follow, unless they are for every real channel.
    Channel(Option<Item>, Span),
    Include(&'a str, Span),
    Convolution(&'a str, Span),
}

/// What one file's lines have been so far.
#[derive(Default)]
pub(super) struct Lines {
    /// Whether REW's heading, which holds any text, has begun and no command has ended it.
    in_heading: bool,
    has_commands: bool,
    free: usize,
    table: Option<Table>,
    /// What a list of biquads was made for.
    rate: Option<f64>,
    has_biquads: bool,
}

impl Lines {
    pub(super) fn new(rate: Option<f64>) -> Self {
        Self {
            rate,
            ..Self::default()
        }
    }

    /// Whether the file has text, but nothing that shows it to be an EQ file.
    pub(super) fn is_another_format(&self) -> bool {
        self.free > 0 && !self.has_commands && !self.in_heading
    }

    /// Reads on to the next line that does something.
    pub(super) fn next<'a>(
        &mut self,
        cursor: &mut Cursor<'a>,
        targets: &mut Targets,
        files: &mut Files,
    ) -> Result<Option<Command<'a>>, Flaw> {
        loop {
            cursor.skip_lines();
            if cursor.peek().is_none() {
                return Ok(None);
            }
            if let Some((stage, span)) = biquad(cursor, self.rate)? {
                if !std::mem::replace(&mut self.has_biquads, true) && self.rate.is_none() {
                    let flaw = Flaw::new(
                        span,
                        "biquads hold for one rate, and these are taken for the rack's",
                    );
                    files.warn(flaw.help("give theirs, as in `eq FILE rate=96kHz`"));
                }
                (self.has_commands, self.in_heading) = (true, false);
                return Ok(Some(Command::Stage(stage, span)));
            }
            let whole = cursor.split_off('\n');
            let mut line = whole;
            let Some(name) = command_name(&mut line)? else {
                match self.other_line(whole, *cursor, files)? {
                    Some(item) => return Ok(Some(Command::Stage(item, whole.whole()))),
                    None => continue,
                }
            };
            (self.has_commands, self.in_heading) = (true, false);
            if let Some(command) = command(name, line, whole.whole(), targets, files)? {
                return Ok(Some(command));
            }
        }
    }

    /// Reads a line that names no command: part of a table, or free text. `rest` follows it.
    fn other_line(
        &mut self,
        line: Cursor<'_>,
        mut rest: Cursor<'_>,
        files: &mut Files,
    ) -> Result<Option<Item>, Flaw> {
        // A spreadsheet's empty row.
        if line
            .rest()
            .chars()
            .all(|c| is_blank(c) || ",;\"".contains(c))
        {
            return Ok(None);
        }
        if let Some(table) = Table::headed_by(line) {
            (self.table, self.has_commands, self.in_heading) = (Some(table), true, false);
            return Ok(None);
        }
        if self.table.is_none() {
            self.table = Table::without_heading(line);
        }
        let is_row = |table: &&Table| {
            Table::without_heading(line).is_some()
                || (!self.in_heading && !is_heading(line) && table.has_row(line))
        };
        if let Some(table) = self.table.as_ref().filter(is_row) {
            (self.has_commands, self.in_heading) = (true, false);
            return table.row(line, files);
        }
        // A table's title is the name of an equaliser.
        rest.skip_lines();
        self.in_heading |= Table::headed_by(rest.split_off('\n')).is_some();
        self.free_text(line, files).map(|()| None)
    }

    /// Passes over a line that is no command, unless it seems to be a mistyped one.
    fn free_text(&mut self, line: Cursor<'_>, files: &mut Files) -> Result<(), Flaw> {
        let (text, span) = (line.rest(), line.whole());
        self.free += 1;
        if self.free > FREE_LINES {
            let flaw = Flaw::new(span, "this file has too much other text to be EQ settings");
            return Err(flaw.help(format!("`eq` reads lines such as `{EXAMPLE}`")));
        }
        if is_heading(line) {
            self.in_heading = true;
            return Ok(());
        }
        let mut after = line;
        let word = after.take_while(char::is_alphabetic);
        let has_word = |wanted| {
            text.split(is_blank)
                .any(|word| word.eq_ignore_ascii_case(wanted))
        };
        let is_filter = has_word("Fc") && (has_word("ON") || !self.in_heading);
        // In a heading, only a number shows a command: `Preamp -3 dB`, but not `Channel test`.
        let has_colon = after.eat_spaced(":");
        let has_value = number(&mut after, "").is_ok() || (has_colon && !self.in_heading);
        let resembles = |command: &&str| {
            let slips = || strsim::osa_distance(&word.to_lowercase(), &command.to_lowercase());
            word.len() < 16 && slips() <= 1
        };
        let meant = COMMANDS.into_iter().find(resembles).filter(|_| has_value);
        if let Some(meant) = meant.or(is_filter.then_some("Filter")) {
            let flaw = Flaw::new(span, "this line is not a command");
            return Err(flaw.help(format!(
                "start it with `{meant}:`, or with `#` for a comment"
            )));
        }
        if !self.in_heading {
            let flaw = Flaw::new(span, "this line is not a command, and is ignored");
            files.warn(flaw.help("start a comment with `#`"));
        }
        Ok(())
    }
}

fn is_heading(line: Cursor<'_>) -> bool {
    HEADING.iter().any(|start| {
        let head = line.rest().get(..start.len());
        head.is_some_and(|head| head.eq_ignore_ascii_case(start))
    })
}

/// Takes `Command:` if the line has one. Those that cannot be honoured are errors.
fn command_name(line: &mut Cursor<'_>) -> Result<Option<&'static str>, Flaw> {
    let start = line.offset;
    let word = line.take_while(char::is_alphabetic);
    let span = line.since(start);
    let is = |name: &&str| name.eq_ignore_ascii_case(word);
    if is(&"Filter") {
        line.take_while(|c| c.is_ascii_digit() || is_blank(c));
        // Any name may stand for the number.
        let mut named = *line;
        named.split_off(':');
        if eat_word(&mut { named }, "ON") || eat_word(&mut { named }, "OFF") {
            *line = named;
            return Ok(Some("Filter"));
        }
    }
    if !line.eat_spaced(":") {
        return Ok(None);
    }
    if is(&"Device") && eat_word(line, "all") && at_end(line) {
        return Ok(Some("Device"));
    }
    if let Some((_, advice)) = REFUSED.iter().find(|(names, _)| names.iter().any(is)) {
        let message = format!("baton cannot honour {}", quoted(word));
        return Err(Flaw::new(span, message).help(*advice));
    }
    Ok(COMMANDS.into_iter().find(is))
}

fn command<'a>(
    name: &str,
    mut line: Cursor<'a>,
    span: Span,
    targets: &mut Targets,
    files: &mut Files,
) -> Result<Option<Command<'a>>, Flaw> {
    let stage = match name {
        "Filter" => filter(&mut line, files)?,
        "Preamp" => {
            let db = decibels(&mut line)?;
            expect_end(&mut line)?;
            Some(item("gain", [("db", db.into())], span)?)
        }
        "GraphicEQ" => graphic(&mut line, span)?,
        "Delay" => Some(delay(&mut line, span)?),
        "Channel" => {
            return Ok(Some(Command::Channel(
                selection(&mut line, targets, span)?,
                span,
            )));
        }
        "Copy" if at_end(&mut line) => None,
        "Copy" => {
            return Ok(Some(Command::Copy(
                copy(&mut line, targets, span, files)?,
                span,
            )));
        }
        "Include" | "Convolution" => {
            let (span, bare) = (line.whole(), line.rest().trim_end_matches(is_blank));
            let path = line.quotation()?.map_or(bare, |inside| inside.rest());
            return Ok(Some(match name {
                "Include" => Command::Include(path, span),
                _ => Command::Convolution(path, span),
            }));
        }
        _ => None,
    };
    Ok(stage.map(|item| Command::Stage(item, span)))
}

/// `f g; f g; …`
fn graphic(line: &mut Cursor<'_>, span: Span) -> Result<Option<Item>, Flaw> {
    let mut points = Vec::new();
    while !at_end(line) {
        let freq = number(line, "a frequency")?;
        eat_word(line, "Hz");
        points.push((freq, decibels(line)?));
        if !line.eat_spaced(";") && !line.eat_spaced(",") && !at_end(line) {
            return Err(line.expected("`;` between two points"));
        }
    }
    if points.is_empty() {
        return Ok(None);
    }
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    points.dedup();
    let (freqs, gains): (Vec<_>, Vec<_>) = points.into_iter().unzip();
    let lists = [("freqs", freqs), ("gains", gains)];
    let values = lists.map(|(name, list)| (name, Value::List(list.into())));
    item("curve", values, span).map(Some)
}

/// `x ms` or `n samples`, either to the nearest sample.
fn delay(line: &mut Cursor<'_>, span: Span) -> Result<Item, Flaw> {
    let amount = number(line, "a time")?;
    let time = if eat_word(line, "ms") {
        Value::Number(amount)
    } else if eat_word(line, "samples") || eat_word(line, "sample") {
        Value::Samples(amount)
    } else {
        line.skip_blanks();
        return Err(line.expected("`ms` or `samples`"));
    };
    expect_end(line)?;
    let whole = ("fraction", Value::Choice("round"));
    item(
        "delay",
        [("time", time), ("mix", 100.0.into()), whole],
        span,
    )
}
