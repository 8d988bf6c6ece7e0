//! Sound systems and their devices. Only this module talks to them.

mod finder;
mod listing;
mod offer;
mod priority;
mod worker;

pub use finder::host_named;
pub use listing::list_devices;
pub(crate) use offer::{Choice, Offer};
pub(crate) use worker::{Answer, Offers, Running, Streams, Worker};

use cpal::HostId;

use crate::clocks::Cadence;

/// The devices and settings that were asked for. Whatever is absent is chosen.
#[derive(Clone, Debug, Default)]
pub struct DeviceRequest {
    pub host: Option<HostId>,
    pub output: Option<String>,
    pub input: Option<String>,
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

impl Direction {
    fn name(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Output => "output",
        }
    }
}

/// The sound systems that need treating apart. They go by name, since cpal defines only those of
/// the platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum System {
    Jack,
    PulseAudio,
    Other,
}

impl System {
    pub(crate) fn of(host: HostId) -> Self {
        match host.name() {
            "JACK" => Self::Jack,
            "PulseAudio" => Self::PulseAudio,
            _ => Self::Other,
        }
    }

    pub(crate) fn cadence(self) -> Cadence {
        match self {
            Self::Jack => Cadence::Lockstep,
            Self::PulseAudio => Cadence::Loose,
            Self::Other => Cadence::Steady,
        }
    }
}

/// Whether a host tells of every missed deadline, so that a count of 0 means something.
pub(crate) fn reports_xruns(host: HostId) -> bool {
    matches!(host.name(), "JACK" | "ALSA" | "CoreAudio")
}

/// Keeps libasound from writing to stderr on this thread, as it does for each device that it lacks.
pub(crate) fn hush_alsa() {
    #[cfg(target_os = "linux")]
    drop(alsa::Output::local_error_handler());
}
