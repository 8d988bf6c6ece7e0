//! From a description of a rack to a checked, sized and fused one.

pub(crate) mod bank;
mod clip;
mod description;
mod item;
mod keys;
mod planner;
mod problem;
mod setup;

pub use clip::Clip;
pub use description::{Description, Options, Report};
pub use item::{Item, Value};
pub use problem::Problem;
pub(crate) use setup::Setup;

/// What a rack may not exceed.
pub mod limits {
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
}
