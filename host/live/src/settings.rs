//! What a run is asked to do.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use baton_language::{Diagnostic, RackFile, RackParser, Time};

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

/// It takes the preset, and the folder that a relative path starts from.
type ReadRack = Box<dyn Fn(usize, &Path) -> Result<RackFile, Diagnostic>>;

pub struct Settings {
    /// Reads the rack again, when one of its files is saved.
    pub read_rack: ReadRack,
    /// Checks a rack that is about to be saved.
    pub parser: RackParser,
    /// Each preset's name, if there are presets.
    pub presets: Vec<String>,
    /// Where the controls are saved. By default, to a new file in the working directory.
    pub save: Option<PathBuf>,
    pub devices: DeviceRequest,
    pub duration: Option<Time>,
    pub osc: Option<SocketAddr>,
    /// The only MIDI channel to listen to, from 1.
    pub midi_channel: Option<u8>,
    /// The controller that taps the tempo.
    pub tap: Option<u8>,
    pub record: Option<PathBuf>,
    /// Whether the recording may replace a file.
    pub replace: bool,
}
