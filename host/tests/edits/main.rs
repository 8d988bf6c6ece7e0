//! Edits, joins, albums and reports, run as a user runs them and checked against ffmpeg, sox and
//! closed forms.

#![cfg(unix)]

mod album;
mod delivery;
mod fades;
mod join;
mod library;
mod markers;
mod measure;
mod moves;
mod pace;
mod report;
#[allow(dead_code)]
#[path = "../files/riff.rs"]
mod riff;

mod silence;
#[allow(dead_code)]
#[path = "../files/studio.rs"]
mod studio;
