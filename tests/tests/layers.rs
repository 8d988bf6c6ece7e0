//! No import runs backwards: between crates, or between the modules of one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Each crate may use only those before it.
const CRATES: &[&str] = &[
    "engine",
    "effects",
    "language",
    "conformance",
    "control",
    "files",
    "render",
    "plot",
    "watch",
    "live",
    "foreign",
    "plugin",
    "host",
    "python",
    "tests",
    "benches",
];
/// Each folder of `effects` may use only those before it.
const EFFECTS: &[&str] = &["dsp", "spec", "catalog", "plan"];

const CODECS: &str = "symphonia flac claxon lewton vorbis ogg opus mp3";
const DEVICES: &str = "cpal alsa jack pulseaudio pipewire midir";
const TERMINALS: &str = "ratatui crossterm indicatif console terminal_size anstream";
const ARGUMENTS: &str = "clap_";
/// What a crate must not build, however indirectly, by the start of its name.
const FREE_OF: &[(&str, &[&str])] = &[
    ("language", &[CODECS, DEVICES, TERMINALS, ARGUMENTS]),
    ("control", &[CODECS, DEVICES, TERMINALS, ARGUMENTS]),
    ("render", &[TERMINALS]),
    ("live", &[TERMINALS]),
    ("plugin", &[DEVICES, TERMINALS, ARGUMENTS]),
    ("python", &[DEVICES, TERMINALS, ARGUMENTS]),
];

/// Each line starts with a package's name. One of ours then has its folder, in parentheses.
fn cargo_tree(args: &str) -> String {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(format!("tree --locked --edges normal --prefix none {args}").split(' '));
    let output = cargo.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn crates() -> Vec<(String, PathBuf)> {
    let parse = |line: &str| {
        let name = line.strip_prefix("baton-")?.split(' ').next()?;
        Some((
            name.into(),
            line.split_once('(')?.1.strip_suffix(')')?.into(),
        ))
    };
    let listing = cargo_tree("--workspace --depth 0");
    let crates: Vec<_> = listing.lines().filter_map(parse).collect();
    assert_eq!(crates.len(), CRATES.len(), "give a new crate its place");
    crates
}

fn rank(order: &[&str], name: &str) -> usize {
    let place = order.iter().position(|it| *it == name);
    place.unwrap_or_else(|| panic!("give `{name}` its place in {order:?}"))
}

#[test]
fn a_crate_uses_only_those_above_it() {
    for (name, _) in crates() {
        for line in cargo_tree(&format!("--all-features --package baton-{name}")).lines() {
            if let Some(used) = line.split(' ').next().unwrap().strip_prefix("baton-") {
                assert!(
                    rank(CRATES, used) <= rank(CRATES, &name),
                    "{name} uses {used}"
                );
            }
        }
    }
}

#[test]
fn a_library_builds_nothing_that_it_is_meant_to_be_free_of() {
    for (name, banned) in FREE_OF {
        let tree = cargo_tree(&format!("--package baton-{name}"));
        for start in banned.iter().flat_map(|group| group.split(' ')) {
            let found = tree.lines().find(|line| line.starts_with(start));
            assert_eq!(found, None, "in the tree of {name}");
        }
    }
}

/// The code in a file or a folder, less comments and unit tests, with every path from the crate's
/// root starting at `crate::`.
fn code(path: &Path, depth: usize) -> String {
    if let Ok(entries) = path.read_dir() {
        let paths = entries.map(|entry| entry.unwrap().path());
        let paths = paths.filter(|path| !path.ends_with("tests.rs"));
        return paths
            .map(|path| code(&path, depth + usize::from(!path.ends_with("mod.rs"))))
            .collect();
    }
    let text = std::fs::read_to_string(path).unwrap();
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    let lines: Vec<_> = lines.map(|line| line.split("//").next().unwrap()).collect();
    lines
        .join("\n")
        .replace(&"super::".repeat(depth), "crate::")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

/// The first name of a path, or of each path in a braced list.
fn heads(paths: &str) -> Vec<&str> {
    let (mut heads, mut depth) = (Vec::from_iter(words(paths).next()), 0);
    for (at, c) in paths.char_indices() {
        depth += i32::from(c == '{') - i32::from(c == '}');
        match (depth, c) {
            (0, _) => break,
            (1, ',') if !paths[at + 1..].trim_start().starts_with('}') => {
                heads.extend(words(&paths[at..]).next())
            }
            _ => {}
        }
    }
    heads
}

/// Each top-level module of a crate, and the others that it names, directly or by a re-export.
fn imports(folder: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let mut modules = BTreeMap::<String, String>::new();
    for entry in folder.join("src").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        *modules.entry(name.into()).or_default() += &code(&path, 1);
    }
    let root = modules.remove("lib").unwrap();
    let mut owners: BTreeMap<_, _> = modules.keys().map(|it| (&**it, &**it)).collect();
    for path in root.split("use ").skip(1) {
        let mut names = words(path.split(';').next().unwrap()).filter(|word| *word != "crate");
        if let Some(owner) = names.next().filter(|name| modules.contains_key(*name)) {
            names.for_each(|name| _ = owners.entry(name).or_insert(owner));
        }
    }
    let used_by = |(name, code): (&String, &String)| {
        let heads = code.split("crate::").skip(1).flat_map(heads);
        let used = heads
            .filter_map(|head| owners.get(head))
            .filter(|owner| *owner != name);
        (name.clone(), used.map(|owner| owner.to_string()).collect())
    };
    modules.iter().map(used_by).collect()
}

#[test]
fn no_modules_import_each_other() {
    let mut cycles = BTreeMap::new();
    for (name, folder) in crates() {
        let mut left = imports(&folder);
        for (module, used) in left.iter().filter(|_| name == "effects") {
            let is_above = |used: &String| rank(EFFECTS, used) < rank(EFFECTS, module);
            assert!(used.iter().all(is_above), "{module} uses {used:?}");
        }
        // A module that uses none of the rest, or that none of them uses, is in no cycle.
        for _ in 0..left.len() {
            let all = left.clone();
            left.retain(|module, used| {
                used.retain(|it| all.contains_key(it));
                !used.is_empty() && all.values().any(|used| used.contains(module))
            });
        }
        cycles.extend((!left.is_empty()).then_some((name, left)));
    }
    assert!(cycles.is_empty(), "{cycles:#?}");
}
