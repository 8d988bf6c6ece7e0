//! Plays through a processor, and checks every callback for allocation.

use baton_conformance::{CountingAllocator, count_allocations};
use baton_control::Processor;
use baton_engine::Format;
use baton_language::RackFile;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

pub(crate) const MONO: Format = Format::new(48_000, 1).with_block(96);

pub(crate) fn rack(text: &str) -> RackFile {
    RackFile::parse(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// The interleaved output for a signal on every input. Its frames count from 0 at each call.
pub(crate) fn play(
    processor: &mut Processor,
    signal: impl Fn(usize) -> f32,
    milliseconds: usize,
) -> Vec<f32> {
    let (frames, inputs) = (48 * milliseconds, processor.input_format().channels);
    let input = Vec::from_iter((0..frames * inputs).map(|at| signal(at / inputs)));
    let mut output = vec![f32::NAN; frames * processor.output_channels()];
    let allocations = count_allocations(|| processor.process_interleaved(&input, &mut output));
    assert_eq!(allocations, 0);
    output
}
