//! Whole jobs, run as a user runs them and measured by ffmpeg and sox.

#![cfg(unix)]

mod add;
mod migration;
#[path = "../files/studio.rs"]
#[allow(dead_code, reason = "the tests of files use the rest")]
mod studio;
