//! A windowed-sinc resampler whose ratio may change at any frame.
//!
//! At a step of exactly 1 it copies, and the filter at phase 0 is the identity. So it can start to
//! resample in mid-stream without a seam, which a resampler with a delay of its own cannot.

use baton_effects::windowed_sinc;
use ringbuf::HeapCons;
use ringbuf::traits::Consumer;

use crate::realtime::BLOCK;

/// The filter's length at the lower rate. With `KAISER_BETA` it is flat to 90% of Nyquist, and
/// rejects 100 dB from 110%.
const TAPS: f64 = 64.0;
const KAISER_BETA: f64 = 10.0;
/// Filters for each input frame, between which it interpolates.
const PHASES: usize = 512;
const LANES: usize = 8;
/// How far above its nominal value the step may be steered.
const STEP_HEADROOM: f64 = 1.01;

pub(super) struct Resampler {
    channels: usize,
    /// 0 if it only ever copies.
    taps: usize,
    /// `PHASES + 1` filters, and the one in use.
    filters: Box<[f32]>,
    filter: Box<[f32]>,
    /// Each channel's recent input: `held` frames in a plane of `capacity`.
    planes: Box<[f32]>,
    capacity: usize,
    held: usize,
    /// Where in the planes the next output frame lies.
    position: f64,
    incoming: Box<[f32]>,
}

impl Resampler {
    /// `step` is the nominal number of input frames for each output frame, or `None` to copy.
    pub(super) fn new(channels: usize, step: Option<f64>) -> Self {
        let stretch = step.map_or(0.0, |step| step.max(1.0));
        let taps = ((TAPS * stretch) as usize).next_multiple_of(LANES);
        let capacity = taps + (BLOCK as f64 * stretch * STEP_HEADROOM) as usize + 2;
        let history = (taps / 2).saturating_sub(1);
        let filters = (0..=PHASES).flat_map(|phase| {
            let centre = history as f64 + phase as f64 / PHASES as f64;
            (0..taps).map(move |tap| lowpass(tap as f64 - centre, stretch, taps) as f32)
        });
        Self {
            channels,
            taps,
            filters: filters.collect(),
            filter: vec![0.0; taps].into(),
            planes: vec![0.0; capacity * channels].into(),
            capacity,
            held: history,
            position: history as f64,
            incoming: vec![0.0; capacity * channels].into(),
        }
    }

    /// The input frames that it needs beyond the one that it puts out.
    pub(super) fn lookahead(&self) -> usize {
        self.taps / 2
    }

    /// The input frames that it holds and has not played, less its lookahead.
    pub(super) fn surplus(&self) -> f64 {
        self.held as f64 - self.position - self.lookahead() as f64
    }

    /// Fills up to a block of interleaved output. The ring and the surplus together must hold
    /// `(frames - 1) * step + 1` frames.
    pub(super) fn read(&mut self, ring: &mut HeapCons<f32>, step: f64, output: &mut [f32]) {
        if self.taps == 0 {
            ring.pop_slice(output);
            return;
        }
        let frames = output.len() / self.channels;
        let last = self.position + (frames - 1) as f64 * step;
        self.take_in(ring, last as usize + self.lookahead() + 1);
        let copies = step == 1.0 && self.position.fract() == 0.0;
        for (index, frame) in output.chunks_exact_mut(self.channels).enumerate() {
            let position = self.position + index as f64 * step;
            let whole = position as usize;
            if !copies {
                self.choose_filter(position - whole as f64);
            }
            for (sample, plane) in frame
                .iter_mut()
                .zip(self.planes.chunks_exact(self.capacity))
            {
                *sample = match copies {
                    true => plane[whole],
                    false => dot(&self.filter, &plane[whole + 1 - self.taps / 2..]),
                };
            }
        }
        self.position += frames as f64 * step;
        let spent = self.position as usize + 1 - self.taps / 2;
        for plane in self.planes.chunks_exact_mut(self.capacity) {
            plane.copy_within(spent..self.held, 0);
        }
        (self.held, self.position) = (self.held - spent, self.position - spent as f64);
    }

    /// Reads from the ring until the planes hold this many frames.
    fn take_in(&mut self, ring: &mut HeapCons<f32>, frames: usize) {
        let incoming = &mut self.incoming[..frames.saturating_sub(self.held) * self.channels];
        ring.pop_slice(incoming);
        for (index, plane) in self.planes.chunks_exact_mut(self.capacity).enumerate() {
            let frames = incoming.chunks_exact(self.channels);
            for (sample, frame) in plane[self.held..].iter_mut().zip(frames) {
                *sample = frame[index];
            }
        }
        self.held = self.held.max(frames);
    }

    fn choose_filter(&mut self, fraction: f64) {
        let place = fraction * PHASES as f64;
        let (phase, share) = (place as usize, (place - (place as usize) as f64) as f32);
        let (below, above) = self.filters[phase * self.taps..].split_at(self.taps);
        for ((tap, below), above) in self.filter.iter_mut().zip(below).zip(above) {
            *tap = below + share * (above - below);
        }
    }
}

/// Separate sums for each lane let the compiler vectorise it.
fn dot(filter: &[f32], samples: &[f32]) -> f32 {
    let mut sums = [0.0; LANES];
    for (taps, samples) in filter
        .as_chunks::<LANES>()
        .0
        .iter()
        .zip(samples.as_chunks::<LANES>().0)
    {
        for lane in 0..LANES {
            sums[lane] += taps[lane] * samples[lane];
        }
    }
    sums.iter().sum()
}

/// A low-pass at `1 / stretch` of Nyquist, `offset` frames from its centre.
fn lowpass(offset: f64, stretch: f64, taps: usize) -> f64 {
    windowed_sinc(offset / stretch, taps as f64 / 2.0 / stretch, KAISER_BETA) / stretch
}
