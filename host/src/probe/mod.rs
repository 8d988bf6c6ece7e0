//! What `baton stress` runs and measures with, which the benchmarks share. Not a stable API.

mod rivals;
mod workload;

pub use baton_conformance::{CountingAllocator, Noise, ProbedStack, count_allocations};
pub use rivals::{Design, Rival};
pub use workload::{Idle, mixed_rack};
