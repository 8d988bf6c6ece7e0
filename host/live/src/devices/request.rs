//! What a user asks of the devices.

use super::host::Host;

/// The devices and settings that were asked for. Whatever is absent is chosen.
#[derive(Clone, Debug, Default)]
pub struct DeviceRequest {
    pub host: Option<Host>,
    pub output: Option<String>,
    pub input: Option<String>,
    /// Whether those two are whole ids. Otherwise a part of a name will do.
    pub is_exact: bool,
    pub rate: Option<u32>,
    pub block: Option<u32>,
    /// Device channels, counted from 0.
    pub input_channels: Option<Vec<usize>>,
    pub output_channels: Option<Vec<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Input,
    Output,
}

impl std::fmt::Display for Direction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Input => "input",
            Self::Output => "output",
        })
    }
}
