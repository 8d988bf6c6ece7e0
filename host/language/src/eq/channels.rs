//! What follows `Channel:` and `Copy:`.

use std::sync::Arc;

use baton_effects::named::{CONSTANT, COPY, SELECT, is_speaker};
use baton_effects::{Item, Value, limits};

use super::tokens::{at_end, eat_word};
use super::with_values;
use crate::cursor::Cursor;
use crate::diagnostic::Flaw;
use crate::figure::{Comma, figure};
use crate::files::Files;
use crate::source::Span;

/// The most characters in a virtual channel's name.
const LONGEST_NAME: usize = 64;
/// The most terms in one `Copy`.
const MOST_TERMS: usize = limits::CHANNELS * limits::CHANNELS;

/// Every name that has been copied to, in order. Those that the audio lacks are virtual channels.
#[derive(Default)]
pub(super) struct Targets {
    names: Vec<String>,
    /// The same as a stage's value, which all its users share.
    listed: Option<Arc<str>>,
}

impl Targets {
    pub(super) fn len(&self) -> usize {
        self.names.len()
    }

    fn value(&self) -> Option<(&'static str, Value)> {
        (self.listed.clone()).map(|names| ("targets", Value::Label(names)))
    }

    fn add(&mut self, name: &str, span: Span) -> Result<(), Flaw> {
        if self.names.iter().any(|known| known == name) {
            return Ok(());
        }
        if self.len() == limits::CHANNELS {
            let message = format!("an EQ file copies to at most {} names", limits::CHANNELS);
            return Err(Flaw::new(span, message));
        }
        self.names.push(name.into());
        self.listed = Some(self.names.join(" ").into());
        Ok(())
    }

    /// Takes the name of a channel that some audio could have here.
    fn known_name(&self, line: &mut Cursor<'_>) -> Result<String, Flaw> {
        let start = *line;
        let is_known = |name: &String| {
            is_speaker(name) || name.parse::<usize>().is_ok() || self.names.contains(name)
        };
        name(line).filter(is_known).ok_or_else(|| {
            start.expected("a channel").help(
                "name L, R, C, LFE, RL, RR, RC, SL, SR, a number from 1 to 64, or a channel that an earlier `Copy` made",
            )
        })
    }
}

/// Takes a name, in upper case, or a channel's number.
fn name(line: &mut Cursor<'_>) -> Option<String> {
    let word = line.take_while(|c| c.is_alphanumeric() || c == '_');
    if word.bytes().all(|byte| byte.is_ascii_digit()) {
        let is_channel = |number: &usize| (1..=limits::CHANNELS).contains(number);
        return word
            .parse()
            .ok()
            .filter(is_channel)
            .map(|number| number.to_string());
    }
    (word.chars().count() <= LONGEST_NAME).then(|| word.to_uppercase())
}

/// The container for a `Channel` line's stages, or `None` if that is every real channel.
pub(super) fn selection(
    line: &mut Cursor<'_>,
    targets: &Targets,
    span: Span,
) -> Result<Option<Item>, Flaw> {
    let (mut names, mut all) = (Vec::new(), false);
    loop {
        let mut ahead = *line;
        if name(&mut ahead).is_some_and(|name| name == "ALL") {
            (*line, all) = (ahead, true);
        } else {
            let name = targets.known_name(line)?;
            if !names.contains(&name) {
                names.push(name);
            }
        }
        line.eat_spaced(",");
        if at_end(line) {
            break;
        }
    }
    if all && targets.names.is_empty() {
        return Ok(None);
    }
    let select = (!all).then(|| ("select", Value::Label(names.join(" ").into())));
    with_values(
        Item::new(&SELECT),
        select.into_iter().chain(targets.value()),
        span,
    )
    .map(Some)
}

/// `TARGET=TERM+TERM …`, where every term reads what came before the line.
pub(super) fn copy(
    line: &mut Cursor<'_>,
    targets: &mut Targets,
    span: Span,
    files: &mut Files,
) -> Result<Item, Flaw> {
    let mut terms: Vec<(String, String, f64)> = Vec::new();
    let example = |flaw: Flaw| flaw.help("as in `Copy: L=0.5*L+-6dB*C R=L`");
    while terms.is_empty() || !at_end(line) {
        let start = *line;
        let target = name(line).filter(|name| name != "ALL" && line.eat_spaced("="));
        let target = target.ok_or_else(|| example(start.expected("a channel and `=`")))?;
        // Of two sums for one channel, the later counts.
        terms.retain(|(earlier, ..)| *earlier != target);
        loop {
            let (source, factor) = term(line, targets, files)?;
            terms.push((target.clone(), source, factor));
            if terms.len() > MOST_TERMS {
                return Err(Flaw::new(
                    span,
                    format!("a `Copy` has at most {MOST_TERMS} terms"),
                ));
            }
            if !line.eat_spaced("+") {
                break;
            }
        }
        if !line.at_value_end() {
            return Err(example(line.expected("`+` or a space")));
        }
    }
    let (mut to, mut from, mut gains) = (Vec::new(), Vec::new(), Vec::new());
    for (target, source, factor) in terms {
        targets.add(&target, span)?;
        to.push(target);
        from.push(source);
        gains.push(factor);
    }
    let values = [
        ("to", Value::Label(to.join(" ").into())),
        ("from", Value::Label(from.join(" ").into())),
        ("gains", Value::List(gains.into())),
    ];
    with_values(
        Item::new(&COPY),
        values.into_iter().chain(targets.value()),
        span,
    )
}

/// `CHANNEL`, `FACTOR*CHANNEL` or a constant, which is 0 or has a decimal mark.
fn term(
    line: &mut Cursor<'_>,
    targets: &Targets,
    files: &mut Files,
) -> Result<(String, f64), Flaw> {
    let (start, mut ahead) = (line.offset, *line);
    if let Some(figure) = figure(&mut ahead, Comma::Decimal) {
        let written = ahead.text(ahead.since(start));
        let is_constant = written == "0" || written.contains(['.', ',']);
        let factor = if eat_word(&mut ahead, "dB") {
            10_f64.powf(figure.value / 20.0)
        } else {
            figure.value
        };
        if ahead.eat_spaced("*") {
            *line = ahead;
            return Ok((targets.known_name(line)?, factor));
        }
        if is_constant {
            *line = ahead;
            if factor != 0.0 {
                let flaw = Flaw::new(
                    line.since(start),
                    "this adds DC, which can harm a loudspeaker",
                );
                files.warn(flaw.help("a factor needs a channel, as in `0.5*L`"));
            }
            return Ok((CONSTANT.into(), factor));
        }
    }
    Ok((targets.known_name(line)?, 1.0))
}
