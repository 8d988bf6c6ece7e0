//! The flat list of stages that grows as a rack is read, and never past the limits.

use std::ops::Range;
use std::sync::Arc;

use baton_effects::{Description, Item, limits};

use crate::diagnostic::Flaw;
use crate::midi::MidiMapping;
use crate::scope::Link;
use crate::source::Span;

/// How a stage was written. Copies of the stage share it.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub(crate) span: Span,
    /// Whether it is written as itself, and not made by a directive.
    pub(crate) is_effect: bool,
    /// Where each parameter's value is.
    pub(crate) params: Vec<(&'static str, Span)>,
    /// Where its own text gives each key and value, and where that text ends. A stage of an EQ
    /// file has no such text.
    pub(crate) written: Vec<(&'static str, Span)>,
    pub(crate) end: Option<Span>,
    /// Where settings give values in place of those.
    pub(crate) overrides: Vec<(&'static str, Span)>,
    pub(crate) midi: Vec<MidiMapping>,
    /// The live parameters that follow knobs.
    pub(crate) links: Vec<(&'static str, Link)>,
}

impl Origin {
    pub(crate) fn at(span: Span) -> Self {
        Self {
            span,
            is_effect: false,
            params: Vec::new(),
            written: Vec::new(),
            end: None,
            overrides: Vec::new(),
            midi: Vec::new(),
            links: Vec::new(),
        }
    }
}

#[derive(Clone)]
struct Entry {
    item: Item,
    origin: Arc<Origin>,
    /// How many of the entries after it are inside it.
    contents: usize,
}

/// Stages in order, each container before its contents.
#[derive(Default)]
pub(crate) struct Expansion {
    entries: Vec<Entry>,
}

impl Expansion {
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Appends a stage and gives its index.
    pub(crate) fn push(&mut self, item: Item, origin: Origin) -> Result<usize, Flaw> {
        self.make_room(1, origin.span)?;
        self.entries.push(Entry {
            item,
            origin: Arc::new(origin),
            contents: 0,
        });
        Ok(self.len() - 1)
    }

    /// Puts every later stage inside the container at `index`.
    pub(crate) fn close(&mut self, index: usize) {
        self.entries[index].contents = self.len() - index - 1;
    }

    /// Appends more copies of some finished stages, on behalf of the text at `span`.
    pub(crate) fn copy(
        &mut self,
        stages: Range<usize>,
        copies: usize,
        span: Span,
    ) -> Result<(), Flaw> {
        if !stages.is_empty() {
            self.make_room(stages.len().saturating_mul(copies), span)?;
            (0..copies).for_each(|_| self.entries.extend_from_within(stages.clone()));
        }
        Ok(())
    }

    fn make_room(&self, more: usize, span: Span) -> Result<(), Flaw> {
        let (total, most) = (self.len().saturating_add(more), limits::STAGES);
        if total > most {
            let message = format!("a rack holds at most {most} stages, and this makes {total}");
            return Err(Flaw::new(span, message));
        }
        Ok(())
    }

    /// The description, and the origin of each of its items.
    pub(crate) fn finish(self) -> (Description, Vec<Arc<Origin>>) {
        let (mut description, mut ends) = (Description::new(), Vec::new());
        let mut origins = Vec::with_capacity(self.len());
        for (index, entry) in self.entries.into_iter().enumerate() {
            origins.push(entry.origin);
            if entry.contents == 0 {
                description.push(entry.item);
            } else {
                description.open(entry.item);
                ends.push(index + entry.contents);
            }
            while ends.pop_if(|end| *end == index).is_some() {
                description.close();
            }
        }
        (description, origins)
    }
}
