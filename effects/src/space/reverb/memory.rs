//! One ring that all of a tank's delay lines share, so that they need only one cursor.

use fearless_simd::prelude::*;

use super::tank::CELL;
use crate::dsp::aligned::Aligned;
use crate::plan::{Problem, Setup};

/// A place in the ring, relative to the cursor.
#[derive(Clone, Copy, Default)]
pub(super) struct Tap(u32);

impl Tap {
    /// The place that holds what is written at this one, `frames` later.
    #[inline(always)]
    pub(super) fn delayed(self, frames: usize) -> Self {
        Self(self.0 - frames as u32)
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
        let mirrored = span.next_multiple_of(CELL);
        Ok(Memory {
            samples: Aligned::new(setup, self.length + mirrored)?,
            length: self.length,
            cursor: 0,
        })
    }
}

pub(super) struct Memory {
    /// The ring, then a copy of its start, so that no read wraps.
    samples: Aligned<f32>,
    length: usize,
    cursor: usize,
}

impl Memory {
    pub(super) fn clear(&mut self) {
        self.samples.fill(0.0);
    }

    /// The ring as it stands for the next `frames` frames.
    #[inline(always)]
    pub(super) fn advance(&mut self, frames: usize) -> Ring<'_> {
        let cursor = self.cursor;
        self.cursor = if cursor + frames == self.length {
            0
        } else {
            cursor + frames
        };
        Ring {
            samples: &mut self.samples,
            length: self.length,
            cursor,
        }
    }
}

pub(super) struct Ring<'a> {
    samples: &'a mut [f32],
    length: usize,
    cursor: usize,
}

impl Ring<'_> {
    #[inline(always)]
    fn index(&self, tap: Tap) -> usize {
        let index = self.cursor + tap.0 as usize;
        index.min(index.wrapping_sub(self.length))
    }

    #[inline(always)]
    pub(super) fn span(&self, tap: Tap, length: usize) -> &[f32] {
        &self.samples[self.index(tap)..][..length]
    }

    #[inline(always)]
    pub(super) fn read<S: Simd>(&self, simd: S, tap: Tap) -> S::f32s {
        S::f32s::from_slice(simd, self.span(tap, S::f32s::LEN))
    }

    #[inline(always)]
    pub(super) fn write<S: Simd>(&mut self, tap: Tap, value: S::f32s) {
        let index = self.index(tap);
        value.store_slice(&mut self.samples[index..][..S::f32s::LEN]);
        if let Some(mirror) = self
            .samples
            .get_mut(index + self.length..index + self.length + S::f32s::LEN)
        {
            value.store_slice(mirror);
        }
    }
}
