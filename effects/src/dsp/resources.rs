//! What a kernel is built with: a format, an instruction set, and memory that is counted.

use std::cell::Cell;

use baton_engine::Format;
use bytemuck::Zeroable;

use super::simd::Kernels;

/// Why memory was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OutOfMemory {
    /// It would take the rack past its [`Budget`].
    Budget,
    /// The system has no more.
    System,
}

/// The bytes that a rack has taken, against the most that it may.
pub(crate) struct Budget {
    limit: u64,
    taken: Cell<u64>,
}

impl Budget {
    pub(crate) fn new(limit: u64) -> Self {
        Self {
            limit,
            taken: Cell::new(0),
        }
    }

    pub(crate) fn taken(&self) -> u64 {
        self.taken.get()
    }

    /// Refuses if this many more bytes would not fit, and counts nothing.
    pub(crate) fn check_room(&self, bytes: u64) -> Result<(), OutOfMemory> {
        if bytes > self.limit - self.taken() {
            return Err(OutOfMemory::Budget);
        }
        Ok(())
    }

    pub(crate) fn take(&self, bytes: u64) -> Result<(), OutOfMemory> {
        self.check_room(bytes)?;
        self.taken.set(self.taken() + bytes);
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Resources<'a> {
    /// The audio that reaches the stage.
    pub(crate) format: Format,
    pub(crate) kernels: Kernels,
    pub(crate) budget: &'a Budget,
}

impl Resources<'_> {
    /// Counts memory against the budget, before it is taken.
    pub(crate) fn reserve(self, bytes: usize) -> Result<(), OutOfMemory> {
        self.budget.take(bytes as u64)
    }

    /// Zeroed memory, counted against the budget. The system lends the pages only when they are
    /// written, which the effect's first `reset` does once the whole rack is known to fit.
    pub(crate) fn buffer<T: Zeroable>(self, length: usize) -> Result<Box<[T]>, OutOfMemory> {
        self.reserve(length.saturating_mul(size_of::<T>()))?;
        bytemuck::try_zeroed_slice_box(length).map_err(|()| OutOfMemory::System)
    }
}

/// Tells a large buffer's first reset, which comes as the rack is built, from the later ones.
///
/// The first writes the whole buffer, to spare the audio thread the page faults. A later one comes
/// within a callback, so it must leave the old audio to be skipped, or cleared a little at a time.
#[derive(Default)]
pub(crate) struct FirstReset {
    done: bool,
}

impl FirstReset {
    /// True once.
    pub(crate) fn take(&mut self) -> bool {
        !std::mem::replace(&mut self.done, true)
    }
}
