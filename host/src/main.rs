//! The `baton` command.

use baton_conformance::CountingAllocator;
use baton_effects::Registry;

/// `baton stress` reports allocations by counting them.
#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn main() -> std::process::ExitCode {
    baton_host::run(std::env::args_os(), &Registry::new())
}
