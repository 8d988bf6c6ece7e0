//! Errors and warnings that show the text at fault.

use std::fmt::{self, Write};
use std::path::PathBuf;

use crate::printable::printable;
use crate::source::{Place, SourceText, Span};

/// Characters of a long line that are shown before, of, and after the text at fault.
const CONTEXT: usize = 60;
/// Files that are listed on the way to an included one.
const TRAIL: usize = 4;

/// Why a rack is refused, or a warning about it. It prints with the line that it is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    message: String,
    place: Option<Place>,
    excerpt: String,
    files: Vec<PathBuf>,
}

impl Diagnostic {
    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it is wrong, if that is one place.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// For an error in reading a rack, the files read or looked for until then. A change to any
    /// of them may mend it.
    pub fn files(&self) -> &[PathBuf] {
        &self.0.files
    }

    pub(crate) fn with_files(mut self, files: Vec<PathBuf>) -> Self {
        self.0.files = files;
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0.message, self.0.excerpt)
    }
}

impl std::error::Error for Diagnostic {}

/// A diagnostic before its text has been looked up.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Flaw {
    span: Option<Span>,
    message: String,
    help: Option<String>,
}

impl Flaw {
    pub(crate) fn new(span: impl Into<Option<Span>>, message: impl Into<String>) -> Self {
        Self {
            span: span.into(),
            message: message.into(),
            help: None,
        }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    /// Helps with the name nearest to `written`, or else with all of them.
    pub(crate) fn suggest(self, written: &str, names: &[&str]) -> Self {
        match nearest(written, names.iter().copied()) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None if names.is_empty() => self,
            None => self.help(format!("it takes `{}`", names.join("`, `"))),
        }
    }

    pub(crate) fn explain(&self, sources: &[SourceText]) -> Diagnostic {
        let place = self.span.map(|span| sources[span.source].place(span.start));
        let line = place.as_ref().map(|place| place.line.to_string());
        let line = line.unwrap_or_default();
        let margin = " ".repeat(line.len());
        let mut excerpt = String::new();
        if let (Some(span), Some(place)) = (self.span, &place) {
            let (text, marks) = underline(&sources[span.source].text, span);
            let _ = write!(
                excerpt,
                "\n{margin}--> {place}\n{margin} |\n{line} | {text}\n{margin} | {marks}"
            );
        }
        let trail = std::iter::successors(self.span, |span| sources[span.source].named_at);
        for span in trail.skip(1).take(TRAIL) {
            let place = sources[span.source].place(span.start);
            let _ = write!(excerpt, "\n{margin} = note: read from {place}");
        }
        if let Some(help) = &self.help {
            let _ = write!(excerpt, "\n{margin} = help: {help}");
        }
        Diagnostic(Box::new(Details {
            message: printable(&self.message),
            place,
            excerpt: printable(excerpt),
            files: Vec::new(),
        }))
    }
}

/// The line that a span starts in, cut short if it is long, and the marks to go under it.
fn underline(text: &str, span: Span) -> (String, String) {
    let before = text[..span.start].chars().rev().take_while(|&c| c != '\n');
    let before: String = shortened(before).chars().rev().collect();
    let rest_of_line = |text: &str| shortened(text.chars().take_while(|&c| c != '\n'));
    let marked = &text[span.start..span.end];
    let after = if marked.contains('\n') {
        ""
    } else {
        &text[span.end..]
    };
    let [before, marked, after] = [before, rest_of_line(marked), rest_of_line(after)]
        .map(|part| printable(part).replace('\t', "    "));
    let width = |text: &str| text.chars().count();
    let marks = " ".repeat(width(&before)) + &"^".repeat(width(&marked).max(1));
    (before + &marked + &after, marks)
}

fn shortened(mut chars: impl Iterator<Item = char>) -> String {
    let mut text: String = chars.by_ref().take(CONTEXT).collect();
    if text.chars().count() == CONTEXT && chars.next().is_some() {
        text.push('…');
    }
    text
}

/// A user's text in backticks, cut short if it is long.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", shortened(text.chars()))
}

/// The name that was most likely meant, if any is close.
pub(crate) fn nearest<'a>(written: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let written = shortened(written.chars()).to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let edits = strsim::osa_distance(&written, &name);
        let likeness = 1.0 - edits as f64 / written.len().max(name.len()) as f64;
        let abbreviates = name.starts_with(&written) || written.starts_with(&name);
        if abbreviates && written.len().min(name.len()) > 1 {
            0.7 + 0.3 * likeness
        } else {
            likeness
        }
    };
    names
        .map(|name| (likeness(name), name))
        .filter(|&(likeness, _)| likeness >= 0.5)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, name)| name)
}
