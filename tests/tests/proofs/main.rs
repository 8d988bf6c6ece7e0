//! The two real-time promises, flat stack and no allocation, for every effect at every SIMD level.

mod allocation;
#[cfg(unix)]
mod stack;

use baton_effects::{Description, SimdLevel};
use baton_engine::Rack;
use baton_host::language::RackFile;
use baton_host::probe::CountingAllocator;
use baton_tests::{Audio, STEREO, bench_rack, catalog_examples, options};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// Long enough for the largest partition of a convolution to come round.
const FRAMES: usize = 20_000;

/// Calls `check` with a maker of each catalog example and each benchmark rack, at each level.
fn for_every_rack(mut check: impl FnMut(&str, &dyn Fn() -> Rack)) {
    let parse = |text: &str| RackFile::parse(text).unwrap().description().clone();
    let mut racks: Vec<(&str, Description, bool)> = catalog_examples()
        .into_iter()
        .map(|(effect, rack)| (effect.name, rack, true))
        .collect();
    for name in ["eq512", "rack512", "strip"] {
        racks.extend([true, false].map(|fuse| (name, parse(&bench_rack(name)), fuse)));
    }
    racks.push((
        "automation",
        parse("peak freq=lfo(200Hz..2kHz rate=3Hz) gain=6dB"),
        true,
    ));
    for level in SimdLevel::available() {
        for (name, description, fuse) in &racks {
            let make = || description.build(STEREO, &options(level, *fuse)).unwrap().0;
            check(&format!("{name} at {level:?}, fused: {fuse}"), &make);
        }
    }
}

/// Everything that an audio thread does with a rack: buffers of every kind, changes and a reset.
fn exercise(rack: &mut Rack, input: &Audio, output: &mut [Vec<f32>]) {
    let mut start = 0;
    for (turn, frames) in [0, 1, 33, 256, 17_000, 7, 2_000, 703]
        .into_iter()
        .enumerate()
    {
        rack.process_with(
            frames,
            |offset, block| {
                for (to, from) in block.channels_mut().zip(input) {
                    to.copy_from_slice(&from[start + offset..][..to.len()]);
                }
            },
            |offset, block| {
                for (from, to) in block.channels().zip(output.iter_mut()) {
                    to[start + offset..][..from.len()].copy_from_slice(from);
                }
            },
        );
        start += frames;
        for stage in 0..rack.panels().len().min(4) {
            match turn {
                4 => (0..rack.panels()[stage].params.len()).for_each(|param| {
                    rack.set(
                        stage,
                        param,
                        0.9 * rack.panels()[stage].params[param].value + 0.01,
                    );
                }),
                5 | 6 => rack.bypass(stage, turn == 5),
                _ => {}
            }
        }
    }
    rack.reset();
}

fn room_for_output(rack: &Rack) -> Audio {
    vec![vec![0.0; FRAMES]; rack.output_format().channels]
}
