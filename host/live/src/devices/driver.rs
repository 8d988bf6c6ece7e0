//! What baton needs of a sound system.

use std::any::Any;

use super::MidiTap;
use super::health::Health;
use super::jack::Patch;
use super::offer::{Choice, Offer};
use super::request::{DeviceRequest, Direction};
use crate::error::{Error, Result};

/// A connection to a host that is there.
pub(super) trait Driver {
    fn devices(&self, direction: Direction) -> Result<Vec<Device>>;

    fn default_id(&self, direction: Direction) -> Result<Option<String>>;

    /// `None` if no device has exactly this id.
    fn offer(&self, direction: Direction, id: &str) -> Result<Option<Offer>>;

    /// Whether the host is known to carry what the output plays to the input.
    fn feeds(&self, _output: &Offer, _input: &Offer) -> Result<bool> {
        Ok(false)
    }

    /// The names of the MIDI ports that it could connect, if it carries MIDI.
    fn midi_sources(&self) -> Option<Vec<String>> {
        None
    }

    /// Opens the streams, and adds each to `open`.
    fn start(&self, job: Job<'_>, open: &mut Vec<Stream>) -> Result<()>;
}

/// Streams to start.
pub(super) struct Job<'a> {
    pub(super) request: &'a DeviceRequest,
    pub(super) output: (Choice, Fill),
    pub(super) input: Option<(Choice, Take)>,
    pub(super) midi: MidiTap,
    /// Whether the streams may stop while no program plays into the request's sink.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub(super) may_doze: bool,
    pub(super) patch: &'a Patch,
    pub(super) health: Health,
}

/// A device as it is listed.
pub(super) struct Device {
    pub(super) id: String,
    pub(super) description: String,
}

/// The two callbacks. Each is given whole frames of interleaved samples, in the device's order.
pub(super) type Fill = Box<dyn FnMut(&mut [f32]) + Send>;
pub(super) type Take = Box<dyn FnMut(&[f32]) + Send>;

/// Runs until it is dropped.
pub(super) type Stream = Box<dyn Any>;

/// Why a device does not open.
pub(super) enum Refusal {
    Busy,
    Forbidden,
    Other(String),
}

impl Refusal {
    pub(super) fn of(self, direction: Direction, id: &str) -> Error {
        let why = match self {
            Self::Busy => "is busy: another program has it open".into(),
            Self::Forbidden => "may not be opened by this user".into(),
            Self::Other(text) => format!("does not open ({})", text.trim_end_matches('.')),
        };
        Error::Device(format!("{direction} `{id}` {why}"))
    }
}
