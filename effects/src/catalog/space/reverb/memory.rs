//! One ring that all of a tank's delay lines share, so that they need only one cursor.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::dsp::aligned::Aligned;
use crate::dsp::resources::FirstReset;
use crate::dsp::simd::prefetch;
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
    longest: usize,
}

impl Layout {
    /// Where to write a line that is read up to `frames` late. Writes are aligned to cells.
    pub(super) fn line(&mut self, frames: usize) -> Tap {
        self.longest = self.longest.max(frames.next_multiple_of(CELL));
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
            age: 0,
            longest: self.longest,
            first_reset: FirstReset::default(),
        })
    }
}

pub(super) struct Memory {
    /// The ring, then a copy of its start, so that no read wraps.
    samples: Aligned<f32>,
    mask: u32,
    cursor: u32,
    /// Frames since the reset, until they fill the longest line.
    age: usize,
    longest: usize,
    first_reset: FirstReset,
}

impl Memory {
    /// Leaves the old audio in place, for [`scrub`](Self::scrub) to clear just before it is read.
    pub(super) fn reset(&mut self) {
        self.age = 0;
        if self.first_reset.take() {
            self.samples.fill(0.0);
            self.age = self.longest;
        }
    }

    /// Whether a line may still hold audio from before the reset.
    #[inline(always)]
    pub(super) fn is_stale(&self) -> bool {
        self.age < self.longest
    }

    /// Clears what is stale of all that the next cell reads: for each line, where it is written,
    /// and its least and greatest delay.
    pub(super) fn scrub(&mut self, reads: impl Iterator<Item = (Tap, usize, usize)>) {
        let cells = self.samples.as_chunks_mut::<CELL>().0;
        reads.for_each(|(write, least, greatest)| {
            for back in (least / CELL).max(self.age / CELL + 1)..greatest.div_ceil(CELL) + 1 {
                let index = self.cursor.wrapping_add(write.delayed(back * CELL).0) & self.mask;
                cells[index as usize / CELL] = [0.0; CELL];
            }
        });
        self.age += CELL;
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

    /// Starts to fetch what the tap will reach a few cells from now. A long rack's rooms outgrow the
    /// cache, and have more lines than the CPU can foresee by itself.
    #[inline(always)]
    pub(super) fn foresee(&self, tap: Tap) {
        let ring = &self.samples[..self.mask as usize + S::f32s::LEN];
        prefetch(self.simd, &ring[self.vector(tap)][0], 3 * CELL);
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
            let copy = std::hint::black_box(copy);
            *copy = *cell;
        }
    }
}
