//! The statements in a bundle's Turtle files.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use oxrdf::Term;
use oxttl::TurtleParser;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const MOST_FILE_BYTES: u64 = 64 << 20;

/// The prefixes that names are shortened by here, whatever a file calls them.
const PREFIXES: [(&str, &str); 9] = [
    ("lv2:", "http://lv2plug.in/ns/lv2core#"),
    ("rdf:", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"),
    ("rdfs:", "http://www.w3.org/2000/01/rdf-schema#"),
    ("units:", "http://lv2plug.in/ns/extensions/units#"),
    ("pprops:", "http://lv2plug.in/ns/ext/port-props#"),
    ("pg:", "http://lv2plug.in/ns/ext/port-groups#"),
    ("atom:", "http://lv2plug.in/ns/ext/atom#"),
    ("rsz:", "http://lv2plug.in/ns/ext/resize-port#"),
    ("doap:", "http://usefulinc.com/ns/doap#"),
];

#[derive(Default)]
pub(super) struct Graph {
    /// Each subject's predicates and objects.
    about: HashMap<String, Vec<(String, String)>>,
    files: HashSet<PathBuf>,
}

impl Graph {
    /// Adds a file's statements, once.
    pub(super) fn read(&mut self, file: &Path) -> Result<(), String> {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');
        if !self.files.insert(file.into()) {
            return Ok(());
        }
        let found = file.metadata().map_err(|error| error.to_string())?;
        if !found.is_file() || found.len() > MOST_FILE_BYTES {
            return Err(format!(
                "it is not a file of up to {} MiB",
                MOST_FILE_BYTES >> 20
            ));
        }
        let bytes = std::fs::read(file).map_err(|error| error.to_string())?;
        let text = baton_language::decode_text(&bytes).ok_or("it is not text")?;
        let base = format!(
            "file://{}",
            percent_encode(file.as_os_str().as_bytes(), ESCAPED)
        );
        let parser = TurtleParser::new().lenient().with_base_iri(base);
        let files = self.files.len();
        let name = |term: Term| match term {
            Term::NamedNode(node) => shortened(node.into_string()),
            Term::BlankNode(node) => format!("_:{files}:{}", node.as_str()),
            Term::Literal(literal) => literal.value().into(),
        };
        for triple in parser.map_err(|error| error.to_string())?.for_slice(&*text) {
            let triple = triple.map_err(|error| error.to_string())?;
            let statement = (name(triple.predicate.into()), name(triple.object));
            (self.about.entry(name(triple.subject.into())).or_default()).push(statement);
        }
        Ok(())
    }

    /// Adds the files in which the manifest says that a plug-in is described.
    pub(super) fn read_about(&mut self, id: &str) -> Result<(), String> {
        let files = self.all(id, "rdfs:seeAlso").filter_map(path);
        let files = files.filter(|file| file.extension().is_some_and(|it| it == "ttl"));
        Vec::from_iter(files).iter().try_for_each(|file| {
            (self.read(file)).map_err(|why| format!("{} cannot be read: {why}", file.display()))
        })
    }

    /// The URIs of the plug-ins that have a library.
    pub(super) fn plugins(&self) -> Vec<String> {
        let is_plugin = |id: &&String| {
            self.has(id, "rdf:type", "lv2:Plugin") && self.one(id, "lv2:binary").is_some()
        };
        let mut ids = Vec::from_iter(self.about.keys().filter(is_plugin).cloned());
        ids.sort();
        ids
    }

    pub(super) fn all(&self, subject: &str, predicate: &'static str) -> impl Iterator<Item = &str> {
        let statements = self.about.get(subject).into_iter().flatten();
        statements
            .filter(move |it| it.0 == predicate)
            .map(|it| &*it.1)
    }

    pub(super) fn one<'a>(&'a self, subject: &str, predicate: &'static str) -> Option<&'a str> {
        let mut statements = self.about.get(subject)?.iter();
        statements.find(|it| it.0 == predicate).map(|it| &*it.1)
    }

    pub(super) fn has(&self, subject: &str, predicate: &'static str, object: &str) -> bool {
        self.all(subject, predicate).any(|it| it == object)
    }

    pub(super) fn number(&self, subject: &str, predicate: &'static str) -> Option<f64> {
        let number = self.one(subject, predicate)?.parse::<f64>().ok();
        number.filter(|number| number.abs() <= f32::MAX.into())
    }
}

fn shortened(iri: String) -> String {
    let short = |&(short, long): &(&str, &str)| Some([short, iri.strip_prefix(long)?].concat());
    PREFIXES.iter().find_map(short).unwrap_or(iri)
}

/// The file that an IRI names, if it names one.
pub(super) fn path(iri: &str) -> Option<PathBuf> {
    let bytes = percent_decode_str(iri.strip_prefix("file://")?).collect();
    Some(OsString::from_vec(bytes).into())
}
