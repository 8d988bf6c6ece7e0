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
    /// What the sound system is to call this client.
    pub name: Option<String>,
    /// Whether JACK's ports are left for the user to connect.
    pub leaves_patching: bool,
    /// The name of a sink to make, and to take as the input.
    pub sink: Option<String>,
    /// Part of the name of the MIDI inputs to listen to.
    pub midi: Option<String>,
}

impl DeviceRequest {
    pub(crate) fn client_name(&self) -> &str {
        self.name.as_deref().unwrap_or("baton")
    }

    /// Whether a MIDI input is among those that were named, if any were.
    pub(crate) fn names_midi(&self, input: &str) -> Option<bool> {
        Some(
            input
                .to_lowercase()
                .contains(&self.midi.as_ref()?.to_lowercase()),
        )
    }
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
