//! Layers of long short-term memory. Each frame needs the last, so a vector holds neighbouring units.

use fearless_simd::prelude::*;

use super::model::{Cell, Convolution};
use crate::dsp::aligned::Aligned;
use crate::dsp::fast_math::fine_tanh;
use crate::dsp::resources::{OutOfMemory, Resources};
use crate::dsp::simd::{Kernels, unrolled, vectorised};

/// The frames of silence that bring it to rest, as the format's own player has it.
const SETTLING_FRAMES: usize = 24_000;
const GATES: usize = 4;
/// A sigmoid is ½ + ½ tanh(x / 2), so three of the gates have their weights halved.
const SCALES: [f32; GATES] = [0.5, 0.5, 1.0, 0.5];

pub(crate) struct Lstm {
    kernels: Kernels,
    units: usize,
    /// The units, made up to whole vectors.
    width: usize,
    /// By layer and vector of units: the gates' biases, and then their weights for each input.
    weights: Aligned<f32>,
    head: Box<[f32]>,
    bias: f32,
    /// For each layer: its output, its memory, and room for its next output.
    state: Aligned<f32>,
    /// The state and the output at rest.
    rest: (Box<[f32]>, f32),
}

impl Lstm {
    pub(super) fn new(
        resources: Resources<'_>,
        cells: &[Cell],
        head: &Convolution,
        gain: f32,
    ) -> Result<Self, OutOfMemory> {
        let (units, lanes) = (head.inputs, resources.kernels.f32_lanes());
        let (width, mut packed) = (units.next_multiple_of(lanes), Vec::new());
        let mut state = Aligned::new(resources, 3 * width * cells.len())?;
        for (
            Cell {
                gates,
                output,
                memory,
            },
            state,
        ) in cells.iter().zip(state.chunks_mut(3 * width))
        {
            state[..units].copy_from_slice(output);
            state[width..][..units].copy_from_slice(memory);
            for first in (0..width).step_by(lanes) {
                for input in [None].into_iter().chain((0..gates.inputs).map(Some)) {
                    for (gate, scale) in SCALES.iter().enumerate() {
                        packed.extend((first..first + lanes).map(|unit| match input {
                            _ if unit >= units => 0.0,
                            Some(input) => scale * gates.weight(gate * units + unit, input, 0),
                            None => scale * gates.biases[gate * units + unit],
                        }));
                    }
                }
            }
        }
        let mut weights = Aligned::new(resources, packed.len())?;
        weights.copy_from_slice(&packed);
        let mut scaled = Vec::from_iter(head.weights.iter().map(|weight| gain * weight));
        scaled.resize(width, 0.0);
        let mut lstm = Self {
            kernels: resources.kernels,
            units,
            width,
            weights,
            head: scaled.into(),
            bias: gain * head.biases[0],
            state,
            rest: Default::default(),
        };
        let mut silence = vec![0.0; SETTLING_FRAMES];
        lstm.process(&mut silence);
        lstm.rest = (lstm.state[..].into(), silence[SETTLING_FRAMES - 1]);
        Ok(lstm)
    }

    #[inline(never)]
    pub(super) fn process(&mut self, samples: &mut [f32]) {
        vectorised!(self.kernels, simd => for sample in samples {
            *sample = self.step(simd, *sample);
        });
    }

    #[inline(always)]
    fn step<S: Simd>(&mut self, simd: S, sample: f32) -> f32 {
        let (lanes, width, units) = (S::f32s::LEN, self.width, self.units);
        let (mut weights, mut state) = (&self.weights[..], &mut self.state[..]);
        let (mut input, mut last) = (&[sample][..], &[][..]);
        while !state.is_empty() {
            let (output, memory, next);
            (output, state) = state.split_at_mut(width);
            (memory, state) = state.split_at_mut(width);
            (next, state) = state.split_at_mut(width);
            for (memory, next) in memory
                .chunks_exact_mut(lanes)
                .zip(next.chunks_exact_mut(lanes))
            {
                // Two sets of sums halve the chain of dependencies.
                let mut sums = [[S::f32s::splat(simd, 0.0); GATES]; 2];
                weights = add_products(simd, &mut sums, weights, &[1.0]);
                weights = add_products(simd, &mut sums, weights, input);
                weights = add_products(simd, &mut sums, weights, &output[..units]);
                let [mut gates, more] = sums;
                unrolled!(gate in [0, 1, 2, 3] {
                    gates[gate] = fine_tanh(simd, gates[gate] + more[gate]);
                });
                unrolled!(gate in [0, 1, 3] {
                    gates[gate] = gates[gate].mul_add(0.5, 0.5);
                });
                let kept = S::f32s::from_slice(simd, memory).mul_add(gates[1], gates[0] * gates[2]);
                kept.store_slice(memory);
                (gates[3] * fine_tanh(simd, kept)).store_slice(next);
            }
            for (output, next) in output.chunks_exact_mut(lanes).zip(next.chunks_exact(lanes)) {
                S::f32s::from_slice(simd, next).store_slice(output);
            }
            (input, last) = (&output[..units], &*output);
        }
        let mut sum = S::f32s::splat(simd, 0.0);
        for (output, weights) in last.chunks_exact(lanes).zip(self.head.chunks_exact(lanes)) {
            sum =
                S::f32s::from_slice(simd, output).mul_add(S::f32s::from_slice(simd, weights), sum);
        }
        sum.reduce_sum() + self.bias
    }

    pub(super) fn reset(&mut self) -> f32 {
        self.state.copy_from_slice(&self.rest.0);
        self.rest.1
    }
}

/// Adds the inputs to the two sets of sums in turn, and gives the weights that are left.
#[inline(always)]
fn add_products<'a, S: Simd>(
    simd: S,
    [sums, others]: &mut [[S::f32s; GATES]; 2],
    weights: &'a [f32],
    inputs: &[f32],
) -> &'a [f32] {
    let lanes = S::f32s::LEN;
    let (weights, rest) = weights.split_at(inputs.len() * GATES * lanes);
    for (weights, &input) in weights.chunks_exact(GATES * lanes).zip(inputs) {
        unrolled!(gate in [0, 1, 2, 3] {
            let weights = S::f32s::from_slice(simd, &weights[gate * lanes..][..lanes]);
            (sums[gate], others[gate]) = (others[gate], weights.mul_add(input, sums[gate]));
        });
    }
    rest
}
