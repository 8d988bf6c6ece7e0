//! Where the streams of one connection say how they fare.

use std::fmt::Display;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::thread::Thread;

use super::request::Direction;
use crate::realtime::Gauges;

#[derive(Clone, Default)]
pub(crate) struct Health {
    pub(crate) gauges: Arc<Gauges>,
    /// Why they ended. The first reason stands.
    pub(crate) ending: Arc<OnceLock<String>>,
    pub(crate) lacks_priority: Arc<AtomicBool>,
    /// Whether anything is connected to JACK's MIDI port.
    pub(crate) has_midi: Arc<AtomicBool>,
    /// The output's thread, once it has dozed.
    pub(super) dozer: Arc<OnceLock<Thread>>,
}

impl Health {
    pub(super) fn end(&self, reason: impl Display) {
        let _ = self.ending.set(reason.to_string());
        self.rouse();
    }

    /// Has streams that doze start again.
    pub(crate) fn rouse(&self) {
        self.gauges.is_asleep.store(false, Relaxed);
        self.dozer.get().into_iter().for_each(Thread::unpark);
    }

    pub(crate) fn lose(&self, cause: impl Display) {
        let cause = cause.to_string();
        let cause = cause.trim_end_matches(['.', ' ', ':']);
        self.end(format_args!("the device was lost: {cause}"));
    }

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
