//! Counts what a thread allocates and frees.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static CALLS: Cell<u64> = const { Cell::new(0) };
}

/// The system's allocator, counting each thread's calls. Make it the `#[global_allocator]`.
#[derive(Debug)]
pub struct CountingAllocator;

fn count() {
    CALLS.set(CALLS.get() + 1);
}

// SAFETY: each method forwards to the system's, and the counter needs no allocation or destructor.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count();
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count();
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count();
        // SAFETY: the caller's contract is the same.
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count();
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// How many times `work` allocates or frees on this thread.
///
/// Panics unless [`CountingAllocator`] is installed, since it could then only say 0.
pub fn count_allocations(work: impl FnOnce()) -> u64 {
    if CALLS.get() == 0 {
        drop(std::hint::black_box(Box::new(0u8)));
        assert!(CALLS.get() > 0, "the counting allocator is not installed");
    }
    let before = CALLS.get();
    work();
    CALLS.get() - before
}
