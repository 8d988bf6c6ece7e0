//! Runs biquads in series, in f64, by whichever kernel suits the run and the block.
//!
//! Each kernel computes the same recurrence on the same state, so they can take turns freely.

mod form;
mod motion;
mod overflow;
mod state_space;
mod wavefront;

use baton_engine::Block;
use fearless_simd::prelude::*;

use self::form::{Form, tick};
use crate::dsp::aligned::Aligned;
use crate::dsp::biquad::Biquad;
use crate::dsp::resources::{OutOfMemory, Resources};
use crate::dsp::section::Section;
use crate::dsp::simd::{Kernels, vectorised};

/// The most sections in a cascade: one wavefront at the widest level.
pub(crate) const MOST_SECTIONS: usize = 32;

pub(crate) struct Cascade {
    kernels: Kernels,
    /// How many f64 values a vector holds.
    lanes: usize,
    sections: Box<[Section]>,
    forms: Box<[Form]>,
    /// For each channel, a row of memories, padded to whole vectors.
    memories: Aligned<f64>,
    row: usize,
    /// The state-space matrices of each group of sections, then the coefficients of each wavefront.
    tables: Aligned<f64>,
    wavefronts_start: usize,
    /// How many sections, from the first, wavefronts can take on.
    in_wavefronts: usize,
    /// One bit for each section that has changed since the tables were made.
    stale: u32,
    /// One bit for each section that will return to the direct form once it rests.
    moving: u32,
    /// One bit for each section that has been retuned for the coming block.
    retuned: u32,
    expects_steps: bool,
}

impl Cascade {
    /// A cascade of `count` sections that change nothing.
    pub(crate) fn new(resources: Resources<'_>, count: usize) -> Result<Self, OutOfMemory> {
        assert!((1..=MOST_SECTIONS).contains(&count));
        let lanes = resources.kernels.f64_lanes();
        let row = (2 * count).next_multiple_of(lanes);
        let wavefronts_start = state_space::table_length(lanes, count);
        resources.reserve(count * (size_of::<Section>() + size_of::<Form>()))?;
        Ok(Self {
            kernels: resources.kernels,
            lanes,
            sections: vec![Biquad::flat(1.0).into(); count].into(),
            forms: vec![Form::Direct(Biquad::flat(1.0)); count].into(),
            memories: Aligned::new(resources, row * resources.format.channels)?,
            row,
            tables: Aligned::new(
                resources,
                wavefronts_start + wavefront::table_length(lanes, count),
            )?,
            wavefronts_start,
            in_wavefronts: 0,
            stale: u32::MAX,
            moving: 0,
            retuned: 0,
            expects_steps: false,
        })
    }

    /// Replaces a section that is silent, or that cannot be [retuned](Self::retune).
    pub(crate) fn set(&mut self, index: usize, section: Section) {
        if self.sections[index] != section {
            self.sections[index] = section;
            let form = match section.tuning {
                Some(tuning) if self.expects_steps => Form::StateVariable(tuning.solved()),
                _ => Form::Direct(section.biquad),
            };
            self.run_as(index, form);
        }
    }

    fn run_as(&mut self, index: usize, form: Form) {
        let moving = matches!(form, Form::StateVariable(_)) && !self.expects_steps;
        self.moving = self.moving & !(1 << index) | u32::from(moving) << index;
        self.forms[index] = form;
        self.stale |= 1 << index;
    }

    pub(crate) fn reset(&mut self) {
        self.settle(0);
        self.memories.fill(0.0);
        self.tabulate();
    }

    /// Takes over `count` sections, as they stand, from another cascade with as many channels. It
    /// says whether any of them differs from the one that it replaces.
    pub(crate) fn adopt(
        &mut self,
        first: usize,
        old: &Self,
        old_first: usize,
        count: usize,
    ) -> bool {
        let mut differs = false;
        for (index, old_index) in (first..first + count).zip(old_first..) {
            let (section, form) = (old.sections[old_index], old.forms[old_index]);
            if (section, form) != (self.sections[index], self.forms[index]) {
                self.sections[index] = section;
                self.run_as(index, form);
                differs = true;
            }
        }
        for (row, old_row) in self
            .memories
            .chunks_exact_mut(self.row)
            .zip(old.memories.chunks_exact(old.row))
        {
            row[2 * first..][..2 * count].copy_from_slice(&old_row[2 * old_first..][..2 * count]);
        }
        differs
    }

    #[inline]
    pub(crate) fn process(&mut self, block: &mut Block) {
        if self.moving != 0 {
            self.settle(block.frames());
        }
        // While a parameter glides, blocks are one frame long, so the tables wait for it to rest.
        if block.frames() < self.lanes {
            return self.process_few(block);
        }
        if self.stale != 0 {
            self.tabulate();
        }
        self.process_many(block);
    }

    #[inline(never)]
    fn tabulate(&mut self) {
        let (matrices, wavefronts) = self.tables.split_at_mut(self.wavefronts_start);
        state_space::tabulate(self.lanes, &self.forms, self.stale, matrices);
        self.in_wavefronts = wavefront::tabulate(self.lanes, &self.forms, wavefronts);
        self.stale = 0;
    }

    #[inline(never)]
    fn process_few(&mut self, block: &mut Block) {
        for (channel, row) in block
            .channels_mut()
            .zip(self.memories.chunks_exact_mut(self.row))
        {
            for sample in channel {
                *sample = tick(&self.forms, row, f64::from(*sample)) as f32;
            }
        }
    }

    fn process_many(&mut self, block: &mut Block) {
        let (kernels, frames) = (self.kernels, block.frames());
        // `table_length` divides, which a short run over a short block would feel.
        let (first, skipped) = if self.in_wavefronts > 0 && wavefront::pays_off(self.lanes, frames)
        {
            let first = self.in_wavefronts;
            (first, state_space::table_length(self.lanes, first))
        } else {
            (0, 0)
        };
        let (matrices, wavefronts) = self.tables.split_at_mut(self.wavefronts_start);
        let late = Late {
            sections: &self.forms[first..],
            matrices: &matrices[skipped..],
            first,
        };
        let (mut channels, scratch) = block.with_scratch();
        let (left, right) = scratch.split_at_mut(frames.next_multiple_of(16) + 16);
        let (left, right) = (&mut left[..frames], &mut right[..frames]);
        let mut rows = &mut *self.memories;
        while let Some((channel, row)) = channels.next().zip(rows.split_off_mut(..self.row)) {
            let mut sweep = |channel: &[f32], row: &mut [f64], wide: &mut [f64]| {
                vectorised!(kernels, simd => widen(simd, channel, wide));
                wavefront::run(kernels, self.lanes, wavefronts, &mut row[..2 * first], wide);
            };
            if first > 0 {
                sweep(channel, row, left);
            }
            // Two channels hide each other's latency, and share the loads of the matrices.
            if let Some((second, second_row)) = channels.next().zip(rows.split_off_mut(..self.row))
            {
                if first > 0 {
                    sweep(second, second_row, right);
                }
                vectorised!(kernels, simd => late.run(simd, [&mut *channel, second], [&mut *row, second_row], [left, right]));
            } else {
                vectorised!(kernels, simd => late.run(simd, [&mut *channel], [&mut *row], [left]));
            }
        }
    }
}

/// The sections from `first` on, which no wavefront has run.
struct Late<'a> {
    sections: &'a [Form],
    matrices: &'a [f64],
    first: usize,
}

impl Late<'_> {
    /// Finishes `N` channels. `wide` holds what the wavefronts made of them, if any ran.
    #[inline(always)]
    fn run<S: Simd, const N: usize>(
        &self,
        simd: S,
        channels: [&mut [f32]; N],
        mut rows: [&mut [f64]; N],
        mut wide: [&mut [f64]; N],
    ) {
        for n in 0..N {
            if self.first == 0 {
                widen(simd, channels[n], wide[n]);
            }
            rows[n] = &mut std::mem::take(&mut rows[n])[2 * self.first..];
        }
        state_space::run(simd, self.sections, self.matrices, rows, &mut wide);
        for n in 0..N {
            narrow(simd, wide[n], channels[n]);
        }
    }
}

#[inline(always)]
fn widen<S: Simd>(simd: S, from: &[f32], to: &mut [f64]) {
    let whole = from.len() / S::f32s::LEN * S::f32s::LEN;
    for (from, to) in from
        .chunks_exact(S::f32s::LEN)
        .zip(to.chunks_exact_mut(S::f32s::LEN))
    {
        let (low, high) = S::f32s::from_slice(simd, from).widen();
        let to = to.split_at_mut(S::f64s::LEN);
        low.store_slice(to.0);
        high.store_slice(to.1);
    }
    for (from, to) in from[whole..].iter().zip(&mut to[whole..]) {
        *to = f64::from(*from);
    }
}

#[inline(always)]
fn narrow<S: Simd>(simd: S, from: &[f64], to: &mut [f32]) {
    let whole = to.len() / S::f32s::LEN * S::f32s::LEN;
    for (from, to) in from
        .chunks_exact(S::f32s::LEN)
        .zip(to.chunks_exact_mut(S::f32s::LEN))
    {
        let (low, high) = from.split_at(S::f64s::LEN);
        S::f64s::from_slice(simd, low)
            .narrow(S::f64s::from_slice(simd, high))
            .store_slice(to);
    }
    for (from, to) in from[whole..].iter().zip(&mut to[whole..]) {
        *to = *from as f32;
    }
}
