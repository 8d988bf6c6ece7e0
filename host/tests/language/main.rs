//! The rack language, EQ files, and the commands that describe a rack.

mod commands;
mod cookbook;
mod diagnostics;
mod eq;
mod eq_channels;
mod examples;
mod folder;
mod grammar;
mod knobs;
mod limits;
mod motion;
mod plot;
mod rew;
mod speakers;
