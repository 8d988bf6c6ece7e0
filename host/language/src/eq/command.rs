//! Sorts the lines of an EQ file into commands and free text.

use baton_effects::{Item, Value, limits};

use super::filter::{EXAMPLE, filter};
use super::tokens::{at_end, decibels, eat_word, expect_end, number};
use super::{Selection, item};
use crate::cursor::{Cursor, is_blank};
use crate::diagnostic::{Flaw, quoted};
use crate::files::Files;
use crate::source::Span;

/// The most lines of free text in one file.
const FREE_LINES: usize = 1000;

const COMMANDS: [&str; 7] = [
    "Filter",
    "Preamp",
    "Channel",
    "GraphicEQ",
    "Delay",
    "Include",
    "Convolution",
];

/// Commands that change the sound in ways that no stage stands for, and what to do instead.
const REFUSED: [(&[&str], &str); 5] = [
    (&["Copy"], "remove it, and put a `matrix` stage in the rack"),
    (
        &["Device", "Stage"],
        "remove it, and the lines that are meant for any other",
    ),
    (
        &["If", "ElseIf", "Else", "EndIf", "Eval"],
        "replace the expressions with the lines that they choose",
    ),
    (&["VSTPlugin"], "baton does not host plug-ins"),
    (
        &["LoudnessCorrection"],
        "remove it, and put a `lowshelf` in the rack",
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

/// The order of a 7.1 stream.
const SPEAKERS: [(&str, f64); 9] = [
    ("L", 1.0),
    ("R", 2.0),
    ("C", 3.0),
    ("LFE", 4.0),
    ("SUB", 4.0),
    ("RL", 5.0),
    ("RR", 6.0),
    ("SL", 7.0),
    ("SR", 8.0),
];

pub(super) enum Command<'a> {
    Stage(Item, Span),
    Channel(Selection),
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
}

impl Lines {
    /// Whether the file has text, but nothing that shows it to be an EQ file.
    pub(super) fn is_another_format(&self) -> bool {
        self.free > 0 && !self.has_commands && !self.in_heading
    }

    /// Reads on to the next line that does something.
    pub(super) fn next<'a>(
        &mut self,
        cursor: &mut Cursor<'a>,
        files: &mut Files,
    ) -> Result<Option<Command<'a>>, Flaw> {
        loop {
            cursor.skip_lines();
            if cursor.peek().is_none() {
                return Ok(None);
            }
            let whole = cursor.split_off('\n');
            let mut line = whole;
            let Some(name) = command_name(&mut line)? else {
                self.free_text(whole, files)?;
                continue;
            };
            (self.has_commands, self.in_heading) = (true, false);
            if let Some(command) = command(name, line, whole.whole(), files)? {
                return Ok(Some(command));
            }
        }
    }

    /// Passes over a line that is no command, unless it seems to be a mistyped one.
    fn free_text(&mut self, line: Cursor<'_>, files: &mut Files) -> Result<(), Flaw> {
        let (text, span) = (line.rest(), line.whole());
        let starts = |start: &&str| {
            let head = text.get(..start.len());
            head.is_some_and(|head| head.eq_ignore_ascii_case(start))
        };
        self.free += 1;
        if self.free > FREE_LINES {
            let flaw = Flaw::new(span, "this file has too much other text to be EQ settings");
            return Err(flaw.help(format!("`eq` reads lines such as `{EXAMPLE}`")));
        }
        if HEADING.iter().any(starts) {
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
        "Channel" => return channels(&mut line, span).map(|all| Some(Command::Channel(all))),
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

fn channels(line: &mut Cursor<'_>, span: Span) -> Result<Selection, Flaw> {
    let (mut numbers, mut all) = (Vec::new(), false);
    loop {
        let start = *line;
        let word = line.take_while(char::is_alphanumeric);
        let speaker = SPEAKERS
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(word));
        let numbered = word
            .parse()
            .ok()
            .filter(|n| (1..=limits::CHANNELS).contains(n));
        match (speaker, numbered) {
            (Some(&(_, number)), _) => numbers.push(number),
            (_, Some(number)) => numbers.push(number as f64),
            _ if word.eq_ignore_ascii_case("all") => all = true,
            _ => {
                let help = "name L, R, C, LFE, RL, RR, SL, SR, a number from 1 to 64, or all";
                return Err(start.expected("a channel").help(help));
            }
        }
        line.eat_spaced(",");
        if at_end(line) {
            break;
        }
    }
    numbers.sort_by(f64::total_cmp);
    numbers.dedup();
    Ok((!all).then(|| (numbers.into(), span)))
}
