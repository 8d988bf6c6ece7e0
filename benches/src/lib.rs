//! Fixtures shared by the benchmarks. Throughput is counted in frames, or in hops.

use baton_engine::Rack;
use baton_tests::{Audio, music};

/// A rack with a block's worth of input and room for its output.
pub struct Callback {
    rack: Rack,
    input: Audio,
    output: Audio,
}

impl Callback {
    /// Feeds the rack music.
    pub fn new(rack: Rack) -> Self {
        let format = rack.input_format();
        let output = vec![vec![0.0; format.block]; rack.output_format().channels];
        Self {
            input: music(format.channels, format.block),
            output,
            rack,
        }
    }

    /// Feeds it silence from now on, once it has heard a second of music.
    #[must_use]
    pub fn fallen_silent(mut self) -> Self {
        let format = self.rack.input_format();
        (0..format.rate as usize / format.block).for_each(|_| self.run());
        self.input.iter_mut().for_each(|channel| channel.fill(0.0));
        self
    }

    /// The rack, to change while it runs.
    pub fn rack(&mut self) -> &mut Rack {
        &mut self.rack
    }

    /// The frames in one call.
    pub fn frames(&self) -> u64 {
        self.input[0].len() as u64
    }

    /// One call. Panics at a fault, since a silenced stage would look fast.
    pub fn run(&mut self) {
        self.rack.process(&self.input, &mut self.output);
        assert_eq!(self.rack.take_fault(), None);
        std::hint::black_box(&self.output);
    }
}
