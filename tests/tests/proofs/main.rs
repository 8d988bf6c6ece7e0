//! The two real-time promises, flat stack and no allocation, for every effect at every SIMD level.

mod allocation;
mod eq_files;
mod gain_meters;
#[cfg(target_os = "linux")]
mod pages;
#[cfg(unix)]
mod stack;

use baton_conformance::{CountingAllocator, Workout};
use baton_effects::SimdLevel;
use baton_tests::{STEREO, bench_rack, build_with, options};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// Calls `check` with a maker of workouts for each benchmark rack, fused and not, at each level.
fn for_every_benchmark(mut check: impl FnMut(&str, &dyn Fn() -> Workout)) {
    for name in ["eq512", "rack512", "strip"] {
        for level in SimdLevel::available() {
            for fuse in [true, false] {
                let rack = || build_with(&bench_rack(name), STEREO, &options(level, fuse));
                let make = || Workout::new(rack(), 17_000).reloading(rack());
                check(&format!("{name} at {level:?}, fused: {fuse}"), &make);
            }
        }
    }
}
