//! What baton needs of a sound system.

use std::any::Any;
use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use super::offer::{Choice, Offer};
use super::request::Direction;
use crate::error::{Error, Result};
use crate::realtime::Gauges;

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

    fn play(&self, choice: &Choice, fill: Fill, health: Health) -> Result<Stream>;

    fn record(&self, choice: &Choice, take: Take, health: Health) -> Result<Stream>;

    /// Ends the streams once these are no longer the devices to use.
    fn watch(&self, _output: &Offer, _input: Option<&Offer>, _health: Health) -> Result<Stream> {
        Ok(Box::new(()))
    }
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

/// Where the streams of one connection say how they fare.
#[derive(Clone, Default)]
pub(crate) struct Health {
    pub(crate) gauges: Arc<Gauges>,
    /// Why they ended. The first reason stands.
    pub(crate) ending: Arc<OnceLock<String>>,
}

impl Health {
    pub(super) fn end(&self, reason: impl Display) {
        let _ = self.ending.set(reason.to_string());
    }

    pub(crate) fn lose(&self, cause: impl Display) {
        let cause = cause.to_string();
        let cause = cause.trim_end_matches(['.', ' ', ':']);
        self.end(format_args!("the device was lost: {cause}"));
    }

    #[cfg(target_os = "linux")]
    pub(super) fn is_over(&self) -> bool {
        self.ending.get().is_some()
    }

    pub(super) fn set_latency(&self, direction: Direction, seconds: f32) {
        match direction {
            Direction::Input => self.gauges.input_latency.set(seconds),
            Direction::Output => self.gauges.output_latency.set(seconds),
        }
    }
}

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

/// A thread that serves a stream until its [`Health`] says that it is over.
#[cfg(target_os = "linux")]
pub(super) struct Pump {
    health: Health,
    /// Gets the thread out of a wait that has no time limit.
    wake: Box<dyn Fn()>,
    thread: Option<std::thread::JoinHandle<()>>,
}

#[cfg(target_os = "linux")]
impl Pump {
    /// `step` waits for the device, and serves it once.
    pub(super) fn start<E: Display>(
        name: impl Display,
        health: Health,
        wake: impl Fn() + 'static,
        mut step: impl FnMut(&Health) -> Result<(), E> + Send + 'static,
    ) -> Result<Stream> {
        let theirs = health.clone();
        let serve = move || {
            while !theirs.is_over() {
                step(&theirs).unwrap_or_else(|error| theirs.lose(error));
            }
        };
        let thread = std::thread::Builder::new().name(name.to_string());
        Ok(Box::new(Self {
            thread: Some(thread.spawn(serve).map_err(Error::Thread)?),
            wake: Box::new(wake),
            health,
        }))
    }
}

#[cfg(target_os = "linux")]
impl Drop for Pump {
    fn drop(&mut self) {
        self.health.end("the stream was closed");
        (self.wake)();
        let _ = self.thread.take().map(std::thread::JoinHandle::join);
    }
}
