//! A rack's own text, with the values that it has been given since.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use baton_effects::Kind;

use crate::files::Inclusion;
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

/// A source's changes: the end and the new text of each stretch, by its start and its parameter.
type Edits = BTreeMap<(usize, &'static str), (usize, String)>;

struct Rewriter<'a> {
    file: &'a RackFile,
    inlines: bool,
    edits: Vec<Edits>,
    left_out: Vec<String>,
}

impl RackFile {
    /// `held` gives items' live parameters by name, and with `None` their bypasses. Paths are
    /// written to hold from `folder`. With `inlines`, an included file that has changed is copied in.
    #[doc(hidden)]
    pub fn rewrite(
        &self,
        knobs: &[Knob],
        held: impl Iterator<Item = (usize, Option<&'static str>, f64)>,
        folder: &Path,
        inlines: bool,
    ) -> Rewritten {
        let mut rewriter = Rewriter {
            file: self,
            inlines,
            edits: vec![Edits::new(); self.sources.len()],
            left_out: Vec::new(),
        };
        rewriter.put_values(&self.changed_values(held));
        for knob in knobs.iter().filter(|knob| knob.value != knob.written.0) {
            let (span, value) = (knob.written.1, written(knob.value, knob.unit));
            match rewriter.can_write(span.source) {
                true => rewriter.edit(span, "", value),
                false => rewriter.leave_out(format!("{}={value}", knob.name), span),
            }
        }
        rewriter.finish(folder)
    }

    /// The text of each value that a setting or a control has given, by item and parameter.
    fn changed_values(
        &self,
        held: impl Iterator<Item = (usize, Option<&'static str>, f64)>,
    ) -> HashMap<(usize, &'static str), String> {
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
            let text =
                match name.and_then(|name| Some(effect.params[effect.find_param(name)?].kind)) {
                    Some(Kind::Number(number)) => written(value, number.unit),
                    _ => if value == 0.0 { "off" } else { "on" }.into(),
                };
            values.insert((item, name.unwrap_or(BYPASS)), text);
        }
        values
    }
}

impl<'a> Rewriter<'a> {
    fn edit(&mut self, span: Span, name: &'static str, text: String) {
        self.edits[span.source].insert((span.start, name), (span.end, text));
    }

    fn leave_out(&mut self, what: String, span: Span) {
        let place = self.file.sources[span.source].place(span.start);
        self.left_out.push(format!("{what} at {place}"));
    }

    /// The statement that includes a source, if only one does.
    fn inclusion(&self, source: usize) -> Option<&'a Inclusion> {
        let mut all = self.file.inclusions.iter().filter(|it| it.source == source);
        all.next().filter(|_| self.inlines && all.next().is_none())
    }

    fn can_write(&self, mut source: usize) -> bool {
        while self.file.sources[source].named_at.is_some() {
            match self.inclusion(source) {
                Some(inclusion) => source = inclusion.name.source,
                None => return false,
            }
        }
        true
    }

    fn put_values(&mut self, values: &HashMap<(usize, &'static str), String>) {
        let (origins, mut copies) = (&self.file.origins, HashMap::<_, Vec<_>>::new());
        for (item, origin) in origins.iter().enumerate() {
            copies.entry(Arc::as_ptr(origin)).or_default().push(item);
        }
        for (&(item, name), value) in values {
            let origin = &origins[item];
            let agree = (copies[&Arc::as_ptr(origin)].iter())
                .all(|&copy| values.get(&(copy, name)) == Some(value));
            let Some(end) = origin.end.filter(|end| agree && self.can_write(end.source)) else {
                self.leave_out(
                    format!("{name}={value} for stage {}", item + 1),
                    origin.span,
                );
                continue;
            };
            match origin.written.iter().find(|(key, _)| *key == name) {
                Some(&(_, span)) => {
                    // A value may have been left out before `midi( )`.
                    let is_tight = self.file.sources[span.source].text[span.end..]
                        .starts_with(char::is_alphabetic);
                    self.edit(
                        span,
                        name,
                        format!("{name}={value}{}", if is_tight { " " } else { "" }),
                    );
                }
                None => self.edit(end, name, format!(" {name}={value}")),
            }
        }
    }

    fn finish(mut self, folder: &Path) -> Rewritten {
        let mut parts = Vec::new();
        // Backwards, since a file comes after the one that includes it.
        for (index, source) in self.file.sources.iter().enumerate().rev() {
            let is_changed = !self.edits[index].is_empty();
            match self.inclusion(index) {
                _ if source.is_setting => {}
                _ if source.named_at.is_none() => parts.push(self.text(index, folder)),
                Some(inclusion) if is_changed => {
                    let (
                        text,
                        &Inclusion {
                            name, file, end, ..
                        },
                    ) = (self.text(index, folder), inclusion);
                    if inclusion.is_wrapped {
                        self.edit(name, "", "chain".into());
                        self.edit(file, "", String::new());
                        self.edit(end, "{", format!(" {{\n{text}}}"));
                    } else {
                        self.edit(
                            Span {
                                end: end.end,
                                ..name
                            },
                            "",
                            text,
                        );
                    }
                }
                _ => {}
            }
        }
        self.left_out.sort();
        let comment = |value: &String| format!("# Left out: {}\n", value.replace('\n', " "));
        Rewritten {
            text: parts
                .into_iter()
                .rev()
                .chain(self.left_out.iter().map(comment))
                .collect(),
            left_out: self.left_out,
        }
    }

    /// A source with its edits, and with paths that hold from `folder`.
    fn text(&mut self, index: usize, folder: &Path) -> String {
        let (source, mut edits) = (
            &self.file.sources[index],
            std::mem::take(&mut self.edits[index]),
        );
        let real = |path: &Path| Path::new(".").join(path).canonicalize().ok();
        if real(
            source
                .path
                .as_deref()
                .and_then(Path::parent)
                .unwrap_or(Path::new("")),
        ) != real(folder)
        {
            for (span, path) in self
                .file
                .mentions
                .iter()
                .filter(|(span, _)| span.source == index)
            {
                edits.insert((span.start, "~"), (span.end, quoted(path)));
            }
        }
        let (mut text, mut done) = (String::new(), 0);
        for ((start, _), (end, new)) in edits {
            // A path within a stretch that was replaced has gone with it.
            if start >= done {
                text.extend([&source.text[done..start], &new]);
                done = end;
            }
        }
        text += &source.text[done..];
        text.extend((!text.ends_with('\n')).then_some('\n'));
        text
    }
}

fn quoted(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| PathBuf::from(path));
    let mark = if path.to_string_lossy().contains('"') {
        '\''
    } else {
        '"'
    };
    format!("{mark}{}{mark}", path.display())
}
