//! A convolution from one plane of a network's memory to another.
//!
//! A vector holds neighbouring frames of one channel, and each weight is broadcast to it. So no lane
//! is wasted on a narrow layer, and a frame's sums do not depend on where its block began.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::model::{Activation, Convolution};
use crate::dsp::fast_math::tanh;
use crate::dsp::simd::{Kernels, unrolled, vectorised};

/// A network works on a grid of this many frames, so that what it writes is aligned.
pub(super) const CELL: usize = 64;
/// The outputs that are summed at once.
pub(super) const GROUP: usize = 4;

/// A ring of frames for each channel, within a network's memory.
#[derive(Clone, Copy)]
pub(super) struct Plane {
    pub(super) start: usize,
    pub(super) rows: usize,
    /// From one row to the next. Past its ring, a row repeats its first cell.
    pub(super) stride: usize,
    /// The frames in a ring: whole cells.
    pub(super) length: usize,
    /// Where in each ring the present cell starts.
    pub(super) cursor: usize,
}

impl Plane {
    /// A plane that can be read `reach` frames back.
    pub(super) fn new(start: usize, rows: usize, reach: usize) -> Self {
        let length = CELL + reach.next_multiple_of(CELL);
        Self {
            start,
            rows: rows.next_multiple_of(GROUP),
            // An odd number of cache lines keeps the rows out of each other's sets.
            stride: if reach == 0 { CELL } else { length + CELL + 16 },
            length,
            cursor: 0,
        }
    }

    pub(super) fn end(&self) -> usize {
        self.start + self.rows * self.stride
    }

    /// Where a frame of the present cell is.
    #[inline(always)]
    pub(super) fn at(&self, row: usize, frame: usize) -> usize {
        self.start + row * self.stride + self.cursor + frame
    }
}

/// What becomes of the sums. The numbers are planes.
#[derive(Clone, Copy)]
pub(super) enum Finish {
    Store,
    /// They are stored with this plane added.
    Add(usize),
    /// They are bent and stored, and a third plane is set to them plus a second.
    Bend(Activation, usize, usize),
}

pub(super) struct Product {
    pub(super) from: usize,
    pub(super) to: usize,
    finish: Finish,
    inputs: usize,
    taps: usize,
    dilation: usize,
    /// For each group of outputs: biases, the audio's weights, and then weights by tap and input.
    weights: Box<[[f32; GROUP]]>,
}

impl Product {
    /// `audio_weights` count only if the sums are bent. The audio is plane 0.
    pub(super) fn new(
        convolution: &Convolution,
        audio_weights: &[f32],
        [from, to]: [usize; 2],
        finish: Finish,
    ) -> Self {
        let mut weights = Vec::new();
        for first in (0..convolution.outputs()).step_by(GROUP) {
            let mut push = |weight: &dyn Fn(usize) -> f32| {
                let output = |index| Some(first + index).filter(|&it| it < convolution.outputs());
                weights.push(std::array::from_fn(|index| {
                    output(index).map_or(0.0, weight)
                }));
            };
            push(&|output| convolution.biases[output]);
            push(&|output| audio_weights.get(output).copied().unwrap_or(0.0));
            for tap in 0..convolution.taps {
                for input in 0..convolution.inputs {
                    push(&|output| convolution.weight(output, input, tap));
                }
            }
        }
        Self {
            from,
            to,
            finish,
            inputs: convolution.inputs,
            taps: convolution.taps,
            dilation: convolution.dilation,
            weights: weights.into(),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&*self.weights)
    }

    /// Works out at least these frames of the present cell.
    #[inline(never)]
    pub(super) fn run(
        &self,
        kernels: Kernels,
        planes: &[Plane],
        memory: &mut [f32],
        frames: Range<usize>,
    ) {
        vectorised!(kernels, simd => self.run_tiles(simd, planes, memory, frames));
    }

    #[inline(always)]
    fn run_tiles<S: Simd>(
        &self,
        simd: S,
        planes: &[Plane],
        memory: &mut [f32],
        frames: Range<usize>,
    ) {
        let lanes = S::f32s::LEN;
        let mut frame = frames.start / lanes * lanes;
        // Only AVX-512 has the registers for sixteen sums.
        if lanes == 16 && frames.end - frame > 3 * lanes {
            return self.run_tile::<S, 4>(simd, planes, memory, frame);
        }
        while frame + lanes < frames.end {
            self.run_tile::<S, 2>(simd, planes, memory, frame);
            frame += 2 * lanes;
        }
        if frame < frames.end {
            self.run_tile::<S, 1>(simd, planes, memory, frame);
        }
    }

    /// Every output, for `N` vectors of frames.
    #[inline(always)]
    fn run_tile<S: Simd, const N: usize>(
        &self,
        simd: S,
        planes: &[Plane],
        memory: &mut [f32],
        frame: usize,
    ) {
        let (from, to, mut weights) = (planes[self.from], planes[self.to], &self.weights[..]);
        let oldest = from.cursor + from.length - (self.taps - 1) * self.dilation;
        let mut row = 0;
        while let [biases, audio_weights, rest @ ..] = weights {
            let mut sums = [[S::f32s::splat(simd, 0.0); N]; GROUP];
            unrolled!(output in [0, 1, 2, 3] {
                sums[output] = [S::f32s::splat(simd, biases[output]); N];
            });
            weights = rest;
            for tap in 0..self.taps {
                let place = oldest + tap * self.dilation;
                let mut at = from.start + frame + place.checked_sub(from.length).unwrap_or(place);
                let column;
                (column, weights) = weights.split_at(self.inputs);
                for weights in column {
                    add_products(simd, &mut sums, weights, load(simd, memory, at));
                    at += from.stride;
                }
            }
            match self.finish {
                Finish::Store => {}
                Finish::Add(plane) => {
                    unrolled!(output in [0, 1, 2, 3] {
                        let more = load(simd, memory, planes[plane].at(row + output, frame));
                        sums[output] = add::<S, N>(sums[output], more);
                    });
                }
                Finish::Bend(activation, earlier, total) => {
                    let audio = load(simd, memory, planes[0].at(0, frame));
                    add_products(simd, &mut sums, audio_weights, audio);
                    let (earlier, total) = (planes[earlier], planes[total]);
                    unrolled!(output in [0, 1, 2, 3] {
                        bend(simd, activation, &mut sums[output]);
                        let so_far = load(simd, memory, earlier.at(row + output, frame));
                        let sum = add::<S, N>(so_far, sums[output]);
                        store::<S, N>(sum, memory, total.at(row + output, frame));
                    });
                }
            }
            unrolled!(output in [0, 1, 2, 3] {
                store::<S, N>(sums[output], memory, to.at(row + output, frame));
            });
            row += GROUP;
        }
    }
}

#[inline(always)]
fn load<S: Simd, const N: usize>(simd: S, memory: &[f32], at: usize) -> [S::f32s; N] {
    let (lanes, mut vectors) = (S::f32s::LEN, [S::f32s::splat(simd, 0.0); N]);
    let values = &memory[at..at + N * lanes];
    for (index, vector) in vectors.iter_mut().enumerate() {
        *vector = S::f32s::from_slice(simd, &values[index * lanes..][..lanes]);
    }
    vectors
}

#[inline(always)]
fn store<S: Simd, const N: usize>(vectors: [S::f32s; N], memory: &mut [f32], at: usize) {
    let lanes = S::f32s::LEN;
    let values = &mut memory[at..at + N * lanes];
    for (index, vector) in vectors.iter().enumerate() {
        vector.store_slice(&mut values[index * lanes..][..lanes]);
    }
}

#[inline(always)]
fn add<S: Simd, const N: usize>(mut sums: [S::f32s; N], more: [S::f32s; N]) -> [S::f32s; N] {
    for index in 0..N {
        sums[index] += more[index];
    }
    sums
}

#[inline(always)]
fn add_products<S: Simd, const N: usize>(
    simd: S,
    sums: &mut [[S::f32s; N]; GROUP],
    weights: &[f32; GROUP],
    inputs: [S::f32s; N],
) {
    unrolled!(output in [0, 1, 2, 3] {
        let weight = S::f32s::splat(simd, weights[output]);
        for index in 0..N {
            sums[output][index] = inputs[index].mul_add(weight, sums[output][index]);
        }
    });
}

#[inline(always)]
fn bend<S: Simd, const N: usize>(simd: S, activation: Activation, sums: &mut [S::f32s; N]) {
    macro_rules! each {
        ($sum:ident => $bent:expr) => {
            for index in 0..N {
                let $sum = sums[index];
                sums[index] = $bent;
            }
        };
    }
    match activation {
        Activation::Tanh => each!(sum => tanh(simd, sum)),
        Activation::HardTanh => each!(sum => sum.max(-1.0).min(1.0)),
        Activation::Rectifier(slope) => each!(sum => sum.max(sum * slope)),
    }
}
