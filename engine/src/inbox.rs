//! The queue by which changes reach a running rack.

use std::sync::Arc;

use ringbuf::HeapCons;

/// A change to all the stages that share a label.
#[derive(Clone, Copy)]
pub(crate) struct Command {
    pub(crate) group: usize,
    pub(crate) change: Change,
}

#[derive(Clone, Copy)]
pub(crate) enum Change {
    Set(&'static str, f64),
    Bypass(bool),
}

/// The rack's end of a [`Handle`](crate::Handle).
pub(crate) struct Inbox {
    pub(crate) commands: HeapCons<Command>,
    pub(crate) groups: Arc<[Vec<usize>]>,
}
