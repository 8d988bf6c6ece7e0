//! A WaveNet, as a list of products between planes of one block of memory.

use std::ops::Range;

use super::model::Stack;
use super::product::{CELL, Finish, Plane, Product};
use crate::dsp::aligned::Aligned;
use crate::dsp::resources::{OutOfMemory, Resources};
use crate::dsp::simd::Kernels;

pub(crate) struct WaveNet {
    kernels: Kernels,
    /// The first is the input, and the last is the output.
    planes: Box<[Plane]>,
    products: Box<[Product]>,
    memory: Aligned<f32>,
    /// How many frames of the present cell have come.
    filled: usize,
    gain: f32,
}

impl WaveNet {
    pub(super) fn new(
        resources: Resources<'_>,
        stacks: &[Stack],
        gain: f32,
    ) -> Result<Self, OutOfMemory> {
        let (mut planes, mut products) = (Vec::<Plane>::new(), Vec::new());
        let mut plane = |rows, reach| {
            planes.push(Plane::new(planes.last().map_or(0, Plane::end), rows, reach));
            planes.len() - 1
        };
        // The first sum starts from a plane that is never written.
        let (mut signal, mut sum) = (plane(1, 0), plane(stacks[0].head.inputs, 0));
        for (index, stack) in stacks.iter().enumerate() {
            let (width, bent) = (stack.intake.outputs(), plane(stack.head.inputs, 0));
            let mut input = plane(width, stack.layers[0].dilated.reach());
            products.push(Product::new(
                &stack.intake,
                &[],
                [signal, input],
                Finish::Store,
            ));
            let total = plane(stack.head.inputs, stack.head.reach());
            for (depth, layer) in stack.layers.iter().enumerate() {
                let finish = Finish::Bend(layer.activation, sum, total);
                products.push(Product::new(
                    &layer.dilated,
                    &layer.audio_weights,
                    [input, bent],
                    finish,
                ));
                sum = total;
                let next = stack.layers.get(depth + 1);
                // Nothing reads what the very last layer passes on.
                if next.is_some() || index + 1 < stacks.len() {
                    signal = plane(width, next.map_or(0, |next| next.dilated.reach()));
                    products.push(Product::new(
                        &layer.mix,
                        &[],
                        [bent, signal],
                        Finish::Add(input),
                    ));
                    input = signal;
                }
            }
            sum = plane(stack.head.outputs(), 0);
            products.push(Product::new(&stack.head, &[], [total, sum], Finish::Store));
        }
        resources.reserve(products.iter().map(Product::bytes).sum())?;
        Ok(Self {
            kernels: resources.kernels,
            memory: Aligned::new(resources, planes.last().map_or(0, Plane::end))?,
            planes: planes.into(),
            products: products.into(),
            filled: 0,
            gain,
        })
    }

    pub(super) fn process(&mut self, mut samples: &mut [f32]) {
        while !samples.is_empty() {
            let piece;
            (piece, samples) = samples.split_at_mut(samples.len().min(CELL - self.filled));
            let frames = self.filled..self.filled + piece.len();
            self.memory[frames.clone()].copy_from_slice(piece);
            self.run(frames.clone());
            for (sample, output) in piece.iter_mut().zip(&self.output()[frames.clone()]) {
                *sample = self.gain * output;
            }
            self.filled = frames.end % CELL;
            for plane in self.planes.iter_mut().filter(|_| frames.end == CELL) {
                plane.cursor += CELL;
                if plane.cursor == plane.length {
                    plane.cursor = 0;
                }
            }
        }
    }

    fn output(&self) -> &[f32] {
        &self.memory[self.planes[self.planes.len() - 1].start..][..CELL]
    }

    fn run(&mut self, frames: Range<usize>) {
        let memory = &mut *self.memory;
        for product in &self.products {
            let from = &self.planes[product.from];
            if from.cursor == 0 && from.length > CELL {
                for row in 0..from.rows {
                    let first = from.at(row, 0);
                    memory.copy_within(first..first + CELL, first + from.length);
                }
            }
            product.run(self.kernels, &self.planes, memory, frames.clone());
        }
    }

    /// In silence every row is constant, so one frame of each product gives the whole state.
    pub(super) fn reset(&mut self) -> f32 {
        let memory = &mut *self.memory;
        self.planes.iter_mut().for_each(|plane| plane.cursor = 0);
        memory[..CELL].fill(0.0);
        for product in &self.products {
            let from = &self.planes[product.from];
            for row in memory[from.start..from.end()].chunks_exact_mut(from.stride) {
                row.fill(row[0]);
            }
            product.run(self.kernels, &self.planes, memory, 0..CELL);
        }
        self.filled = 0;
        self.gain * self.output()[0]
    }
}
