//! Takes one channel to another rate and back within each block, at a short and fixed latency.

use super::fir::{dot_product, windowed_sinc};
use super::resources::{OutOfMemory, Resources};
use super::simd::{Kernels, vectorised};

/// Each filter's length at the lower rate. It is flat to 81% of Nyquist, and 80 dB down from 103%.
const TAPS: f64 = 48.0;
const CUTOFF: f64 = 0.92;
const BETA: f64 = 7.9;
/// Rates that need more filters than this between two frames blend the nearest two.
const MOST_PHASES: u64 = 320;
/// About how many frames are taken across at once.
const PIECE: usize = 256;

pub(crate) struct RateBridge {
    there: Converter,
    back: Converter,
    /// The outer frames in a piece, and room for what they become.
    piece: usize,
    inner: Box<[f32]>,
    latency: usize,
}

/// Time is counted in ticks, of which both rates' frames are a whole number.
struct Converter {
    kernels: Kernels,
    input_ticks: u64,
    output_ticks: u64,
    phases: u64,
    taps: usize,
    /// One for each phase and one more, oldest tap first.
    filters: Box<[f32]>,
    /// The next output's taps start at `next` ticks into this.
    history: Box<[f32]>,
    held: usize,
    next: u64,
}

impl RateBridge {
    pub(crate) fn new(resources: Resources<'_>, inner_rate: u32) -> Result<Self, OutOfMemory> {
        let rates = [resources.format.rate, inner_rate];
        let [outer, inner] = rates.map(f64::from);
        let half = (TAPS / 2.0 * (outer / inner).max(1.0)).ceil();
        let piece = (PIECE as f64 * outer / inner).clamp(1.0, PIECE as f64) as usize;
        Ok(Self {
            there: Converter::new(resources, rates, half / outer)?,
            back: Converter::new(resources, [rates[1], rates[0]], half / outer)?,
            piece,
            inner: resources.buffer(PIECE + 1)?,
            latency: 2 * half as usize,
        })
    }

    pub(crate) fn latency(&self) -> usize {
        self.latency
    }

    /// Has `work` process the samples at the inner rate.
    pub(crate) fn process(&mut self, samples: &mut [f32], mut work: impl FnMut(&mut [f32])) {
        for piece in samples.chunks_mut(self.piece) {
            let count = self.there.convert(piece, &mut self.inner);
            work(&mut self.inner[..count]);
            self.back.convert(&self.inner[..count], piece);
        }
    }

    /// `idle` is what the work makes of silence.
    pub(crate) fn reset(&mut self, idle: f32) {
        self.there.reset(0.0);
        self.back.reset(idle);
    }
}

impl Converter {
    fn new(
        resources: Resources<'_>,
        [from, to]: [u32; 2],
        delay_seconds: f64,
    ) -> Result<Self, OutOfMemory> {
        let (mut divisor, mut rest) = (from, to);
        while rest > 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        let [output_ticks, input_ticks] = [from, to].map(|rate| u64::from(rate / divisor));
        let (phases, delay) = (
            input_ticks.min(MOST_PHASES),
            delay_seconds * f64::from(from),
        );
        let taps = (2.0 * delay + 1.0) as usize;
        let (taps, band) = (
            taps.next_multiple_of(16),
            CUTOFF * f64::from(from.min(to)) / f64::from(from),
        );
        let mut filters = resources.buffer::<f32>((phases as usize + 1) * taps)?;
        for (phase, filter) in filters.chunks_mut(taps).enumerate() {
            for (age, tap) in filter.iter_mut().rev().enumerate() {
                let time = age as f64 + phase as f64 / phases as f64 - delay;
                *tap = windowed_sinc(band * time, band * delay, BETA) as f32;
            }
            // A constant must stay one, or an offset would whistle.
            let sum: f32 = filter.iter().sum();
            filter.iter_mut().for_each(|tap| *tap /= sum);
        }
        let ahead = output_ticks.div_ceil(input_ticks) as usize;
        Ok(Self {
            kernels: resources.kernels,
            input_ticks,
            output_ticks,
            phases,
            taps,
            filters,
            history: resources.buffer(taps + ahead + PIECE + 2)?,
            held: 0,
            next: 0,
        })
    }

    /// Gives as many frames as there is input and room for, and says how many.
    #[inline(never)]
    fn convert(&mut self, input: &[f32], output: &mut [f32]) -> usize {
        self.history[self.held..][..input.len()].copy_from_slice(input);
        self.held += input.len();
        let mut count = 0;
        vectorised!(self.kernels, simd => for output in output {
            let first = (self.next / self.input_ticks) as usize;
            let Some(past) = self.history[..self.held].get(first..first + self.taps) else {
                break;
            };
            let place = self.next % self.input_ticks * self.phases;
            let filters = &self.filters[(place / self.input_ticks) as usize * self.taps..];
            *output = dot_product(simd, &filters[..self.taps], past);
            if let beyond @ 1.. = place % self.input_ticks {
                let later = dot_product(simd, &filters[self.taps..][..self.taps], past);
                *output += (later - *output) * beyond as f32 / self.input_ticks as f32;
            }
            (self.next, count) = (self.next + self.output_ticks, count + 1);
        });
        let spent = self.held.min((self.next / self.input_ticks) as usize);
        self.history.copy_within(spent..self.held, 0);
        (self.held, self.next) = (
            self.held - spent,
            self.next - spent as u64 * self.input_ticks,
        );
        count
    }

    fn reset(&mut self, level: f32) {
        self.history.fill(level);
        (self.held, self.next) = (self.taps - 1, 0);
    }
}
