//! Stops both streams while no program plays into baton's sink, and starts them without loss.
//!
//! A corked recording would miss a program's first sound, so it is the sink that stops. PulseAudio
//! holds programs back while a sink is suspended. PipeWire runs a sink only while a stream that is
//! not passive needs it, so the recording is passive, and a second one keeps the sink running.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use pulseaudio::protocol::{self, Command};

use super::connection::{Connection, Outcome};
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
            protocol::write_command_message(&mut bytes, 0, &command(stops), server.version())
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
    pub(super) sink: Switch,
    /// Whether no program plays into the sink.
    pub(super) is_unused: Arc<AtomicBool>,
    pub(super) is_sink_stopped: bool,
}

impl Doze {
    /// Call this between callbacks. It returns at once, unless there is nothing to play.
    pub(super) fn take(&mut self, health: &Health, output_is_hungry: bool) -> Outcome<()> {
        // The output comes first, so that no sound has to wait for it.
        if output_is_hungry && std::mem::take(&mut self.is_sink_stopped) {
            self.sink.socket.write_all(&self.sink.go)?;
        }
        let gauges = &health.gauges;
        let is_due =
            || gauges.is_asleep.load(Relaxed) && self.is_unused.load(Relaxed) && !health.is_over();
        if self.is_sink_stopped || !is_due() {
            return Ok(());
        }
        health.dozer.get_or_init(std::thread::current);
        gauges.is_dozing.store(true, Relaxed);
        self.output.socket.write_all(&self.output.stop)?;
        self.sink.socket.write_all(&self.sink.stop)?;
        while is_due() {
            std::thread::park();
        }
        gauges.dozes.add(1);
        gauges.is_dozing.store(false, Relaxed);
        self.is_sink_stopped = true;
        Ok(self.output.socket.write_all(&self.output.go)?)
    }
}
