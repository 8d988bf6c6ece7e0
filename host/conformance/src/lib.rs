//! The instruments that measure a rack's stack and allocations.

mod allocator;
mod noise;
mod stack;

pub use allocator::CountingAllocator;
#[doc(hidden)]
pub use {allocator::count_allocations, noise::Noise, stack::ProbedStack};
