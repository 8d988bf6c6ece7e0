//! `baton render` and `baton info`, run as a user runs them and checked against ffmpeg, sox and
//! hound.

#![cfg(unix)]

mod batches;
mod command_line;
mod compressed;
mod faults;
mod levels;
mod metadata;
mod pcm;
mod pipes;
mod rendering;
mod riff;
mod signals;
mod studio;
mod writing;
