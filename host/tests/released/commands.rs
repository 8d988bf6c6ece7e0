//! The commands, their flags, what real command lines make, and the keys of their JSON.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::fingerprint::Fingerprint;
use crate::folder::Folder;
use crate::sound::stocked_folder;
use crate::{assert_kept, sections};

/// The words of a command line, in which single quotes protect spaces.
fn words(line: &str) -> Vec<&str> {
    let parts = line.split('\'').enumerate();
    let split = parts.flat_map(|(index, part)| part.split(move |c| c == ' ' && index % 2 == 0));
    split.filter(|word| !word.is_empty()).collect()
}

fn is_built(command: &str) -> bool {
    cfg!(feature = "live") || !["play", "live", "devices"].contains(&command)
}

/// Each flag's entry in a command's help, on one line.
fn entries(help: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for line in help.lines() {
        let text = line.trim_start();
        match entries.last_mut() {
            Some(entry) if line.len() - text.len() > 6 => *entry += &format!(" {text}"),
            _ if text.contains("  ") => entries.push(text.into()),
            _ => entries.push(format!("{text}  ")),
        }
    }
    entries
}

/// Whether an entry of the help is the recorded flag, with all that it had.
fn keeps(entry: &str, row: &[&str]) -> bool {
    let usage = entry.split("  ").next().unwrap();
    let names: Vec<_> = usage.split([',', ' ']).take(3).collect();
    let listed = |title| entry.split(title).nth(1)?.split(']').next();
    let values = listed("[possible values: ").unwrap_or_default();
    let is_offered = |value| values.split(", ").any(|offered| offered == value);
    row[0].split(' ').all(|name| names.contains(&name))
        && usage.contains(" <") == (row[1] == "value")
        && (row[2].is_empty() || listed("[default: ") == Some(row[2]))
        && row[3].split_terminator(',').all(is_offered)
}

#[test]
fn every_flag_keeps_its_short_form_default_and_values() {
    let (folder, mut broken) = (Folder::new(), Vec::new());
    for (heading, flags) in sections(include_str!("record/flags.tsv")) {
        let command = heading[0];
        if !is_built(command) {
            continue;
        }
        let entries = entries(&folder.succeed(&[command, "-h"]).stdout);
        for row in flags {
            if row[0] == "--sink" && cfg!(not(target_os = "linux")) {
                continue;
            }
            if !entries.iter().any(|entry| keeps(entry, &row)) {
                broken.push(format!("`baton {command}` had {row:?}"));
            }
        }
    }
    assert_kept(&broken);
}

#[test]
fn every_command_line_does_what_it_did() {
    let (folder, mut broken) = (stocked_folder(), Vec::new());
    for (heading, results) in sections(include_str!("record/lines.tsv")) {
        let (line, outcome) = (heading[1], folder.run(&words(heading[1])));
        if outcome.status.to_string() != heading[0] {
            broken.push(format!(
                "`{line}` exits with {}: {}",
                outcome.status, outcome.stderr
            ));
            continue;
        }
        for row in results {
            let (name, recorded) = (row[0], row[1]);
            let bytes = match name {
                "-" => outcome.stdout.clone().into_bytes(),
                _ => std::fs::read(folder.path(name)).unwrap_or_default(),
            };
            if let Some(text) = recorded.strip_prefix("has ") {
                if !String::from_utf8_lossy(&bytes).contains(text) {
                    broken.push(format!("`{line}` leaves no `{text}` in {name}"));
                }
                continue;
            }
            let mut reader = hound::WavReader::new(&bytes[..]).expect(line);
            let samples: Vec<f32> = reader.samples().map(Result::unwrap).collect();
            let spec = reader.spec();
            let heard = Fingerprint::of(&samples, spec.channels.into(), spec.sample_rate);
            if !heard.matches(recorded) {
                broken.push(format!("`{line}` gives {heard}"));
            }
        }
    }
    assert_kept(&broken);
}

/// Adds `path:type` for every value that holds no others.
fn leaves(path: &str, value: &Json, found: &mut BTreeSet<String>) {
    let kind = match value {
        Json::Array(items) if !items.is_empty() => {
            return (items.iter()).for_each(|item| leaves(&format!("{path}[]"), item, found));
        }
        Json::Object(keys) if !keys.is_empty() => {
            return (keys.iter())
                .for_each(|(key, item)| leaves(&format!("{path}.{key}"), item, found));
        }
        Json::Array(_) => "array",
        Json::Object(_) => "object",
        Json::Null => "null",
        Json::Bool(_) => "bool",
        Json::Number(number) if number.is_f64() => "float",
        Json::Number(_) => "integer",
        Json::String(_) => "string",
    };
    found.insert(format!("{path}:{kind}"));
}

#[test]
fn every_json_key_keeps_its_place_and_type() {
    let (folder, mut broken) = (stocked_folder(), Vec::new());
    // A WAV file with a title, a time reference and a channel mask.
    let mut tagged =
        b"RIFF\xb6\x02\0\0WAVEfmt \x28\0\0\0\xfe\xff\x02\0\x80\xbb\0\0\0\xee\x02\0\x04\0\x10\0\
        \x16\0\x10\0\x03\0\0\0\x01\0\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71\
        LIST\x10\0\0\0INFOINAM\x04\0\0\0One\0bext\x5a\x02\0\0"
            .to_vec();
    tagged.extend([1; 602]);
    // It claims more audio than it has, which gets a warning.
    tagged.extend(b"data\0\x01\0\0");
    folder.write("tagged.wav", tagged);
    folder.succeed(&["render", "pink", "long.wav", "--duration", "4s"]);
    for (heading, rows) in sections(include_str!("record/json.tsv")) {
        let (line, mut found) = (heading[0], BTreeSet::new());
        let printed = folder.succeed(&words(line)).stdout;
        for value in serde_json::Deserializer::from_str(&printed).into_iter() {
            leaves("", &value.unwrap(), &mut found);
        }
        let lost = rows
            .concat()
            .into_iter()
            .filter(|leaf| !found.contains(*leaf));
        broken.extend(lost.map(|leaf| format!("`{line}` has lost {leaf}")));
    }
    assert_kept(&broken);
}
