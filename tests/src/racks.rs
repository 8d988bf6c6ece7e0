//! Builds racks from text and runs them.

use baton_effects::{Options, SimdLevel};
use baton_engine::{Format, Rack};
use baton_host::language::RackFile;

use crate::Audio;

/// The everyday format.
pub const STEREO: Format = Format::new(48_000, 2);

/// The text of one of the benchmark racks.
pub fn bench_rack(name: &str) -> String {
    let path = format!("{}/../racks/bench/{name}.rack", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).expect("a benchmark rack")
}

/// Options with these two choices.
pub fn options(simd: SimdLevel, fuse: bool) -> Options {
    let mut options = Options::default();
    (options.simd, options.fuse) = (simd, fuse);
    options
}

/// A rack, built the default way.
pub fn build(text: &str, format: Format) -> Rack {
    build_with(text, format, &Options::default())
}

/// A rack, built with these options.
pub fn build_with(text: &str, format: Format, options: &Options) -> Rack {
    let built = RackFile::parse(text).and_then(|file| file.build(format, options));
    built.unwrap_or_else(|error| panic!("{error}")).rack
}

/// The rack's output, in one call. A fault fails the test.
pub fn run(rack: &mut Rack, input: &Audio) -> Audio {
    run_in_pieces(rack, input, &[usize::MAX])
}

/// The rack's output, in calls whose lengths cycle through `pieces`. A fault fails the test.
pub fn run_in_pieces(rack: &mut Rack, input: &Audio, pieces: &[usize]) -> Audio {
    baton_conformance::run_in_pieces(rack, input, pieces).unwrap()
}

/// What a rack makes of this input at 48 kHz.
pub fn run_text(text: &str, input: &Audio) -> Audio {
    run(&mut build(text, STEREO.with_channels(input.len())), input)
}
