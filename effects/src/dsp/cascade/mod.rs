//! Runs biquads in series, in f64, by whichever kernel suits the run and the block.
//!
//! Each kernel computes the same filters, and leaves their state in one form, so they can take turns freely.

mod motion;
mod overflow;
mod retuning;
mod state_space;
mod wavefront;

use std::mem::replace;
use std::ops::Range;

use baton_engine::Block;
use fearless_simd::prelude::*;

use self::retuning::Tuning;
use crate::dsp::aligned::Aligned;
use crate::dsp::recurrence::{Recurrence, tick};
use crate::dsp::resources::{OutOfMemory, Resources};
use crate::dsp::section::Section;
use crate::dsp::simd::{Kernels, vectorised};

/// The most sections in a cascade: one wavefront at the widest level.
pub(crate) const MOST_SECTIONS: usize = 32;

pub(crate) struct Cascade {
    kernels: Kernels,
    /// How many f64 values a vector holds.
    lanes: usize,
    tunings: Box<[Tuning]>,
    recurrences: Box<[Recurrence]>,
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
    /// One bit for each section that is in motion, and the last frame that they ran.
    moving: u32,
    last_frame: u64,
    /// One bit for each section that has changed since it last ran.
    retuned: u32,
}

impl Cascade {
    /// A cascade of `count` sections that change nothing.
    pub(crate) fn new(resources: Resources<'_>, count: usize) -> Result<Self, OutOfMemory> {
        assert!((1..=MOST_SECTIONS).contains(&count));
        let lanes = resources.kernels.f64_lanes();
        let row = (2 * count).next_multiple_of(lanes);
        let wavefronts_start = state_space::table_length(lanes, count);
        resources.reserve(count * (size_of::<Tuning>() + size_of::<Recurrence>()))?;
        Ok(Self {
            kernels: resources.kernels,
            lanes,
            tunings: vec![Tuning::default(); count].into(),
            recurrences: vec![Section::flat(1.0).recurrence(); count].into(),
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
            last_frame: 0,
        })
    }

    pub(crate) fn reset(&mut self) {
        self.retuned = 0;
        self.memories.fill(0.0);
        self.tabulate();
    }

    #[inline(never)]
    pub(crate) fn process(&mut self, block: &mut Block) {
        if self.retuned != 0 {
            self.carry_over(block);
        }
        self.last_frame = block.position() + block.frames() as u64 - 1;
        // The tables wait for a value that changes at each frame to rest.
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
        let (lanes, sections, moving) = (self.lanes, &*self.recurrences, self.moving);
        let (matrices, wavefronts) = self.tables.split_at_mut(self.wavefronts_start);
        state_space::tabulate(lanes, sections, self.stale & !moving, matrices);
        self.in_wavefronts = wavefront::tabulate(lanes, sections, moving, wavefronts);
        self.stale = 0;
    }

    #[inline(never)]
    fn process_few(&mut self, block: &mut Block) {
        for frame in 0..block.frames() {
            self.move_to(block.position() + frame as u64);
            let rows = self.memories.chunks_exact_mut(self.row);
            for (channel, row) in block.channels_mut().zip(rows) {
                channel[frame] = tick(&self.recurrences, row, f64::from(channel[frame])) as f32;
            }
        }
    }

    #[inline(always)]
    fn process_many(&mut self, block: &mut Block) {
        let frames = block.frames();
        let (mut channels, scratch) = block.with_scratch();
        let (left, right) = scratch.split_at_mut(frames.next_multiple_of(16) + 16);
        let mut at = 0;
        while let Some(first) = channels.next() {
            // Two channels hide each other's latency, and share the loads of the matrices.
            self.run(&mut Pair {
                channels: (first, channels.next()),
                wide: [&mut left[..frames], &mut right[..frames]],
                is_widened: false,
                at,
            });
            at += 2 * self.row;
        }
    }

    /// Hands a pair of channels from one kernel to the next.
    #[inline(always)]
    fn run(&mut self, pair: &mut Pair<'_>) {
        let (lanes, count) = (self.lanes, self.recurrences.len());
        let mut first = 0;
        if self.in_wavefronts > 0 && wavefront::pays_off(lanes, pair.wide[0].len()) {
            self.run_steady(pair, 0..0);
            first = self.in_wavefronts;
            for n in 0..pair.count() {
                let memories = &mut self.memories[pair.at + n * self.row..][..2 * first];
                let table = &self.tables[self.wavefronts_start..];
                wavefront::run(self.kernels, lanes, table, memories, pair.wide[n]);
            }
        }
        let mut moving = u64::from(self.moving);
        while moving != 0 {
            let group = moving.trailing_zeros() as usize & !(lanes / 2 - 1);
            self.run_steady(pair, first..group);
            first = count.min(group + lanes / 2);
            self.run_in_motion(pair, group..first);
            moving &= u64::MAX << first;
        }
        self.run_steady(pair, first..count);
    }

    /// Runs whole groups in which nothing moves. The first call widens the channels, and the one that
    /// reaches the last section narrows them.
    #[inline(never)]
    fn run_steady(&mut self, pair: &mut Pair<'_>, sections: Range<usize>) {
        let Pair {
            channels: (left, right),
            wide: [a, b],
            is_widened,
            at,
        } = pair;
        let (work, at) = ((!replace(is_widened, true), sections), *at);
        match right {
            Some(right) => {
                vectorised!(self.kernels, simd => self.run_groups(simd, [left, right], [a, b], at, work))
            }
            None => vectorised!(self.kernels, simd => self.run_groups(simd, [left], [a], at, work)),
        }
    }

    #[inline(always)]
    fn run_groups<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        channels: [&mut [f32]; N],
        wide: [&mut [f64]; N],
        at: usize,
        (widens, sections): (bool, Range<usize>),
    ) {
        let (lanes, size, frames) = (S::f64s::LEN, S::f64s::LEN / 2, wide[0].len());
        // One length for all spares most checks of bounds.
        let mut channels = channels.map(|channel| &mut channel[..frames]);
        let mut wide = wide.map(|channel| &mut channel[..frames]);
        if widens {
            widen(simd, &channels, &mut wide);
        }
        let mut first = sections.start;
        while first < sections.end {
            let group = &self.recurrences[first..sections.end.min(first + size)];
            let matrices = &self.tables[first / size * state_space::table_length(lanes, size)..];
            let rows = &mut self.memories[at + 2 * first..];
            state_space::run(simd, group, matrices, rows, self.row, &mut wide);
            first += size;
        }
        if sections.end == self.recurrences.len() {
            narrow(simd, &wide, &mut channels);
        }
    }
}

/// One channel or two, on their way through a cascade.
struct Pair<'a> {
    channels: (&'a mut [f32], Option<&'a mut [f32]>),
    /// Their samples in f64, once they are widened.
    wide: [&'a mut [f64]; 2],
    is_widened: bool,
    /// Where the first one's row of memories starts.
    at: usize,
}

impl Pair<'_> {
    fn count(&self) -> usize {
        1 + usize::from(self.channels.1.is_some())
    }
}

#[inline(always)]
fn widen<S: Simd, const N: usize>(simd: S, from: &[&mut [f32]; N], to: &mut [&mut [f64]; N]) {
    let (lanes, frames) = (S::f32s::LEN, to[0].len());
    for start in (0..frames / lanes).map(|vector| vector * lanes) {
        for (from, to) in from.iter().zip(&mut *to) {
            let (low, high) = S::f32s::from_slice(simd, &from[start..][..lanes]).widen();
            let to = to[start..][..lanes].split_at_mut(lanes / 2);
            low.store_slice(to.0);
            high.store_slice(to.1);
        }
    }
    if frames % lanes != 0 {
        for (from, to) in from.iter().zip(to) {
            convert_last(frames % lanes, from, to, f64::from);
        }
    }
}

#[inline(always)]
fn narrow<S: Simd, const N: usize>(simd: S, from: &[&mut [f64]; N], to: &mut [&mut [f32]; N]) {
    let (lanes, frames) = (S::f32s::LEN, from[0].len());
    for start in (0..frames / lanes).map(|vector| vector * lanes) {
        for (from, to) in from.iter().zip(&mut *to) {
            let (low, high) = from[start..][..lanes].split_at(lanes / 2);
            S::f64s::from_slice(simd, low)
                .narrow(S::f64s::from_slice(simd, high))
                .store_slice(&mut to[start..][..lanes]);
        }
    }
    if frames % lanes != 0 {
        for (from, to) in from.iter().zip(to) {
            convert_last(frames % lanes, from, to, |sample| sample as f32);
        }
    }
}

#[inline(never)]
fn convert_last<A: Copy, B>(count: usize, from: &[A], to: &mut [B], convert: impl Fn(A) -> B) {
    for (from, to) in from.iter().zip(to).skip(from.len() - count) {
        *to = convert(*from);
    }
}
