//! Seeded racks and signals.

use std::fmt::Write;

use baton_engine::{Block, Effect, Error};

/// An effect that does nothing, for timing the way from one stage to the next.
pub struct Idle;

impl Effect for Idle {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        std::hint::black_box(block);
        Ok(())
    }
}

/// A small seeded generator (SplitMix64), whose sequence never changes between releases.
#[derive(Clone)]
pub struct Noise(u64);

impl Noise {
    /// The sequence for this seed.
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// A number from 0 up to, but not including, 1.
    pub fn unit(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1u64 << 53) as f64
    }

    /// A number between two others.
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.unit()
    }

    /// An index below `count`.
    pub fn below(&mut self, count: usize) -> usize {
        (self.unit() * count as f64) as usize
    }

    /// White noise with this peak.
    pub fn samples(&mut self, count: usize, peak: f64) -> Vec<f32> {
        (0..count)
            .map(|_| self.between(-peak, peak) as f32)
            .collect()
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
