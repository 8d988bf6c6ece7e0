//! Rests both streams while no program plays into baton's sink, and starts them without loss.
//!
//! The output is corked, but a corked recording would miss a program's first sound, and so does
//! that of a sink that PulseAudio resumes. So on PulseAudio the recording goes on, in long blocks.
//! PipeWire runs a sink only while a stream that is not passive needs it. So there the recording is
//! passive, and a second one, which can be corked, keeps the sink running.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use pulseaudio::protocol::{self, Command};

use super::connection::{Connection, Outcome, UNHEEDED};
use crate::devices::health::Health;

/// Two commands, ready to be sent without allocating.
pub(super) struct Switch {
    socket: UnixStream,
    go: Vec<u8>,
    stop: Vec<u8>,
}

impl Switch {
    /// `command` takes whether to stop.
    pub(super) fn new(server: &Connection, command: impl Fn(bool) -> Command) -> Outcome<Self> {
        let encoded = |stops| {
            let mut bytes = Vec::new();
            protocol::write_command_message(&mut bytes, UNHEEDED, &command(stops), server.version())
                .map(|()| bytes)
        };
        Ok(Self {
            socket: server.socket()?,
            go: encoded(false)?,
            stop: encoded(true)?,
        })
    }
}

/// It belongs to the output's thread.
pub(super) struct Doze {
    pub(super) output: Switch,
    pub(super) input: Switch,
    /// Whether no program plays into the sink.
    pub(super) is_unused: Arc<AtomicBool>,
}

impl Doze {
    /// Call this between callbacks. It returns at once, unless there is nothing to play.
    pub(super) fn take(&mut self, health: &Health) -> Outcome<()> {
        let gauges = &health.gauges;
        let is_due =
            || gauges.is_asleep.load(Relaxed) && self.is_unused.load(Relaxed) && !health.is_over();
        if !is_due() {
            return Ok(());
        }
        health.dozer.get_or_init(std::thread::current);
        gauges.is_dozing.store(true, Relaxed);
        self.output.socket.write_all(&self.output.stop)?;
        self.input.socket.write_all(&self.input.stop)?;
        while is_due() {
            std::thread::park();
        }
        gauges.dozes.add(1);
        gauges.is_dozing.store(false, Relaxed);
        self.input.socket.write_all(&self.input.go)?;
        Ok(self.output.socket.write_all(&self.output.go)?)
    }
}
