//! Delays that an oscillator sweeps: what chorus, flanger and vibrato are made of.

use std::sync::LazyLock;

use baton_engine::{Block, Effect, Error, Stage};
use bytemuck::cast_slice_mut;
use fearless_simd::{f32x8, i32x8, prelude::*};

use super::{LOOP_LIMIT, echo_tail};
use crate::dsp::delay_line::DelayLine;
use crate::dsp::fir::lagrange;
use crate::dsp::lfo::{Lfo, Shape};
use crate::dsp::simd::{Kernels, vectorised};
use crate::spec::{Problem, Setup};

const TAPS: usize = 8;
/// The shortest delay, in frames, at which every tap lies in the past.
pub(super) const NEAREST: usize = TAPS / 2;
const PHASES: usize = 64;
const RUN: usize = 128;

/// For each fraction of a frame, the interpolator's taps and their change up to the next.
type Table = [[[f32; TAPS]; 2]; PHASES];

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let taps = |phase: usize| {
        let mut taps = [0.0; TAPS];
        lagrange(1.0 - phase as f64 / PHASES as f64, &mut taps);
        taps
    };
    std::array::from_fn(|phase| {
        let (here, next) = (taps(phase), taps(phase + 1));
        [here, std::array::from_fn(|tap| next[tap] - here[tap])]
    })
});

/// The live values, in the units that a rack gives them in.
#[derive(Default)]
pub(super) struct Sweep {
    pub(super) rate_hz: f64,
    pub(super) depth: f64,
    pub(super) delay_ms: f64,
    pub(super) feedback_percent: f64,
    pub(super) spread_percent: f64,
}

/// Which of a [`Sweep`]'s values a parameter sets.
#[derive(Clone, Copy)]
enum Live {
    Rate,
    Depth,
    Delay,
    Feedback,
    Spread,
}

impl Live {
    fn named(name: &str) -> Option<Self> {
        match name {
            "rate" => Some(Self::Rate),
            "depth" => Some(Self::Depth),
            "delay" => Some(Self::Delay),
            "feedback" => Some(Self::Feedback),
            "spread" => Some(Self::Spread),
            _ => None,
        }
    }
}

/// What sets one swept effect apart.
pub(super) struct Design {
    pub(super) shape: Shape,
    pub(super) voices: usize,
    /// The longest delay that its parameters allow, and the longest that this stage reaches.
    pub(super) limit_ms: f64,
    pub(super) reach_ms: f64,
    /// The most feedback that this stage has, from 0 to 1.
    pub(super) feedback: f64,
    /// How far the delay moves.
    pub(super) width_ms: fn(&Sweep) -> f64,
}

impl Design {
    /// The design of an effect whose `delay`, `depth` and `feedback` say just that.
    pub(super) fn plain(setup: &Setup<'_>, shape: Shape, voices: usize) -> Self {
        Self {
            shape,
            voices,
            limit_ms: setup.most("delay") + setup.most("depth"),
            reach_ms: setup.number("delay") + setup.number("depth"),
            feedback: setup.number("feedback").max(-setup.least("feedback")) / 100.0,
            width_ms: |sweep| sweep.depth,
        }
    }

    /// The stage, which follows whichever of the [`Live`] parameters the effect has.
    pub(super) fn build(self, setup: &mut Setup<'_>) -> Result<Stage, Problem> {
        let frames_per_ms = setup.rate() / 1000.0;
        let longest = (self.limit_ms * frames_per_ms) as usize + 2 * TAPS;
        let tail = echo_tail(self.reach_ms * frames_per_ms + TAPS as f64, self.feedback);
        let effect = SweptDelay {
            kernels: setup.kernels(),
            table: &TABLE,
            line: DelayLine::new(
                setup.resources,
                setup.format().channels,
                longest,
                longest + RUN,
            )?,
            longest,
            frames_per_ms,
            lfo: Lfo::new(setup.rate()),
            design: self,
            sweep: Sweep::default(),
            live: setup.live_names().map(Live::named).collect(),
        };
        Ok(Stage::effect(effect).with_tail(Some(tail)))
    }
}

struct SweptDelay {
    kernels: Kernels,
    table: &'static Table,
    line: DelayLine,
    longest: usize,
    frames_per_ms: f64,
    lfo: Lfo,
    design: Design,
    sweep: Sweep,
    /// By the index that `set` is given.
    live: Box<[Option<Live>]>,
}

/// Each vector's sum in a lane of its own: far cheaper than eight sums one at a time.
#[inline(always)]
fn sum_each<S: Simd>(mut vectors: [f32x8<S>; TAPS]) -> f32x8<S> {
    for count in [4, 2, 1] {
        for index in 0..count {
            let (even, odd) = vectors[2 * index].deinterleave(vectors[2 * index + 1]);
            vectors[index] = even + odd;
        }
    }
    vectors[0]
}

impl SweptDelay {
    /// Sets `wet`, which is padded to whole vectors, to the average of one channel's voices.
    #[inline(always)]
    fn read<S: Simd>(
        &self,
        simd: S,
        channel: usize,
        span: [f32; 2],
        delays: &mut [f32],
        wet: &mut [f32],
    ) {
        let past = self.line.read(channel, self.longest);
        let share = 1.0 / self.design.voices as f64;
        let spread = (channel % 2) as f64 * self.sweep.spread_percent / 200.0;
        wet.fill(0.0);
        for voice in 0..self.design.voices {
            self.lfo
                .fill(self.design.shape, (voice as f64 + spread) * share, delays);
            let groups = delays.chunks_exact(TAPS).zip(wet.chunks_exact_mut(TAPS));
            for (group, (delays, wet)) in groups.enumerate() {
                let delays = (f32x8::from_slice(simd, delays) * span[1] + span[0]) * PHASES as f32;
                let steps: i32x8<S> = delays.to_int();
                let fractions = (delays - steps.to_float::<f32x8<S>>()).to_array();
                let steps = steps.to_array();
                let mut products = [f32x8::splat(simd, 0.0); TAPS];
                for (lane, product) in products.iter_mut().enumerate() {
                    let (steps, frame) = (steps[lane] as u32 as usize, group * TAPS + lane);
                    let [taps, change] = &self.table[steps % PHASES];
                    let taps = f32x8::load_array_ref(simd, change)
                        .mul_add(fractions[lane], f32x8::load_array_ref(simd, taps));
                    let oldest = self.longest + frame - steps / PHASES - NEAREST;
                    *product = taps * f32x8::from_slice(simd, &past[oldest..oldest + TAPS]);
                }
                sum_each(products)
                    .mul_add(share as f32, f32x8::from_slice(simd, wet))
                    .store_slice(wet);
            }
        }
    }

    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, block: &mut Block) {
        let shortest = (self.sweep.delay_ms * self.frames_per_ms).max(NEAREST as f64) as f32;
        let width = ((self.design.width_ms)(&self.sweep) * self.frames_per_ms) as f32;
        let feedback = (self.sweep.feedback_percent / 100.0) as f32;
        let looped = feedback != 0.0;
        let run = if looped {
            RUN.min(shortest as usize + 1 - NEAREST)
        } else {
            RUN
        };
        let mut done = 0;
        while done < block.frames() {
            let frames = run.min(block.frames() - done);
            let (channels, scratch) = block.with_scratch();
            let padded = frames.next_multiple_of(TAPS);
            let (delays, wet) = cast_slice_mut(scratch)[..2 * padded].split_at_mut(padded);
            for (index, channel) in channels.enumerate() {
                let samples = &mut channel[done..][..frames];
                if !looped {
                    self.line.write(index, samples);
                }
                self.read(simd, index, [shortest, width], delays, wet);
                if looped {
                    for (sample, wet) in samples.iter_mut().zip(&*wet) {
                        *sample += (feedback * wet).clamp(-LOOP_LIMIT, LOOP_LIMIT);
                    }
                    self.line.write(index, samples);
                }
                samples.copy_from_slice(&wet[..frames]);
            }
            self.line.advance(frames);
            self.lfo.advance(frames);
            done += frames;
        }
    }
}

impl Effect for SweptDelay {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        vectorised!(self.kernels, simd => self.run(simd, block));
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        match self.live[param] {
            Some(Live::Rate) => {
                self.sweep.rate_hz = value;
                self.lfo.set_rate(value);
            }
            Some(Live::Depth) => self.sweep.depth = value,
            Some(Live::Delay) => self.sweep.delay_ms = value,
            Some(Live::Feedback) => self.sweep.feedback_percent = value,
            Some(Live::Spread) => self.sweep.spread_percent = value,
            None => {}
        }
    }

    fn reset(&mut self) {
        self.line.reset();
        self.lfo.reset();
    }
}
