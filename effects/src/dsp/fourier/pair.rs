//! A vector of complex numbers. In memory it is the real parts, then the imaginary parts.

use fearless_simd::prelude::*;

pub(crate) type Pair<S> = [<S as Simd>::f32s; 2];

#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, values: &[f32]) -> Pair<S> {
    let (re, im) = values[..2 * S::f32s::LEN].split_at(S::f32s::LEN);
    [S::f32s::from_slice(simd, re), S::f32s::from_slice(simd, im)]
}

#[inline(always)]
pub(crate) fn store<S: Simd>(pair: Pair<S>, values: &mut [f32]) {
    let (re, im) = values[..2 * S::f32s::LEN].split_at_mut(S::f32s::LEN);
    pair[0].store_slice(re);
    pair[1].store_slice(im);
}

#[inline(always)]
pub(crate) fn splat<S: Simd>(simd: S, [re, im]: [f32; 2]) -> Pair<S> {
    [S::f32s::splat(simd, re), S::f32s::splat(simd, im)]
}

#[inline(always)]
pub(crate) fn add<S: Simd>(a: Pair<S>, b: Pair<S>) -> Pair<S> {
    [a[0] + b[0], a[1] + b[1]]
}

#[inline(always)]
pub(crate) fn subtract<S: Simd>(a: Pair<S>, b: Pair<S>) -> Pair<S> {
    [a[0] - b[0], a[1] - b[1]]
}

/// Turns by an angle, or back. Unless `FUSED`, every SIMD level gives the same bits.
#[inline(always)]
pub(crate) fn rotate<S: Simd, const BACK: bool, const FUSED: bool>(
    [re, im]: Pair<S>,
    [cos, sin]: Pair<S>,
) -> Pair<S> {
    match (BACK, FUSED) {
        (false, true) => [re.mul_sub(cos, im * sin), im.mul_add(cos, re * sin)],
        (true, true) => [re.mul_add(cos, im * sin), im.mul_sub(cos, re * sin)],
        (false, false) => [re * cos - im * sin, im * cos + re * sin],
        (true, false) => [re * cos + im * sin, im * cos - re * sin],
    }
}
