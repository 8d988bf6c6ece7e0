//! One ring that all of a tank's delay lines share, so that they need only one cursor.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::dsp::aligned::Aligned;
use crate::spec::{Problem, Setup};

/// Input is gathered into cells of this many frames, so the output does not depend on the block
/// size. That delays the wet signal by a cell, which comes out of the pre-delay.
pub(super) const CELL: usize = 16;

/// A place in the ring, relative to the cursor.
#[derive(Clone, Copy, Default)]
pub(super) struct Tap(u32);

impl Tap {
    /// The place that holds what is written at this one, `frames` later.
    #[inline(always)]
    pub(super) fn delayed(self, frames: usize) -> Self {
        Self(self.0.wrapping_sub(frames as u32))
    }
}

/// Hands out stretches of the ring.
#[derive(Default)]
pub(super) struct Layout {
    length: usize,
}

impl Layout {
    /// Where to write a line that is read up to `frames` late. Writes are aligned to cells.
    pub(super) fn line(&mut self, frames: usize) -> Tap {
        self.length += frames.next_multiple_of(CELL) + CELL;
        Tap((self.length - CELL) as u32)
    }

    /// The ring, in which up to `span` samples can be read from one tap.
    pub(super) fn allocate(self, setup: &mut Setup<'_>, span: usize) -> Result<Memory, Problem> {
        let length = self.length.next_power_of_two();
        Ok(Memory {
            samples: Aligned::new(setup.resources, length + span.next_multiple_of(CELL))?,
            mask: length as u32 - 1,
            cursor: 0,
        })
    }
}

pub(super) struct Memory {
    /// The ring, then a copy of its start, so that no read wraps.
    samples: Aligned<f32>,
    mask: u32,
    cursor: u32,
}

impl Memory {
    pub(super) fn clear(&mut self) {
        self.samples.fill(0.0);
    }

    /// The ring as it stands for the next vector of frames.
    #[inline(always)]
    pub(super) fn advance<S: Simd>(&mut self, simd: S) -> Ring<'_, S> {
        let cursor = self.cursor;
        self.cursor = cursor.wrapping_add(S::f32s::LEN as u32);
        Ring {
            simd,
            samples: &mut self.samples,
            mask: self.mask,
            cursor,
        }
    }
}

/// Each access slices the ring to its mask, so the compiler checks bounds once for them all.
pub(super) struct Ring<'a, S> {
    simd: S,
    samples: &'a mut [f32],
    mask: u32,
    cursor: u32,
}

impl<S: Simd> Ring<'_, S> {
    #[inline(always)]
    fn vector(&self, tap: Tap) -> Range<usize> {
        let index = (self.cursor.wrapping_add(tap.0) & self.mask) as usize;
        index..index + S::f32s::LEN
    }

    /// The vector that starts `later` frames after the tap's.
    #[inline(always)]
    pub(super) fn read(&self, tap: Tap, later: usize) -> S::f32s {
        let ring = &self.samples[later..][..self.mask as usize + S::f32s::LEN];
        S::f32s::from_slice(self.simd, &ring[self.vector(tap)])
    }

    /// A read across the ring's end sees the value only after [`mirror`](Self::mirror).
    #[inline(always)]
    pub(super) fn write(&mut self, tap: Tap, value: S::f32s) {
        let vector = self.vector(tap);
        value.store_slice(&mut self.samples[..self.mask as usize + S::f32s::LEN][vector]);
    }

    #[inline(always)]
    pub(super) fn mirror(&mut self) {
        let (ring, copy) = self.samples.split_at_mut(self.mask as usize + 1);
        let cells = ring.as_chunks::<CELL>().0;
        for (cell, copy) in cells.iter().zip(copy.as_chunks_mut::<CELL>().0) {
            // Hidden from the compiler, which would call `memcpy` for these few vectors.
            *std::hint::black_box(copy) = *cell;
        }
    }
}
