//! The `baton` command.

use baton_host::probe::CountingAllocator;

/// `baton stress` reports allocations by counting them.
#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn main() -> std::process::ExitCode {
    baton_host::cli::main()
}
