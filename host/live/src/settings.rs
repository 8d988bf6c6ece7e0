//! What a run is asked to do.

use std::net::SocketAddr;
use std::path::PathBuf;

use baton_language::{Diagnostic, RackFile, Time};

use crate::clocks::Clock;
use crate::decoder::Playback;
use crate::devices::DeviceRequest;

/// What goes into the rack.
pub enum Input {
    File(Playback),
    Device(Buffering),
}

/// How audio crosses from the input device to the output device.
#[derive(Clone, Copy)]
pub struct Buffering {
    pub clock: Clock,
    pub latency: Option<Time>,
}

pub struct Settings {
    /// Reads the rack again, when one of its files is saved.
    pub read_rack: Box<dyn Fn() -> Result<RackFile, Diagnostic>>,
    pub devices: DeviceRequest,
    pub duration: Option<Time>,
    pub osc: Option<SocketAddr>,
    /// Part of the name of the MIDI inputs to listen to.
    pub midi: Option<String>,
    pub record: Option<PathBuf>,
    /// Whether the recording may replace a file.
    pub replace: bool,
}
