//! Counts a stage's gain reduction, once its meter has been asked for.

use baton_engine::{Block, GainMeter};
use bytemuck::cast_slice_mut;
use fearless_simd::prelude::*;

use super::detector::raise;
use crate::dsp::fast_math::log2;
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::units::db_to_octaves;

/// A frame has signal if a channel is over this: −84 dB, which 16-bit dither stays under.
const SILENCE: f32 = 1.0 / 16_384.0;

/// How a stage has left each frame's gain, at the start of the scratch memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// As a factor.
    Gains,
    /// As the octaves by which it turns down.
    Cuts,
}

#[derive(Default)]
pub(super) struct Tally(Option<GainMeter>);

/// The totals of one block, in octaves, for each lane.
pub(super) struct Sums<S: Simd> {
    frames: S::f32s,
    cuts: S::f32s,
    greatest: S::f32s,
}

impl<S: Simd> Sums<S> {
    #[inline(always)]
    pub(super) fn new(simd: S) -> Self {
        let zero = S::f32s::splat(simd, 0.0);
        Self {
            frames: zero,
            cuts: zero,
            greatest: zero,
        }
    }

    /// Counts the cuts of those frames whose peaks show signal, and gives them with 0 for the rest.
    #[inline(always)]
    pub(super) fn add(&mut self, simd: S, peaks: S::f32s, cuts: S::f32s) -> S::f32s {
        let has_signal = peaks.simd_gt(SILENCE);
        let cuts = has_signal.select(cuts, S::f32s::splat(simd, 0.0));
        self.frames = has_signal.select(self.frames + 1.0, self.frames);
        self.cuts += cuts;
        self.greatest = self.greatest.max(cuts);
        cuts
    }
}

impl Tally {
    /// For [`Effect::gain_meter`](baton_engine::Effect::gain_meter).
    pub(super) fn switch_on(&mut self) -> Option<GainMeter> {
        Some(self.0.get_or_insert_default().clone())
    }

    #[inline(always)]
    pub(super) fn is_on(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn reset(&self) {
        self.0.iter().for_each(GainMeter::clear);
    }

    /// Counts a block whose audio is in step with its gains. It leaves both as they are.
    #[inline(always)]
    pub(super) fn count(&self, kernels: Kernels, block: &mut Block, form: Form) {
        if self.is_on() {
            self.measure(kernels, block, form);
        }
    }

    #[inline(never)]
    fn measure(&self, kernels: Kernels, block: &mut Block, form: Form) {
        let padded = block.frames().next_multiple_of(kernels.f32_lanes());
        let (channels, scratch) = block.with_scratch();
        let (values, peaks) = cast_slice_mut::<_, f32>(scratch)[..2 * padded].split_at_mut(padded);
        peaks.fill(0.0);
        channels.for_each(|channel| raise(kernels, peaks, channel));
        vectorised!(kernels, simd => self.sum(simd, peaks, values, form));
    }

    #[inline(always)]
    fn sum<S: Simd>(&self, simd: S, peaks: &[f32], values: &[f32], form: Form) {
        let (mut sums, mut least, lanes) =
            (Sums::new(simd), S::f32s::splat(simd, 0.0), S::f32s::LEN);
        for (peaks, values) in peaks.chunks_exact(lanes).zip(values.chunks_exact(lanes)) {
            let cuts = match form {
                Form::Gains => -log2(simd, S::f32s::from_slice(simd, values)),
                Form::Cuts => S::f32s::from_slice(simd, values),
            };
            least = least.min(sums.add(simd, S::f32s::from_slice(simd, peaks), cuts));
        }
        self.record(&sums, least.reduce_min());
    }

    /// Adds a block's totals, and the least of its cuts, to the meter.
    #[inline(always)]
    pub(super) fn record<S: Simd>(&self, sums: &Sums<S>, least: f32) {
        if let Some(meter) = &self.0 {
            let db = |octaves: f32| f64::from(octaves) * db_to_octaves(1.0).recip();
            let extremes = [db(least), db(sums.greatest.reduce_max())];
            let frames = sums.frames.reduce_sum() as u64;
            meter.add(frames, db(sums.cuts.reduce_sum()), extremes);
        }
    }
}
