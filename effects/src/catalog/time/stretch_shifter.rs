//! Shifts the pitch by stretching the sound, and playing that back to its own length.
//!
//! While one hop of the stretched sound plays, the vocoder makes the next, at the same pace.

use baton_engine::{Block, Controls, Error, Port, Stage, State};
use fearless_simd::prelude::*;

use crate::dsp::aligned::Aligned;
use crate::dsp::fir::windowed_sinc;
use crate::dsp::resources::{OutOfMemory, Resources};
use crate::dsp::schedule::Schedule;
use crate::dsp::simd::{Kernels, vectorised};
use crate::dsp::stretch::vocoder::{REACH, RUN, STRAY, Step, Vocoder};

/// The resampler's filter is flat to 91% of Nyquist, and its images of that are 85 dB down.
const TAPS: usize = 64;
const BETA: f64 = 8.5;
/// Its taps are kept for this many places between two samples, and blended between those.
const PLACES: usize = 64;
/// The most frames that one stretched sample lasts: two octaves down.
const SLOWEST: usize = 4;

struct StretchShifter {
    kernels: Kernels,
    vocoder: Vocoder,
    schedule: Schedule<Step>,
    /// The index of the parameter that gives the semitones.
    param: usize,
    hop: usize,
    taps: Aligned<f32>,
    /// For each channel, the end of the last hop and the hop that plays.
    playing: Box<[f32]>,
    /// The stretched samples that go to a frame: in the hop that plays, and in the next.
    ratio: f64,
    next_ratio: f64,
    /// Where in the hop its first frame fell, and how many frames it has given and will give.
    start: f64,
    played: usize,
    length: usize,
}

/// A grain is begun two hops before its middle plays, and needs the input well beyond that middle.
fn latency(hop: usize) -> usize {
    SLOWEST * (2 * hop + TAPS / 2) + (REACH + STRAY) * hop + 1
}

/// How long before its middle plays that a hop's shift is read, when it is near none.
fn notice(hop: usize) -> usize {
    3 * hop / 2
}

pub(super) fn stage(
    resources: Resources<'_>,
    hop: usize,
    param: usize,
    keeps_formants: bool,
) -> Result<Stage, OutOfMemory> {
    let latency = latency(hop);
    let vocoder = Vocoder::new(resources, hop, latency + 2 * SLOWEST * hop)?
        .before_resampling(resources, keeps_formants)?;
    let mut taps = Aligned::new(resources, (PLACES + 1) * TAPS)?;
    for (index, tap) in taps.iter_mut().enumerate() {
        let place = (TAPS / 2 - 1) as f64 + (index / TAPS) as f64 / PLACES as f64;
        *tap = windowed_sinc((index % TAPS) as f64 - place, (TAPS / 2) as f64, BETA) as f32;
    }
    let shifter = StretchShifter {
        kernels: resources.kernels,
        schedule: Schedule::new(vocoder.tasks(), hop),
        vocoder,
        param,
        hop,
        taps,
        playing: resources.buffer(resources.format.channels * (TAPS - 1 + hop))?,
        ratio: 1.0,
        next_ratio: 1.0,
        start: 0.0,
        played: 0,
        length: 0,
    };
    Ok(Stage::coroutine(shifter, run)
        .with_latency(latency)
        .with_param_latency(param, latency - notice(hop)))
}

async fn run(mut port: Port<StretchShifter>) -> Result<Block, Error> {
    let mut block = port.receive().await;
    loop {
        port.with(|shifter, controls| shifter.process(&mut block, controls))
            .await;
        block = port.pass(block).await;
    }
}

impl StretchShifter {
    fn process(&mut self, block: &mut Block, controls: &Controls) {
        let mut done = 0;
        while done < block.frames() {
            if self.played == self.length {
                self.turn_over(controls, block.position() + done as u64);
            }
            let frames = RUN
                .min(self.length - self.played)
                .min(block.frames() - done);
            for (channel, samples) in block.channels_mut().enumerate() {
                let run = &mut samples[done..][..frames];
                self.vocoder.write(channel, run);
                vectorised!(self.kernels, simd => self.resample(simd, channel, run));
            }
            self.vocoder.advance(frames);
            (self.played, done) = (self.played + frames, done + frames);
            let progress = self.played as u64 * self.hop as u64 / self.length as u64;
            while let Some((step, units)) = self.schedule.next(progress as usize) {
                self.vocoder.work(step, units);
            }
        }
    }

    /// Starts to play the hop just made, at this position in the stream, and to make the next.
    #[inline(never)]
    fn turn_over(&mut self, controls: &Controls, position: u64) {
        let hop = self.hop as f64;
        // The first hop is silent, whatever its ratio.
        if self.length > 0 {
            let rows = self.playing.chunks_exact_mut(TAPS - 1 + self.hop);
            for (channel, playing) in rows.enumerate() {
                playing.copy_within(self.hop.., 0);
                playing[TAPS - 1..].copy_from_slice(self.vocoder.output(channel));
            }
            self.start = (self.place(self.length) - hop).max(0.0);
        }
        self.ratio = self.next_ratio;
        let span = (hop - self.start) / self.ratio;
        (self.played, self.length) = (0, span.ceil() as usize);
        let middle = position + (1.5 * span) as u64;
        let semitones = controls.at(self.param, middle.saturating_sub(notice(self.hop) as u64));
        self.next_ratio = (semitones / 12.0).exp2();
        let wait = span + (hop + (TAPS / 2) as f64) / self.next_ratio;
        let due = (self.vocoder.received() - latency(self.hop) as i64) as f64 + wait;
        self.vocoder.begin(due, self.next_ratio.recip());
        self.schedule.restart();
    }

    /// Where in the hop one of its frames falls.
    #[inline(always)]
    fn place(&self, frame: usize) -> f64 {
        self.start + frame as i32 as f64 * self.ratio
    }

    #[inline(always)]
    fn resample<S: Simd>(&self, simd: S, channel: usize, output: &mut [f32]) {
        let (length, lanes) = (TAPS - 1 + self.hop, S::f32s::LEN);
        let (playing, taps) = (&self.playing[channel * length..][..length], &*self.taps);
        for (frame, output) in (self.played..).zip(output) {
            let place = self.place(frame) * PLACES as f64;
            // Rounding may put the last frame at the very end of the hop.
            let whole = (place as i32).min((self.hop * PLACES - 1) as i32);
            let (blend, whole) = ((place - f64::from(whole)) as f32, whole as usize);
            let samples = &playing[whole / PLACES..][..TAPS];
            let taps = &taps[whole % PLACES * TAPS..][..2 * TAPS];
            let [mut early, mut late] = [S::f32s::splat(simd, 0.0); 2];
            for first in (0..TAPS / lanes).map(|vector| vector * lanes) {
                let samples = S::f32s::from_slice(simd, &samples[first..][..lanes]);
                early = samples.mul_add(S::f32s::from_slice(simd, &taps[first..][..lanes]), early);
                late = samples.mul_add(
                    S::f32s::from_slice(simd, &taps[TAPS + first..][..lanes]),
                    late,
                );
            }
            *output = (early + (late - early) * blend).reduce_sum();
        }
    }
}

impl State for StretchShifter {
    fn reset(&mut self) {
        self.vocoder.reset();
        self.playing.fill(0.0);
        (self.next_ratio, self.start, self.played, self.length) = (1.0, 0.0, 0, 0);
    }
}
