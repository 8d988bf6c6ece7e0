//! A thread that serves a stream until its [`Health`] says that it is over.

use std::fmt::Display;
use std::thread::JoinHandle;

use super::driver::Stream;
use super::health::Health;
use crate::error::{Error, Result};

pub(super) struct Pump {
    health: Health,
    /// Gets the thread out of a wait that has no time limit.
    wake: Box<dyn Fn()>,
    thread: Option<JoinHandle<()>>,
}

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

    /// The same for a thread that runs a callback, and so asks for real-time priority.
    #[cfg(target_os = "linux")]
    pub(super) fn start_audio<E: Display>(
        direction: super::request::Direction,
        health: Health,
        wake: impl Fn() + 'static,
        mut step: impl FnMut(&Health) -> Result<(), E> + Send + 'static,
    ) -> Result<Stream> {
        use super::priority;
        let (sender, id) = std::sync::mpsc::sync_channel(1);
        let mut sender = Some(sender);
        let pump = Self::start(direction, health.clone(), wake, move |health| {
            if let Some(sender) = sender.take() {
                let _ = sender.send(priority::this_thread());
            }
            step(health)
        })?;
        if !id.recv().is_ok_and(priority::raise) {
            health
                .lacks_priority
                .store(true, std::sync::atomic::Ordering::Relaxed);
        }
        Ok(pump)
    }
}

impl Drop for Pump {
    fn drop(&mut self) {
        self.health.end("the stream was closed");
        (self.wake)();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
