//! Delays that an oscillator sweeps: what chorus, flanger and vibrato are made of.

use std::sync::LazyLock;

use baton_engine::{Block, Course, Effect, Error, Stage};
use bytemuck::cast_slice_mut;
use fearless_simd::{f32x8, i32x8, prelude::*};

use super::{echo_tail, feed_back};
use crate::dsp::delay_line::DelayLine;
use crate::dsp::fir::{lagrange, sum_each};
use crate::dsp::lfo::{Lfo, Shape};
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::track::{TIGHT_TOLERANCE, Track, along};
use crate::dsp::units::percent_to_share;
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

/// The parameters that a swept effect may have.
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
    /// How far the delay moves, in ms: the product of what these make of `depth` and of `rate`.
    pub(super) width_ms: [fn(f64) -> f64; 2],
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
            width_ms: [|depth| depth, |_| 1.0],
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
            shortest: Track::steady(NEAREST as f64),
            least_delay: NEAREST,
            width: Default::default(),
            feedback: Track::default(),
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
    /// In frames, with a whole number that it stays above.
    shortest: Track<f64>,
    least_delay: usize,
    /// The two factors of the frames that the delay moves by.
    width: [Track<f64>; 2],
    feedback: Track,
    /// By the index that `follow` is given.
    live: Box<[Option<Live>]>,
}

impl SweptDelay {
    /// Sets `wet`, which is padded to whole vectors, to the average of one channel's voices.
    #[inline(always)]
    fn read<S: Simd>(
        &self,
        simd: S,
        channel: usize,
        position: u64,
        delays: &mut [f32],
        wet: &mut [f32],
    ) {
        let past = self.line.read(channel, self.longest);
        let share = 1.0 / self.design.voices as f64;
        let most = (self.longest - TAPS) as f32;
        wet.fill(0.0);
        for voice in 0..self.design.voices {
            let Design { shape, voices, .. } = self.design;
            self.lfo
                .fill(shape, position, channel, [voice, voices], delays);
            along!(position, shortest = self.shortest, a = self.width[0], b = self.width[1] => {
                for (frame, delay) in delays.iter_mut().enumerate() {
                    let (width, shortest) = (a.at(frame) * b.at(frame), shortest.at(frame));
                    // The padding lies past the end of a course, where anything can happen.
                    *delay = (*delay * width as f32 + shortest as f32).clamp(NEAREST as f32, most);
                }
            });
            let groups = delays.chunks_exact(TAPS).zip(wet.chunks_exact_mut(TAPS));
            for (group, (delays, wet)) in groups.enumerate() {
                let delays = f32x8::from_slice(simd, delays) * PHASES as f32;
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
        let looped = self.feedback.moves() || self.feedback.first() != 0.0;
        let run = if looped {
            RUN.min(self.least_delay + 1 - NEAREST)
        } else {
            RUN
        };
        let mut done = 0;
        while done < block.frames() {
            let frames = run.min(block.frames() - done);
            let position = block.position() + done as u64;
            let (channels, scratch) = block.with_scratch();
            let padded = frames.next_multiple_of(TAPS);
            let (delays, wet) = cast_slice_mut(scratch)[..2 * padded].split_at_mut(padded);
            for (index, channel) in channels.enumerate() {
                let samples = &mut channel[done..][..frames];
                if !looped {
                    self.line.write(index, samples);
                }
                self.read(simd, index, position, delays, wet);
                if looped {
                    feed_back(samples, wet, &self.feedback, position);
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

    fn follow(&mut self, param: usize, course: &Course<'_>) -> bool {
        let (frames_per_ms, [of_depth, of_rate]) = (self.frames_per_ms, self.design.width_ms);
        let closely = |track: &mut Track<f64>, design: &dyn Fn(f64) -> f64| {
            track.follow_within(TIGHT_TOLERANCE, course, design)
        };
        match self.live[param] {
            Some(Live::Rate) => {
                self.lfo.follow_rate(course) && closely(&mut self.width[1], &of_rate)
            }
            Some(Live::Depth) => {
                closely(&mut self.width[0], &|depth| of_depth(depth) * frames_per_ms)
            }
            Some(Live::Delay) => {
                let frames = |ms: f64| (ms * frames_per_ms).max(NEAREST as f64);
                let is_close = closely(&mut self.shortest, &frames);
                self.least_delay = NEAREST.max(self.shortest.least(course.frames()) as usize);
                is_close
            }
            Some(Live::Feedback) => self.feedback.follow(course, percent_to_share),
            Some(Live::Spread) => self.lfo.follow_spread(course),
            None => true,
        }
    }

    fn seek(&mut self, frames: f64) {
        self.lfo.seek(frames);
    }

    fn reset(&mut self) {
        self.line.reset();
        self.lfo.reset();
    }
}
