//! Logarithms, exponentials and tanh for a whole vector, by minimax fits.

use fearless_simd::prelude::*;

/// Sums odd and even powers apart, which halves the chain of dependencies.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(simd: S, x: S::f32s, coefficients: [f32; N]) -> S::f32s {
    let square = x * x;
    let mut sums = [S::f32s::splat(simd, 0.0); 2];
    for power in (0..N).rev() {
        let coefficient = S::f32s::splat(simd, coefficients[power]);
        sums[power % 2] = if power + 2 >= N {
            coefficient
        } else {
            sums[power % 2].mul_add(square, coefficient)
        };
    }
    sums[1].mul_add(x, sums[0])
}

/// The base-2 logarithm of values that are not negative, within 1e-6. Zero gives −127.
#[inline(always)]
pub(crate) fn log2<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    // Splitting at √½ centres the mantissa on 1, where the polynomial is exact.
    let bits = x.to_bits().cast_signed();
    let exponent = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let offset = S::f32s::from_bits((bits - (exponent << 23)).cast_unsigned()) - 1.0;
    let slope = [
        1.442_699_7,
        -0.721_375_9,
        0.480_465,
        -0.358_961_6,
        0.297_263_1,
        -0.272_700_2,
        0.170_635_6,
    ];
    polynomial(simd, offset, slope).mul_add(offset, S::f32s::float_from(exponent))
}

/// 2 to the power `x`, within 3 parts in 1e7, and exactly 1 at 0. `x` is held to ±126.
#[inline(always)]
pub(crate) fn exp2<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    // Adding this rounds to a whole number, and leaves that number in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let x = x.max(-126.0).min(126.0);
    let rounded = x + ROUNDER;
    #[expect(
        clippy::approx_constant,
        reason = "the fit's slope is near ln 2, not at it"
    )]
    let series = [
        1.0,
        0.693_147,
        0.240_222_42,
        0.055_507_34,
        0.009_671_518,
        0.001_326_474_2,
    ];
    let power = polynomial(simd, x - (rounded - ROUNDER), series);
    S::f32s::from_bits(power.to_bits() + (rounded.to_bits() << 23))
}

/// The hyperbolic tangent, within 1.2 parts in 1e6.
#[inline(always)]
pub(crate) fn tanh<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let above = [0.123_301_17, 0.002_299_683_6, 4.023_109e-6];
    odd_ratio(
        simd,
        x.max(-7.0).min(7.0),
        above,
        [0.456_629_28, 0.021_183_99, 1.446_569_2e-4],
    )
}

/// The same to the last bits, for a recurrence, which adds its errors up.
#[inline(always)]
pub(crate) fn fine_tanh<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let above = [0.134_467_9, 0.003_574_306_4, 2.193_900_4e-5, 1.529_227_6e-8];
    let below = [0.467_801_18, 0.026_174_778, 3.415_707e-4, 8.547_623e-7];
    odd_ratio(simd, x.max(-8.0).min(8.0), above, below)
}

/// x (1 + a₀x² + a₁x⁴ + …) / (1 + b₀x² + b₁x⁴ + …)
#[inline(always)]
fn odd_ratio<S: Simd, const N: usize>(simd: S, x: S::f32s, a: [f32; N], b: [f32; N]) -> S::f32s {
    let square = x * x;
    let (mut above, mut below) = (
        S::f32s::splat(simd, a[N - 1]),
        S::f32s::splat(simd, b[N - 1]),
    );
    for power in (0..N - 1).rev() {
        (above, below) = (
            above.mul_add(square, a[power]),
            below.mul_add(square, b[power]),
        );
    }
    (x * square).mul_add(above, x) / below.mul_add(square, 1.0)
}
