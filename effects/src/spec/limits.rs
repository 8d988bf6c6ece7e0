//! What a rack may not exceed.

use std::ops::RangeInclusive;

/// Stages in a rack.
pub const STAGES: usize = 100_000;
/// Containers around one stage.
pub const NESTING: usize = 1_000;
/// Channels at any point.
pub const CHANNELS: usize = 64;
/// Sample rates of a rack's input, in hertz.
pub const RATES: RangeInclusive<u32> = 8_000..=768_000;
/// Frames in a block of a rack's input.
pub const BLOCK: usize = 65_536;
/// Bytes of memory.
pub const MEMORY: u64 = 4 << 30;
