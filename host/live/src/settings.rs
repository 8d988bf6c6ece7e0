//! What a run is asked to do.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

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

/// It takes the folder that a relative path starts from.
type ReadRack = Box<dyn Fn(&Path) -> Result<RackFile, Diagnostic>>;

pub struct Settings {
    /// Reads the rack again, when one of its files is saved.
    pub read_rack: ReadRack,
    pub devices: DeviceRequest,
    pub duration: Option<Time>,
    pub osc: Option<SocketAddr>,
    /// Part of the name of the MIDI inputs to listen to.
    pub midi: Option<String>,
    pub record: Option<PathBuf>,
    /// Whether the recording may replace a file.
    pub replace: bool,
}
