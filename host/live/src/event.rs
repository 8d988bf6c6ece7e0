//! Everything that wakes the control thread.

use std::net::SocketAddr;
use std::sync::mpsc::{self, Receiver, SyncSender};

use crate::devices::{Answer, MidiMessage};
use crate::error::Result;
use crate::remote::OscRequest;

/// The bound makes a flood of messages wait, or be dropped by the network, rather than pile up.
const QUEUE_LENGTH: usize = 1024;

pub(crate) enum Event {
    Interrupt,
    /// The frontend has input, or a file has changed.
    Wake,
    /// A request, or what was wrong with it, and its sender.
    Osc((Result<OscRequest, String>, SocketAddr)),
    Midi(MidiMessage),
    Devices(Answer),
    /// The decoder has come to the end of a file, with these warnings.
    Decoded(Result<Vec<String>>),
}

pub(crate) struct Events(SyncSender<Event>);

impl Events {
    pub(crate) fn new() -> (Self, Receiver<Event>) {
        let (sender, receiver) = mpsc::sync_channel(QUEUE_LENGTH);
        (Self(sender), receiver)
    }

    pub(crate) fn waker(&self) -> Waker {
        Waker(self.0.clone())
    }

    /// A function that sends these events. Once the control thread has gone, they are of no interest.
    pub(crate) fn sender<T>(&self, event: fn(T) -> Event) -> impl Fn(T) + use<T> {
        let queue = self.0.clone();
        move |content| drop(queue.send(event(content)))
    }

    /// The same for a thread that the control thread may wait for: a full queue drops the event.
    pub(crate) fn offerer<T>(&self, event: fn(T) -> Event) -> impl Fn(T) + use<T> {
        let queue = self.0.clone();
        move |content| drop(queue.try_send(event(content)))
    }
}

/// Reaches the control thread from any other.
#[derive(Clone)]
pub struct Waker(SyncSender<Event>);

impl Waker {
    /// Has the frontend refreshed now.
    pub fn wake(&self) {
        let _ = self.0.try_send(Event::Wake);
    }

    /// Fades out and ends the run. A second call ends it at once.
    pub fn interrupt(&self) {
        let _ = self.0.send(Event::Interrupt);
    }
}
