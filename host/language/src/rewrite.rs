//! A rack's own text, with the values that it has been given since.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use baton_effects::Kind;

use crate::keys::BYPASS;
use crate::knob::Knob;
use crate::rack_file::RackFile;
use crate::source::Span;
use crate::units::written;

/// A rack as it stands.
#[derive(Debug)]
pub struct Rewritten {
    /// One text that stands for all of its parts.
    pub text: String,
    /// The values that have no place in that text, each with where it belongs.
    pub left_out: Vec<String>,
}

impl RackFile {
    /// `held` gives items' live parameters by name, and with `None` their bypasses. Paths are
    /// written to hold from `folder`.
    #[doc(hidden)]
    pub fn rewrite(
        &self,
        knobs: &[Knob],
        held: impl Iterator<Item = (usize, Option<&'static str>, f64)>,
        folder: &Path,
    ) -> Rewritten {
        // What replaces each stretch of text, by source, start, and parameter.
        let mut edits = BTreeMap::new();
        let mut edit = |span: Span, name: &'static str, text: String| {
            edits.insert((span.source, span.start, name), (span.end, text));
        };
        let is_root = |source: usize| self.sources[source].named_at.is_none();
        let real = |path: &Path| Path::new(".").join(path).canonicalize().ok();
        let quoted = |path: &PathBuf| {
            let path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
            let mark = if path.to_string_lossy().contains('"') {
                '\''
            } else {
                '"'
            };
            format!("{mark}{}{mark}", path.display())
        };
        let mut values = HashMap::new();
        for (item, origin) in self.origins.iter().enumerate() {
            for &(name, span) in &origin.overrides {
                let path = self.mentions.iter().find(|(mention, _)| *mention == span);
                let text = || self.sources[span.source].text[span.start..span.end].into();
                values.insert(
                    (item, name),
                    path.map_or_else(text, |(_, path)| quoted(path)),
                );
            }
        }
        for (item, name, value) in held {
            let effect = self.description().items()[item].effect();
            let kind = name.and_then(|name| Some(effect.params[effect.find_param(name)?].kind));
            values.insert(
                (item, name.unwrap_or(BYPASS)),
                match kind {
                    Some(Kind::Number(number)) => written(value, number.unit),
                    _ => if value == 0.0 { "off" } else { "on" }.into(),
                },
            );
        }
        let (mut left_out, mut replaced) = (Vec::new(), Vec::new());
        for (&(item, name), value) in &values {
            let origin = &self.origins[item];
            let is_copy = |&other: &usize| Arc::ptr_eq(&self.origins[other], origin);
            let agree = (0..self.origins.len())
                .filter(is_copy)
                .all(|copy| values.get(&(copy, name)) == Some(value));
            match origin.end.filter(|end| agree && is_root(end.source)) {
                Some(end) => match origin.written.iter().find(|(key, _)| *key == name) {
                    Some(&(_, span)) => {
                        let next = self.sources[span.source].text[span.end..].chars().next();
                        let gap = if next.is_some_and(char::is_alphabetic) {
                            " "
                        } else {
                            ""
                        };
                        edit(span, name, format!("{name}={value}{gap}"));
                        replaced.push(span);
                    }
                    None => edit(end, name, format!(" {name}={value}")),
                },
                None => {
                    let place = self.sources[origin.span.source].place(origin.span.start);
                    left_out.push(format!("{name}={value} for stage {} at {place}", item + 1));
                }
            }
        }
        for knob in knobs.iter().filter(|knob| knob.value != knob.written.0) {
            let (span, value) = (knob.written.1, written(knob.value, knob.unit));
            match is_root(span.source) {
                true => edit(span, "", value),
                false => {
                    let place = self.sources[span.source].place(span.start);
                    left_out.push(format!("{}={value} at {place}", knob.name));
                }
            }
        }
        for (span, path) in &self.mentions {
            let source = &self.sources[span.source];
            let home = source
                .path
                .as_deref()
                .and_then(Path::parent)
                .unwrap_or(Path::new(""));
            let holds = |outer: &Span| {
                outer.source == span.source && (outer.start..outer.end).contains(&span.start)
            };
            if real(home) != real(folder) && !replaced.iter().any(holds) {
                edit(*span, "", quoted(path));
            }
        }
        let mut text = String::new();
        for (index, source) in self.sources.iter().enumerate() {
            if !is_root(index) || source.is_setting {
                continue;
            }
            let mut done = 0;
            for (&(_, start, _), (end, new)) in edits.range((index, 0, "")..(index + 1, 0, "")) {
                text.extend([&source.text[done..start], new]);
                done = *end;
            }
            text += &source.text[done..];
            text.extend((!text.ends_with('\n')).then_some('\n'));
        }
        left_out.sort();
        text.extend(
            left_out
                .iter()
                .map(|value| format!("# Left out: {}\n", value.replace('\n', " "))),
        );
        Rewritten { text, left_out }
    }
}
