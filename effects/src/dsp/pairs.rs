//! Runs a recursive filter on two channels at once, so that each hides the other's latency.

use std::ops::{Add, Mul, Sub};

use super::resources::{OutOfMemory, Resources};

/// A value for each of two channels. It fills the narrowest vector that every CPU has.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pair(pub(crate) f64, pub(crate) f64);

impl Pair {
    #[inline(always)]
    pub(crate) fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self(function(self.0), function(self.1))
    }
}

macro_rules! elementwise {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Pair {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0), self.1.$method(other.1))
            }
        }
    )*};
}

elementwise!(Add add, Sub sub, Mul mul);

impl Mul<Pair> for f64 {
    type Output = Pair;

    #[inline(always)]
    fn mul(self, pair: Pair) -> Pair {
        Pair(self, self) * pair
    }
}

/// A state at rest for each two of `channels` channels.
pub(crate) fn pair_states<S: Copy + Default>(
    resources: Resources<'_>,
    channels: usize,
) -> Result<Box<[S]>, OutOfMemory> {
    resources.reserve(channels.div_ceil(2) * size_of::<S>())?;
    Ok(vec![S::default(); channels.div_ceil(2)].into())
}

/// Passes each frame of each two channels through `step`, with that pair's state and the frame's
/// index. An odd last channel is paired with silence.
#[inline(always)]
pub(crate) fn filter_pairs<'a, S: Copy>(
    mut channels: impl Iterator<Item = &'a mut [f32]>,
    states: &mut [S],
    step: impl Fn(&mut S, usize, Pair) -> Pair,
) {
    for kept in states {
        let mut state = *kept;
        match (channels.next(), channels.next()) {
            (Some(left), Some(right)) => {
                for (frame, (left, right)) in left.iter_mut().zip(right).enumerate() {
                    let output = step(&mut state, frame, Pair(f64::from(*left), f64::from(*right)));
                    (*left, *right) = (output.0 as f32, output.1 as f32);
                }
            }
            (Some(last), None) => {
                for (frame, sample) in last.iter_mut().enumerate() {
                    *sample = step(&mut state, frame, Pair(f64::from(*sample), 0.0)).0 as f32;
                }
            }
            _ => return,
        }
        *kept = state;
    }
}
