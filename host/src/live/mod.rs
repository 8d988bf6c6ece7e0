//! The live host: a file or an input device, through a rack, to an output device.
//!
//! The output device's callback drives the rack ([`realtime`]), fed by the [`decoder`] or, across
//! two [`clocks`], by the input device. One control thread ([`session`]) hears of everything else
//! as an [`event`], and speaks to the callback through a [`baton_control::Controller`].

mod clocks;
mod connection;
mod decoder;
pub(crate) mod devices;
mod event;
mod realtime;
mod recorder;
mod remote;
mod session;
mod view;

use std::net::SocketAddr;
use std::path::PathBuf;

pub(crate) use clocks::Clock;
pub(crate) use decoder::Playback;
pub(crate) use session::run;

use baton_language::Time;

use crate::cli::RackArgs;

/// What goes into the rack.
pub(crate) enum Source {
    Playback(Playback),
    Device(Buffering),
}

/// How audio crosses from the input device to the output device.
#[derive(Clone, Copy)]
pub(crate) struct Buffering {
    pub(crate) clock: Clock,
    pub(crate) latency: Option<Time>,
}

/// How much is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Display {
    /// The full view on a terminal, and otherwise lines.
    Auto,
    Lines,
    /// Warnings and errors alone.
    Quiet,
}

pub(crate) struct Settings {
    pub(crate) rack: RackArgs,
    pub(crate) request: devices::DeviceRequest,
    pub(crate) input_gain_db: f64,
    pub(crate) duration: Option<Time>,
    pub(crate) osc: Option<SocketAddr>,
    /// Part of the name of the MIDI inputs to listen to.
    pub(crate) midi: Option<String>,
    pub(crate) record: Option<PathBuf>,
    /// Whether the recording may replace a file.
    pub(crate) force: bool,
    pub(crate) display: Display,
}
