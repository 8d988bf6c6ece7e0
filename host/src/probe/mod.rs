//! The instruments behind `baton stress`, which the tests and benchmarks share. Not a stable API.

mod allocator;
mod rivals;
mod stack;
mod workload;

pub use allocator::{CountingAllocator, count_allocations};
pub use rivals::{Design, Rival};
pub use stack::ProbedStack;
pub use workload::{Idle, Noise, mixed_rack};
