//! What the releases have promised: Rust items, commands, JSON, OSC addresses, parameters and sound.
//!
//! `api/`, `record/` and `racks/` stand for other people's programs and files. Anything may be added
//! to baton, but if a test here fails, mend baton and leave the record alone.

mod api;
mod commands;
mod fingerprint;
#[allow(dead_code)]
#[path = "../language/folder.rs"]
mod folder;
mod parameters;
mod sound;

#[cfg(all(feature = "live", target_os = "linux"))]
mod live;
#[cfg(all(feature = "live", target_os = "linux"))]
#[allow(dead_code)]
#[path = "../live/process.rs"]
mod process;
#[cfg(all(feature = "live", target_os = "linux"))]
#[allow(dead_code)]
#[path = "../live/studio.rs"]
mod studio;

/// A line of a record, cut at its tabs.
type Row = Vec<&'static str>;

/// Each row of a record that starts at the margin, with the indented rows under it.
fn sections(record: &'static str) -> Vec<(Row, Vec<Row>)> {
    let mut sections: Vec<(Row, Vec<Row>)> = Vec::new();
    for line in record.lines().filter(|line| !line.starts_with('#')) {
        match (line.strip_prefix('\t'), sections.last_mut()) {
            (Some(row), Some((_, rows))) => rows.push(row.split('\t').collect()),
            _ => sections.push((line.split('\t').collect(), Vec::new())),
        }
    }
    assert!(!sections.is_empty());
    sections
}

/// Fails with every broken promise, not only the first.
#[track_caller]
fn assert_kept(broken: &[String]) {
    assert!(broken.is_empty(), "\n{}", broken.join("\n"));
}
