//! Generated racks.

use std::fmt::Write;

use baton_conformance::Noise;
use baton_engine::{Block, Effect, Error};

/// An effect that does nothing, for timing the way from one stage to the next.
pub struct Idle;

impl Effect for Idle {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        std::hint::black_box(block);
        Ok(())
    }
}

/// Reverbs stop after this many, so that 100,000 stages stay within the memory limit.
const MOST_REVERBS: usize = 1024;

/// The text of a rack of three filters, then a compressor, and so on, with every eighth compressor
/// replaced by a reverb. Each boost is undone by the next filter, so any length stays near unity.
pub fn mixed_rack(stages: usize) -> String {
    let (mut noise, mut text) = (Noise::new(1), String::new());
    let mut boost = None;
    for stage in 1..=stages {
        let _ = if stage % 32 == 0 && stage / 32 <= MOST_REVERBS {
            writeln!(text, "reverb decay=0.8s mix=5%")
        } else if stage % 4 == 0 {
            let (threshold, attack) = (noise.between(-36.0, -24.0), noise.between(1.0, 30.0));
            writeln!(
                text,
                "compressor threshold={threshold:.0}dB ratio=1.03 attack={attack:.0}ms"
            )
        } else if let Some((freq, gain, q)) = boost.take() {
            writeln!(text, "peak freq={freq:.0}Hz gain=-{gain:.1}dB q={q:.1}")
        } else {
            let (freq, gain, q) = *boost.insert((
                40.0 * noise.between(0.0, 6.5).exp2(),
                noise.between(0.5, 3.0),
                noise.between(0.7, 4.0),
            ));
            writeln!(text, "peak freq={freq:.0}Hz gain=+{gain:.1}dB q={q:.1}")
        };
    }
    text
}
