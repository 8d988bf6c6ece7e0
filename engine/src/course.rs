//! What an effect is told of a parameter.

use std::fmt;

/// A parameter's values from one frame on: either one that stays, or a smooth stretch of motion.
///
/// See [`Effect::follow`](crate::Effect::follow).
#[derive(Clone, Copy)]
pub struct Course<'a> {
    start: u64,
    frames: usize,
    values: Values<'a>,
}

#[derive(Clone, Copy)]
enum Values<'a> {
    Steady(f64),
    /// A function of the absolute frame.
    Moving(&'a dyn Fn(f64) -> f64),
}

impl<'a> Course<'a> {
    pub(crate) fn staying(start: u64, value: f64) -> Self {
        Self {
            start,
            frames: 1,
            values: Values::Steady(value),
        }
    }

    pub(crate) fn moving(start: u64, frames: usize, values: &'a dyn Fn(f64) -> f64) -> Self {
        Self {
            start,
            frames,
            values: Values::Moving(values),
        }
    }

    /// The [position](crate::Block::position) of its first frame, where the next block begins.
    #[inline]
    pub fn start(&self) -> u64 {
        self.start
    }

    /// For how many frames it moves, or 1 if it is steady. No block runs past the last of a motion.
    #[inline]
    pub fn frames(&self) -> usize {
        self.frames
    }

    /// The value, if it stays until the next course.
    #[inline]
    pub fn steady(&self) -> Option<f64> {
        match self.values {
            Values::Steady(value) => Some(value),
            Values::Moving(_) => None,
        }
    }

    /// The value at an offset from 0 to `frames() - 1`, which may have a fraction.
    #[inline]
    pub fn at(&self, offset: f64) -> f64 {
        match self.values {
            Values::Steady(value) => value,
            Values::Moving(values) => values(self.start as f64 + offset),
        }
    }
}

impl fmt::Debug for Course<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Course")
            .field("start", &self.start)
            .field("frames", &self.frames)
            .finish_non_exhaustive()
    }
}
