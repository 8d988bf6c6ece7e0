//! `baton render`, `baton info` and the libraries under them, run as a user runs them and checked
//! against ffmpeg, sox and hound.

#![cfg(unix)]

mod advice;
mod batches;
mod bitstreams;
mod channel_order;
mod command_line;
mod compressed;
mod containers;
mod damage;
mod dither;
mod fades;
mod faults;
mod foreign;
mod headers;
mod info;
mod joined;
mod keys;
mod layouts;
mod levels;
mod lossy;
mod memory;
mod metadata;
mod pcm;
mod pipes;
mod reader_writer;
mod rendering;
mod riff;
mod signals;
mod sources;
mod studio;
mod tails;
mod video;
mod writing;
