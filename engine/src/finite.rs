//! Keeps NaN and infinity from spreading.

use fearless_simd::prelude::*;

use crate::Block;

/// Whether every sample is finite.
#[inline(always)]
pub(crate) fn is_finite<S: Simd>(simd: S, block: &mut Block) -> bool {
    // x − x is +0, all bits clear, unless x is NaN or infinite.
    let mut seen = S::u32s::splat(simd, 0);
    block.for_each_line(
        #[inline(always)]
        |[a, b]| {
            for start in (0..a.len() / S::f32s::LEN).map(|vector| vector * S::f32s::LEN) {
                let a = S::f32s::from_slice(simd, &a[start..][..S::f32s::LEN]);
                let b = S::f32s::from_slice(simd, &b[start..][..S::f32s::LEN]);
                #[expect(clippy::eq_op, reason = "the difference is the test")]
                let differences = (a - a).to_bits() | (b - b).to_bits();
                seen |= differences;
            }
        },
    );
    seen.simd_eq(0).all_true() || only_padding_was_not_finite(block)
}

#[cold]
fn only_padding_was_not_finite(block: &mut Block) -> bool {
    block.clear_padding();
    block.channels().flatten().all(|sample| sample.is_finite())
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
