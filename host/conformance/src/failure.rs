//! What an effect owes, and how it falls short.

use std::fmt;

/// One thing that an effect owes. A fault fails whichever check meets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Check {
    /// A registry takes it, and each example uses it, builds in stereo at any rate and makes sound.
    Example,
    /// It never fails, panics or emits NaN, with its parameters anywhere in their ranges.
    Finite,
    /// It never allocates or frees on the audio thread, from its first block on. This check needs
    /// [`CountingAllocator`](crate::CountingAllocator) as the global allocator, or it panics.
    Allocation,
    /// It runs in 4,096 bytes of stack, the engine's included. Only Unix can measure this, and
    /// [`Suite::stack_bytes`](crate::Suite::stack_bytes) says whether it did.
    Stack,
    /// Its output does not depend on how the stream is cut, even while parameters glide.
    BlockSize,
    /// Its output is the same with every set of vector instructions that this CPU has.
    Simd,
    /// A reset makes it forget everything.
    Reset,
    /// A live change ends where building it with that value would.
    LiveChange,
    /// Its answer to an impulse starts by its latency and its tail's gap, and at most nine tenths
    /// of its energy comes before its latency.
    Latency,
    /// Nothing comes after its tail's length, or after a silence longer than its tail's gap.
    Tail,
    /// A bypass keeps its latency and leaves no stale audio.
    Bypass,
}

impl Check {
    /// Every check.
    pub const ALL: &[Self] = &[
        Self::Example,
        Self::Finite,
        Self::Allocation,
        Self::Stack,
        Self::BlockSize,
        Self::Simd,
        Self::Reset,
        Self::LiveChange,
        Self::Latency,
        Self::Tail,
        Self::Bypass,
    ];
}

/// The first case in which an effect fails a check.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The check.
    pub check: Check,
    /// The rack, what was changed in it, and the format that it ran at.
    pub case: String,
    /// What was seen.
    pub reason: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (check, case, reason) = (self.check, &self.case, &self.reason);
        write!(f, "{case} fails the {check:?} check: {reason}")
    }
}

impl std::error::Error for Failure {}

/// A check's verdict on one case. The error is the [`Failure::reason`].
pub(crate) type Verdict<T = ()> = Result<T, String>;

pub(crate) fn require(holds: bool, reason: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(reason()) }
}
