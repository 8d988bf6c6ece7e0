//! Reads a delay line at a different fraction of a frame for each frame.

use std::sync::LazyLock;

use fearless_simd::{f32x8, f32x16, prelude::*};

use crate::dsp::delay_line::DelayLine;
use crate::dsp::fir::{MOST_TAPS, lagrange, sum_each};
use crate::dsp::simd::{settle, unrolled};

/// The most frames that it is aimed for at once.
pub(super) const RUN: usize = 256;
/// The frames that are read together.
pub(super) const GROUP: usize = 8;
/// The shortest delay at which every tap lies in the past.
pub(super) const NEAREST: usize = MOST_TAPS / 2;
/// Straight lines between this many sets of taps are within −90 dB of the true ones on white noise.
const PHASES: usize = 128;
/// The bits of a delay's fraction. The rest of an `f64`'s 52 hold over five minutes at any rate.
const FRACTION_BITS: u32 = 24;
/// Those of them that lie between two sets of taps.
const BETWEEN_BITS: u32 = FRACTION_BITS - PHASES.ilog2();

#[repr(align(64))]
struct Table([[f32; MOST_TAPS]; PHASES + 1]);

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    Table(std::array::from_fn(|phase| {
        let mut taps = [0.0; MOST_TAPS];
        lagrange(1.0 - phase as f64 / PHASES as f64, &mut taps);
        taps
    }))
});

pub(super) struct SlidingTap {
    table: &'static Table,
    /// For each frame: where in the line its taps start, their set, and its share of the next.
    places: [u32; RUN],
    phases: [u32; RUN],
    shares: [f32; RUN],
}

impl SlidingTap {
    pub(super) fn new() -> Self {
        Self {
            table: &TABLE,
            places: [0; RUN],
            phases: [0; RUN],
            shares: [0.0; RUN],
        }
    }

    /// Takes the delay of each frame from the line's head on, to the end of the last group. All
    /// that they read must lie before the head.
    #[inline(always)]
    pub(super) fn aim(&mut self, line: &DelayLine, frames: usize, delay: impl Fn(usize) -> f64) {
        // Adding this leaves a fixed-point number in the low bits.
        const FIXER: f64 = (1u64 << (52 - FRACTION_BITS)) as f64;
        for frame in 0..frames.next_multiple_of(GROUP).min(RUN) {
            let fixed = (delay(frame) + FIXER).to_bits() - FIXER.to_bits();
            let whole = (fixed >> FRACTION_BITS) as usize;
            self.places[frame] = line.place((whole + NEAREST).wrapping_sub(frame)) as u32;
            self.phases[frame] = (fixed >> BETWEEN_BITS) as u32;
            let between = fixed as i32 & ((1 << BETWEEN_BITS) - 1);
            self.shares[frame] = between as f32 / (1 << BETWEEN_BITS) as f32;
        }
    }

    /// The frames that it was [aimed](Self::aim) for, from one channel's ring.
    #[inline(always)]
    pub(super) fn read<S: Simd>(&self, simd: S, ring: &[f32], output: &mut [f32]) {
        for (output, first) in output.chunks_mut(GROUP).zip((0..RUN).step_by(GROUP)) {
            let mut products = [f32x8::splat(simd, 0.0); GROUP];
            unrolled!(lane in [0, 1, 2, 3, 4, 5, 6, 7] {
                let frame = first + lane;
                let place = self.places[frame] as usize;
                let samples = &ring[place..place + MOST_TAPS];
                let sets = &self.table.0[self.phases[frame] as usize % PHASES..][..2];
                let mut sum = f32x16::splat(simd, 0.0);
                for at in [0, 16] {
                    let here = f32x16::from_slice(simd, &sets[0][at..at + 16]);
                    let next = f32x16::from_slice(simd, &sets[1][at..at + 16]);
                    let taps = (next - here).mul_add(self.shares[frame], here);
                    sum = taps.mul_add(f32x16::from_slice(simd, &samples[at..at + 16]), sum);
                }
                let (low, high) = sum.split();
                products[lane] = low + high;
                settle(&mut products);
            });
            let frames = sum_each(products);
            match <&mut [f32; GROUP]>::try_from(&mut *output) {
                Ok(whole) => *whole = frames.to_array(),
                Err(_) => output.copy_from_slice(&frames.as_slice()[..output.len()]),
            }
        }
    }
}
