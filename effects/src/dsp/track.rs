//! A coefficient that follows a parameter: designed at a few frames, and interpolated between.

use baton_engine::{Course, Cubic};
use fearless_simd::prelude::*;

use super::units::{ceiling_to_gain, db_to_gain};

/// How far an interpolated coefficient may stray, as a share of its size.
pub(crate) const TOLERANCE: f64 = 1e-6;
/// The same for one whose errors add up, or are magnified: a rate, or a delay.
pub(crate) const TIGHT_TOLERANCE: f64 = 1e-8;

/// The precision in which a kernel reads a [`Track`].
pub(crate) trait Real:
    Copy + Default + std::ops::Add<Output = Self> + std::ops::Mul<Output = Self>
{
    fn from_f64(value: f64) -> Self;
    fn from_frames(frames: i32) -> Self;
}

macro_rules! reals {
    ($($float:ty),*) => {$(
        impl Real for $float {
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn from_frames(frames: i32) -> Self {
                frames as Self
            }
        }
    )*};
}

reals!(f32, f64);

/// A constant, or a cubic in the frames since `start`. Kernels read it through [`along!`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Track<T = f32> {
    terms: [T; 4],
    /// Only differences count, so it may wrap.
    start: u32,
    moves: bool,
}

impl<T: Real> Track<T> {
    pub(crate) fn steady(value: f64) -> Self {
        let mut track = Self::default();
        track.terms[0] = T::from_f64(value);
        track
    }

    /// Becomes `design` of a parameter's values, and says whether it is close enough to them.
    pub(crate) fn follow(&mut self, course: &Course<'_>, design: impl Fn(f64) -> f64) -> bool {
        self.follow_within(TOLERANCE, course, &design)
    }

    #[inline(never)]
    pub(crate) fn follow_within(
        &mut self,
        tolerance: f64,
        course: &Course<'_>,
        design: &dyn Fn(f64) -> f64,
    ) -> bool {
        if let Some(value) = course.steady() {
            *self = Self::steady(design(value));
            return true;
        }
        let samples = Cubic::knots(course.frames()).map(|offset| design(course.at(offset)));
        let cubic = Cubic::through(course.frames(), samples);
        *self = Self {
            terms: cubic.terms.map(T::from_f64),
            start: course.start() as u32,
            moves: cubic.terms[1..] != [0.0; 3],
        };
        cubic.error <= tolerance * cubic.size
    }

    /// Its value where its course began.
    #[inline(always)]
    pub(crate) fn first(&self) -> T {
        self.terms[0]
    }

    #[inline(always)]
    pub(crate) fn moves(&self) -> bool {
        self.moves
    }

    #[inline(always)]
    pub(crate) fn along<const MOVES: bool>(&self, position: u64) -> Along<T, MOVES> {
        Along {
            terms: self.terms,
            elapsed: (position as u32).wrapping_sub(self.start) as i32,
            moves: self.moves,
        }
    }

    /// Its value at an absolute frame.
    #[inline(always)]
    pub(crate) fn at(&self, position: u64) -> T {
        self.along::<true>(position).at(0)
    }
}

impl Track {
    /// Follows a level in decibels, as a gain that never exceeds it.
    pub(crate) fn follow_ceiling(&mut self, course: &Course<'_>) -> bool {
        self.follow(course, |db| match course.steady() {
            Some(_) => ceiling_to_gain(db).into(),
            None => db_to_gain(db) * (1.0 - 3.0 * TOLERANCE),
        })
    }
}

impl Track<f64> {
    /// A bound under its first `frames` values.
    pub(crate) fn least(&self, frames: usize) -> f64 {
        let ([_, b, c, d], t) = (self.terms.map(f64::abs), frames as f64);
        self.first() - t * (b + t * (c + t * d))
    }

    /// Its sum over the frames from its start until `frame` frames after an absolute one.
    #[inline(always)]
    pub(crate) fn sum_until(&self, position: u64, frame: usize) -> f64 {
        let [a, b, c, d] = self.terms;
        let elapsed = (position as u32).wrapping_sub(self.start);
        let n = f64::from(elapsed.wrapping_add(frame as u32) as i32);
        let high = (c / 3.0 - d / 2.0) + n * (d / 4.0);
        n * ((a - b / 2.0 + c / 6.0) + n * ((b / 2.0 - c / 2.0 + d / 4.0) + n * high))
    }

    /// Its value `offset` frames, which may have a fraction, after an absolute frame.
    #[inline(always)]
    pub(crate) fn between(&self, position: u64, offset: f64) -> f64 {
        let t = f64::from((position as u32).wrapping_sub(self.start)) + offset;
        Cubic::evaluate(self.terms, t)
    }
}

/// A [`Track`], by the frames of one block. Unless it `MOVES`, the compiler sees a constant.
#[derive(Clone, Copy)]
pub(crate) struct Along<T, const MOVES: bool> {
    terms: [T; 4],
    elapsed: i32,
    moves: bool,
}

impl<T: Real, const MOVES: bool> Along<T, MOVES> {
    #[inline(always)]
    pub(crate) fn at(&self, frame: usize) -> T {
        if !(MOVES && self.moves) {
            return self.terms[0];
        }
        let t = T::from_frames(self.elapsed.wrapping_add(frame as i32));
        Cubic::evaluate(self.terms, t)
    }
}

impl<const MOVES: bool> Along<f32, MOVES> {
    /// The values from `frame` on.
    #[inline(always)]
    pub(crate) fn vector<S: Simd>(&self, simd: S, frame: usize) -> S::f32s {
        let [a, b, c, d] = self.terms;
        if !(MOVES && self.moves) {
            return S::f32s::splat(simd, a);
        }
        let first = self.elapsed.wrapping_add(frame as i32) as f32;
        let t = S::f32s::from_fn(simd, |lane| lane as f32) + first;
        t.mul_add(d, c).mul_add(t, b).mul_add(t, a)
    }
}

/// Runs an expression with each name bound to its track, read from `position` on.
///
/// It is compiled twice, so that a kernel at rest pays nothing for being able to move.
macro_rules! along {
    ($position:expr, $($name:ident = $track:expr),+ => $work:expr) => {{
        let position = $position;
        if $($track.moves())|+ {
            $(let $name = $track.along::<true>(position);)+
            $work
        } else {
            $(let $name = $track.along::<false>(position);)+
            $work
        }
    }};
}

pub(crate) use along;
