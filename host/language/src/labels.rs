//! The labels that a rack has given so far.

use std::collections::HashMap;
use std::sync::Arc;

use crate::diagnostic::{Flaw, nearest_of_many, quoted};
use crate::source::{SourceText, Span};

/// Each label by its lower case, with its first spelling and its latest place.
#[derive(Default)]
pub(crate) struct Labels(HashMap<String, (Arc<str>, Span)>);

impl Labels {
    pub(crate) fn define(
        &mut self,
        label: &str,
        span: Span,
        sources: &[SourceText],
    ) -> Result<Arc<str>, Flaw> {
        let entry = self.0.entry(label.to_lowercase());
        let (spelling, latest) = entry.or_insert_with(|| (label.into(), span));
        if *latest != span && latest.source == span.source {
            let line = sources[span.source].place(latest.start).line;
            let message = format!("the label {} is already used on line {line}", quoted(label));
            return Err(Flaw::new(span, message).help("give each stage a label of its own"));
        }
        *latest = span;
        Ok(spelling.clone())
    }

    pub(crate) fn find(&self, name: &str, span: Span) -> Result<Arc<str>, Flaw> {
        if let Some((spelling, _)) = self.0.get(&name.to_lowercase()) {
            return Ok(spelling.clone());
        }
        let message = format!("no earlier stage is labelled {}", quoted(name));
        let otherwise = "mark the point to listen to with `NAME: tap`";
        Err(Flaw::new(span, message).help(self.suggest(name, otherwise)))
    }

    /// The label that `name` may have been meant for, or else other help.
    pub(crate) fn suggest(&self, name: &str, otherwise: &str) -> String {
        nearest_of_many(name, self.0.values().map(|(label, _)| &**label))
            .map_or(otherwise.into(), |label| format!("did you mean `{label}`?"))
    }
}
