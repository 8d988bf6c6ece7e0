//! Angles counted in turns, by short series with no branch or call.

use std::f64::consts::{PI, TAU};

/// Rounds by addition, since x86-64's baseline has no instruction for it.
#[inline(always)]
pub(crate) fn nearest_whole(value: f64) -> f64 {
    const NO_FRACTION: f64 = (3u64 << 51) as f64;
    (value + NO_FRACTION) - NO_FRACTION
}

/// 1/d₀ − x²/d₁ + x⁴/d₂ − …, in halves that do not wait for each other.
#[inline(always)]
fn alternating(x: f64, divisors: [f64; 8]) -> f64 {
    let (square, fourth) = (x * x, (x * x) * (x * x));
    let two = |at: usize| divisors[at].recip() - square * divisors[at + 1].recip();
    (two(0) + fourth * two(2)) + (fourth * fourth) * (two(4) + fourth * two(6))
}

/// The angle of a complex number, from −½ to ½, within 1e-8. That of 0 is NaN.
#[inline(always)]
pub(crate) fn turns_of(re: f64, im: f64) -> f64 {
    let (x, y) = (re.abs(), im.abs());
    // Of half the angle from the quadrant's diagonal, which is small enough for the series.
    let tangent = (y - x) / (y + x + (2.0 * (x * x + y * y)).sqrt());
    let half = tangent * alternating(tangent, [1.0, 3.0, 5.0, 7.0, 9.0, 11.0, 13.0, 15.0]);
    let from_upright = 0.125 - half * (2.0 / TAU);
    (0.25 - from_upright.copysign(re)).copysign(im)
}

/// The cosine and sine of an angle from −½ to ½.
#[inline(always)]
pub(crate) fn phasor(turns: f32) -> [f32; 2] {
    const fn factorials(first: usize) -> [f64; 8] {
        let (mut table, mut k) = ([1.0; 8], 1);
        while k < 8 {
            table[k] = table[k - 1] * ((first + 2 * k - 1) * (first + 2 * k)) as f64;
            k += 1;
        }
        table
    }
    let half = PI * f64::from(turns);
    let cos = alternating(half, const { factorials(0) });
    let sin = half * alternating(half, const { factorials(1) });
    [(1.0 - 2.0 * sin * sin) as f32, (2.0 * sin * cos) as f32]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_agree_with_the_standard_library_all_round() {
        for turns in (-512..=512).map(|step| f64::from(step) / 1024.0) {
            let (sin, cos) = (TAU * turns).sin_cos();
            for size in [1e-70, 1.0, 1e70] {
                assert!(
                    (turns_of(size * cos, size * sin) - turns).abs() < 1e-8,
                    "{turns}"
                );
            }
            let [re, im] = phasor(turns as f32).map(f64::from);
            assert!((re - cos).hypot(im - sin) < 6e-8, "{turns}");
        }
    }
}
