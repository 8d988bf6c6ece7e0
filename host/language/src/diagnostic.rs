//! Errors and warnings that show the text at fault.

use std::fmt;
use std::path::PathBuf;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::printable::printable;
use crate::source::{Place, SourceText, Span};

/// The most characters of a user's text that a message quotes.
const QUOTED: usize = 60;
/// How far along a line is drawn. Drawing measures all of it, and it may be 16 MiB long.
const DRAWN: usize = 1 << 16;
/// The most names that are offered at once.
const LISTED: usize = 64;
/// Files that are listed on the way to an included one.
const TRAIL: usize = 4;

/// Why a rack is refused, or a warning about it. It prints with the line that it is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    message: String,
    place: Option<Place>,
    drawn: String,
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
        f.write_str(&self.0.drawn)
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
            None if names.len() > LISTED => {
                let (first, more) = (names[..LISTED].join("`, `"), names.len() - LISTED);
                self.help(format!("it takes `{first}` and {more} more"))
            }
            None => self.help(format!("it takes `{}`", names.join("`, `"))),
        }
    }

    pub(crate) fn explain(&self, sources: &[SourceText]) -> Diagnostic {
        let place = self.span.map(|span| sources[span.source].place(span.start));
        let message = printable(&self.message);
        let mut group = Group::with_title(Level::ERROR.no_name().secondary_title(&message));
        if let (Some(span), Some(place)) = (self.span, &place) {
            group = if place.column > DRAWN {
                group.element(Origin::path(place.to_string()))
            } else {
                let snippet = snippet(&sources[span.source].text, span);
                group.element(
                    snippet
                        .line_start(place.line)
                        .path(sources[span.source].title()),
                )
            };
        }
        let trail = std::iter::successors(self.span, |span| sources[span.source].named_at);
        let notes = trail.skip(1).take(TRAIL).map(|span| {
            let place = sources[span.source].place(span.start);
            Level::NOTE.message(format!("read from {place}"))
        });
        let help = self.help.iter().map(|help| Level::HELP.message(help));
        let drawn = printable(Renderer::plain().render(&[group.elements(notes.chain(help))]));
        Diagnostic(Box::new(Details {
            message,
            place,
            drawn,
            files: Vec::new(),
        }))
    }
}

/// The line that a span starts in, with the span marked.
fn snippet(text: &str, span: Span) -> Snippet<'_, Annotation<'_>> {
    let start = text[..span.start].rfind('\n').map_or(0, |end| end + 1);
    let end = text.floor_char_boundary(span.start + DRAWN);
    let line = text[start..end].split('\n').next().unwrap_or_default();
    let marked = span.start - start..(span.end - start).min(line.len());
    Snippet::source(line).annotation(AnnotationKind::Primary.span(marked))
}

fn shortened(mut chars: impl Iterator<Item = char>) -> String {
    let mut text: String = chars.by_ref().take(QUOTED).collect();
    if text.chars().count() == QUOTED && chars.next().is_some() {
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

/// The same among a user's names, of which there may be any number, of any length.
pub(crate) fn nearest_of_many<'a>(
    written: &str,
    names: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let mut names = Vec::from_iter(names.filter(|name| name.len() < 64));
    names.sort_unstable();
    nearest(written, names.into_iter().take(2000))
}
