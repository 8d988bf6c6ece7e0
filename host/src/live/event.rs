//! Everything that wakes the control thread.

use std::sync::mpsc::{self, Receiver, SyncSender};

use anyhow::Result;
use ratatui::crossterm::event::KeyEvent;

use super::devices::{Offers, Running};
use super::remote::{OscRequest, Touch};

/// The bound makes a flood of messages wait, or be dropped by the network, rather than pile up.
const QUEUE_LENGTH: usize = 1024;

pub(super) enum Event {
    Interrupt,
    Key(KeyEvent),
    File(Touch),
    /// A request, or what was wrong with it.
    Osc(Result<OscRequest, String>),
    Midi([u8; 3]),
    Found(Result<Box<Offers>>),
    Started(Result<Running>),
    /// The decoder has come to the end, with these warnings.
    Decoded(Result<Vec<String>>),
}

#[derive(Clone)]
pub(super) struct Events(SyncSender<Event>);

impl Events {
    pub(super) fn new() -> (Self, Receiver<Event>) {
        let (sender, receiver) = mpsc::sync_channel(QUEUE_LENGTH);
        (Self(sender), receiver)
    }

    /// Once the control thread has gone, events are of no interest.
    pub(super) fn send(&self, event: Event) {
        let _ = self.0.send(event);
    }

    /// Drops the event if the queue is full, for a thread that the control thread may wait for.
    pub(super) fn offer(&self, event: Event) {
        let _ = self.0.try_send(event);
    }
}
