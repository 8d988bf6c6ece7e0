//! A section whose coefficients are cubics in time, and the kernel that runs such sections.

use std::hint::black_box;

use baton_engine::Cubic;
use fearless_simd::{f64x2, prelude::*};

use crate::dsp::recurrence::{Memory, Recurrence};
use crate::dsp::section::Section;
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::track::TOLERANCE;

/// What is carried from frame to frame has corners, but it is small and soon dies away.
const CARRIED_TOLERANCE: f64 = 3e-5;
/// Ringing that must shrink faster than this share a frame is not carried linearly.
const MOST_LOST: f64 = 2e-3;
/// The frames whose coefficients are worked out together.
const RUN: usize = 8;

/// A cubic for each value of a [`Recurrence`], constant term first.
pub(super) type Terms = [[f64; 4]; 7];

#[derive(Clone, Copy, Default)]
pub(super) struct Motion {
    pub(super) start: u64,
    order: u8,
    section: [[f64; 4]; 5],
    /// With what is carried from each frame to the next folded in.
    pub(super) recurrence: Terms,
}

impl Motion {
    /// Passes through sections of one order, designed at the [knots](Cubic::knots) of `frames`
    /// frames. It says whether it also stays close to them in between.
    pub(super) fn fit(&mut self, start: u64, frames: usize, sections: &[Section; 5]) -> bool {
        (self.start, self.order) = (start, sections[0].order());
        let values = sections.map(Section::to_array);
        // Each of the poles' values is judged by its own size, and the weights by the greatest.
        let mut is_smooth = fit(frames, &values, &mut self.section, &[1, 1, 3], TOLERANCE);
        let mut values = [[0.0; 7]; 5];
        for ((values, section), offset) in values.iter_mut().zip(sections).zip(Cubic::knots(frames))
        {
            let carried = self.carried(offset);
            is_smooth &= carried[1] >= 1.0 - MOST_LOST;
            *values = section.recurrence().after_carrying(carried).to_array();
            // What the first state loses is what counts.
            values[0] -= 1.0;
        }
        let terms = &mut self.recurrence;
        let is_close = fit(frames, &values, terms, &[4, 3], CARRIED_TOLERANCE);
        terms[0][0] += 1.0;
        is_smooth && is_close
    }

    /// Stays as it is, so that a section at rest can run beside one that moves.
    pub(super) fn hold(&mut self, recurrence: Recurrence) {
        self.recurrence = recurrence.to_array().map(|value| [value, 0.0, 0.0, 0.0]);
    }

    pub(super) fn section_at(&self, offset: f64) -> Section {
        Section::from_array(self.order, evaluate(&self.section, offset))
    }

    pub(super) fn recurrence_at(&self, offset: f64) -> Recurrence {
        Recurrence::from_array(evaluate(&self.recurrence, offset))
    }

    /// What the recurrence at an offset carries from the frame before.
    pub(super) fn carried(&self, offset: f64) -> [f64; 2] {
        (self.section_at(offset - 1.0)).carried(&self.section_at(offset))
    }
}

/// Fits a cubic to each value, and says whether all are within `tolerance` of the greatest in their
/// group. `groups` gives each group's length.
fn fit<const N: usize>(
    frames: usize,
    samples: &[[f64; N]; 5],
    terms: &mut [[f64; 4]; N],
    groups: &[usize],
    tolerance: f64,
) -> bool {
    let (mut values, mut is_close) = (terms.iter_mut().enumerate(), true);
    for &group in groups {
        let (mut error, mut size) = (0.0, 0.0);
        for (index, terms) in values.by_ref().take(group) {
            let cubic = Cubic::through(frames, [0, 1, 2, 3, 4].map(|knot| samples[knot][index]));
            (*terms, error, size) = (cubic.terms, error + cubic.error, cubic.size.max(size));
        }
        is_close &= error <= tolerance * size;
    }
    is_close
}

fn evaluate<const N: usize>(terms: &[[f64; 4]; N], t: f64) -> [f64; N] {
    std::array::from_fn(|index| Cubic::evaluate(terms[index], t))
}

/// A section at a frame of its motion.
pub(super) struct Cursor<'a> {
    pub(super) terms: &'a Terms,
    pub(super) elapsed: f64,
    /// For each channel.
    pub(super) memories: [Memory; 2],
}

/// Filters two channels of one length in place. Each frame waits for the last, which leaves time
/// for a second section.
#[inline(never)]
pub(super) fn run<const N: usize>(
    kernels: Kernels,
    sections: &mut [Cursor<'_>; N],
    channels: [&mut [f64]; 2],
) {
    vectorised!(kernels, simd => run_pair(simd, sections, channels));
}

#[inline(always)]
fn run_pair<S: Simd, const N: usize>(
    simd: S,
    sections: &mut [Cursor<'_>; N],
    [left, right]: [&mut [f64]; 2],
) {
    let mut states = [[f64x2::splat(simd, 0.0); 2]; N];
    for (
        state,
        Cursor {
            memories: [a, b], ..
        },
    ) in states.iter_mut().zip(&*sections)
    {
        *state = [
            f64x2::load_array(simd, [a[0], b[0]]),
            f64x2::load_array(simd, [a[1], b[1]]),
        ];
    }
    let mut frames = S::f64s::from_fn(simd, |lane| lane as f64);
    let mut values = [[[0.0; RUN]; 7]; N];
    for (left, right) in left.chunks_mut(RUN).zip(right.chunks_mut(RUN)) {
        for (values, section) in values.iter_mut().zip(&*sections) {
            // Left to itself, the compiler spreads every term over a vector on the stack.
            for (values, &[a, b, c, d]) in values.iter_mut().zip(black_box(section.terms)) {
                for (index, values) in values.chunks_exact_mut(S::f64s::LEN).enumerate() {
                    let t = frames + section.elapsed + (index * S::f64s::LEN) as f64;
                    t.mul_add(d, c)
                        .mul_add(t, b)
                        .mul_add(t, a)
                        .store_slice(values);
                }
            }
        }
        frames += RUN as f64;
        // By way of memory, which spares the shuffles.
        let values = black_box(&values);
        for (frame, (left, right)) in (0..RUN).zip(left.iter_mut().zip(right)) {
            let mut signal = f64x2::load_array(simd, [*left, *right]);
            for (state, [p, q, r, s, u, v, w]) in states.iter_mut().zip(values) {
                let [first, second] = *state;
                let error = signal - second;
                signal = signal.mul_add(w[frame], second.mul_add(v[frame], first * u[frame]));
                *state = [
                    error.mul_add(q[frame], first * p[frame]),
                    error.mul_add(s[frame], first.mul_add(r[frame], second)),
                ];
            }
            [*left, *right] = signal.to_array();
        }
    }
    for (section, [first, second]) in sections.iter_mut().zip(states) {
        let (first, second) = (first.to_array(), second.to_array());
        section.memories = [[first[0], second[0]], [first[1], second[1]]];
    }
}
