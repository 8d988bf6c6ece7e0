//! Two sections whose magnitude follows one analogue biquad's, up to half the rate.
//!
//! A digital filter's power gain is a rational function of x = tan²(ω/2), and an analogue one's of
//! ω². The bilinear transform puts 4x for ω², which is far out in the top octave. A rational
//! function of the second order is within 1 % in ω almost to the end. Each analogue root then gives
//! two: one near it, and a far one that mends the top. The result takes only values that the
//! analogue gain takes, so it is stable, and a cut undoes a boost.

use std::f64::consts::PI;

use realfft::num_complex::Complex64;

use super::section::{Section, Shape};

/// ω² is about `ABOVE(x) / BELOW(x)`, constant terms first: a minimax fit that favours low ω.
const ABOVE: [f64; 3] = [0.0, 4.0, 0.331];
const BELOW: [f64; 3] = [1.0, 0.7064, 0.034816];

pub(crate) const SECTIONS: usize = 2;

/// The section at `index` of a filter that [`Section::cookbook`] would warp.
#[inline(never)]
pub(crate) fn section(
    shape: Shape,
    [freq_hz, gain_db, q]: [f64; 3],
    rate: f64,
    index: usize,
) -> Section {
    // The centre goes through the same map, and so lands exactly.
    let share = 2.0 * freq_hz / rate;
    let x = (PI / 2.0 * share.min(1.0)).tan().powi(2);
    let at_x = |[a, b, c]: [f64; 3]| a + x * (b + x * c);
    let centre = (at_x(ABOVE) / at_x(BELOW)).sqrt() * share.max(1.0);
    let (zeros, poles) = shape.prototype(gain_db, q);
    let poles = part(poles, centre, index);
    match (shape, index) {
        // It has no magnitude to mend, and far poles would only delay it.
        (Shape::AllPass, 0) => Section::analogue([poles[0], -poles[1], poles[2]], poles, 1.0),
        (Shape::AllPass, _) => Section::flat(1.0),
        _ => Section::analogue(part(zeros, centre, index), poles, 1.0),
    }
}

/// The near part or the far part of a polynomial in s, as a polynomial in the bilinear s.
#[inline(never)]
fn part([p0, p1, p2]: [f64; 3], centre: f64, index: usize) -> [f64; 3] {
    let (p1, p2) = (p1 / centre, p2 / (centre * centre));
    // Its power is `scale²` times two factors, each a constant plus 0 or 1 times ω².
    let (scale, factors) = if p2 != 0.0 {
        let root = (p1 + Complex64::from(p1 * p1 - 4.0 * p0 * p2).sqrt()) / (2.0 * p2);
        let other = if p0 == 0.0 {
            Complex64::ZERO
        } else {
            p0 / p2 / root
        };
        (p2, [(root * root, 1.0), (other * other, 1.0)])
    } else if p1 != 0.0 {
        (p1, [((p0 / p1).powi(2).into(), 1.0), (Complex64::ONE, 0.0)])
    } else {
        (p0, [(Complex64::ONE, 0.0); 2])
    };
    let [[c1, d1], [c2, d2]] = factors.map(|(constant, weight)| {
        let [c, b, a] = [0, 1, 2].map(|power| constant * BELOW[power] + weight * ABOVE[power]);
        let spread = (b * b - 4.0 * a * c).sqrt();
        // As (c + near x)(1 + far x), with no cancellation.
        let (near, far) = if b.re > 0.0 {
            ((b + spread) / 2.0, 2.0 * a / (b + spread))
        } else {
            (2.0 * a * c / (b - spread), (b - spread) / (2.0 * c))
        };
        [[c, near], [Complex64::ONE, far]][index]
    });
    let (low, high) = ((c1 * c2).norm().sqrt(), (d1 * d2).norm().sqrt());
    let middle = ((c1 * d2 + c2 * d1).re + 2.0 * low * high).max(0.0).sqrt();
    [low, middle, high].map(|term| term * [scale, 1.0][index])
}
