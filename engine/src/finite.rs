//! Keeps NaN and infinity from spreading.

use fearless_simd::{Level, dispatch, prelude::*};

use crate::Block;

/// Below this many frames, choosing a vector routine costs more than it saves.
const FEW_FRAMES: usize = 8;

/// Whether every sample is finite.
#[inline]
pub(crate) fn is_finite(level: Level, block: &Block) -> bool {
    if block.frames() < FEW_FRAMES {
        return block.channels().flatten().all(|sample| sample.is_finite());
    }
    scan_long(level, block)
}

#[inline(never)]
fn scan_long(level: Level, block: &Block) -> bool {
    dispatch!(level, simd => scan(simd, block))
}

#[inline(always)]
fn scan<S: Simd>(simd: S, block: &Block) -> bool {
    // x − x is +0, all bits clear, unless x is NaN or infinite.
    let mut seen = S::u32s::splat(simd, 0);
    let mut finite = true;
    for channel in block.channels() {
        let mut vectors = channel.chunks_exact(S::f32s::LEN);
        for samples in &mut vectors {
            let samples = S::f32s::from_slice(simd, samples);
            #[expect(clippy::eq_op, reason = "the difference is the test")]
            let difference = samples - samples;
            seen |= difference.to_bits();
        }
        finite &= vectors.remainder().iter().all(|sample| sample.is_finite());
    }
    finite && seen.simd_eq(0).all_true()
}

/// Zeroes the samples that are not finite, and counts them.
#[cold]
pub(crate) fn zero_non_finite(block: &mut Block) -> u64 {
    let bad = block
        .channels_mut()
        .flatten()
        .filter(|sample| !sample.is_finite());
    bad.map(|sample| *sample = 0.0).count() as u64
}
