//! Edits, mixes, joins, albums, reports and whole jobs, run as a user runs them and checked against
//! ffmpeg, sox and closed forms.

#![cfg(unix)]

mod add;
mod album;
mod delivery;
mod examples;
mod fades;
mod join;
mod library;
mod markers;
mod measure;
mod migration;
mod moves;
mod pace;
#[cfg(target_os = "linux")]
mod plugins;
mod report;
#[path = "../files/riff.rs"]
#[allow(dead_code, reason = "the tests of files use the rest")]
mod riff;
mod silence;
#[path = "../files/studio.rs"]
#[allow(dead_code, reason = "the tests of files use the rest")]
mod studio;
