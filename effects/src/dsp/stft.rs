//! A short-time Fourier transform that spreads its work over callbacks, and adds no latency for it.
//!
//! A frame's output is due as soon as its last sample is in, which leaves no time to work. But the
//! window all but hides both ends of a frame. So a *draft* is made without the last few samples,
//! while those come in, and gives the first few of the output. While these play, the whole frame
//! is worked out, and gives the rest. In `pitch`, the draft changes the sound by about −80 dB.

use std::f64::consts::TAU;
use std::ops::Range;

use baton_engine::{Block, Controls, Error, Port, Stage, State};

use super::delay_line::DelayLine;
use super::fourier::real::{self, RealTransform, Spectrum};
use super::resources::{FirstReset, OutOfMemory, Resources};
use super::schedule::{Schedule, Task};
use super::simd::{Kernels, vectorised};

/// Windows that cover each sample.
const OVERLAP: usize = 4;
/// What the overlapping squares of a Hann window add up to.
const OVERLAP_GAIN: f64 = 0.375 * OVERLAP as f64;
/// A draft lacks one part in this many of a hop. With more, it is truer and its callbacks busier.
const HOP_PARTS: usize = 5;
/// The most samples that go into or out of the delay line at once.
const RUN: usize = 256;

/// How a stream is cut into frames, each under a Hann window.
#[derive(Clone, Copy)]
pub(crate) struct Framing {
    pub(crate) hop: usize,
    /// The samples in a window, and so the latency.
    pub(crate) length: usize,
    /// The same with its padding: what a [`RealTransform`] takes.
    pub(crate) size: usize,
}

impl Framing {
    /// Windows of about `length` samples, each padded to the size that `pad` gives for it.
    pub(crate) fn new(length: usize, pad: impl FnOnce(usize) -> usize) -> Self {
        let hop = length / OVERLAP;
        Self {
            hop,
            length: hop * OVERLAP,
            size: pad(hop * OVERLAP),
        }
    }

    /// The samples that a draft lacks, and so the time that it or the whole frame may take.
    fn edge(self) -> usize {
        self.hop.div_ceil(HOP_PARTS)
    }

    /// Where a sample of the window lies in the transform, whose time 0 is the window's middle.
    fn place(self, sample: usize) -> usize {
        (sample + self.size - self.length / 2) % self.size
    }
}

/// What is done to each frame's spectra. Every frame goes through twice, first as a draft.
pub(crate) trait Spectral: Send + 'static {
    type Step: Copy + Send;

    /// The work that makes the outputs from the inputs.
    fn tasks(&self) -> Vec<Task<Self::Step>>;

    /// Readies it for a frame, whose last sample is at this position in the stream.
    fn begin(&mut self, controls: &Controls, position: u64);

    fn input(&mut self, channel: usize) -> Spectrum<'_>;

    /// Does these units of a step. It must leave what earlier frames have left as it is.
    fn work(&mut self, step: Self::Step, units: Range<usize>);

    fn output(&mut self, channel: usize) -> Spectrum<'_>;

    /// Makes this frame, which was no draft, the one that the next follows.
    fn commit(&mut self);

    /// Forgets all frames.
    fn reset(&mut self);
}

#[derive(Clone, Copy)]
enum Step<T> {
    /// Takes in samples of a channel's window, all within one hop.
    Window(usize),
    Pad,
    Forward(usize, real::Step),
    Spectral(T),
    Back(usize, real::Step),
    /// Adds samples of the window to a channel's output, all within one hop.
    Add(usize),
}

/// The parts of a hop.
#[derive(Clone, Copy)]
enum Phase {
    Draft,
    Whole,
    Rest,
}

struct Stft<T: Spectral> {
    kernels: Kernels,
    framing: Framing,
    spectral: T,
    transform: RealTransform,
    window: Box<[f32]>,
    input: DelayLine,
    /// For each channel, a ring of a window's length in which the frames are summed.
    sums: Box<[f32]>,
    /// Where in the ring the next sample comes from, and where the present frame starts.
    played: usize,
    start: usize,
    /// Set until a frame has been written over what the ring held before the reset.
    stale: bool,
    first_reset: FirstReset,
    /// For the draft and for the whole frame.
    schedules: [Schedule<Step<T::Step>>; 2],
}

/// A stage that passes every frame of its input through `spectral`.
pub(crate) fn stage<T: Spectral>(
    resources: Resources<'_>,
    framing: Framing,
    spectral: T,
) -> Result<Stage, OutOfMemory> {
    let (Framing { length, size, .. }, edge) = (framing, framing.edge());
    let channels = resources.format.channels;
    let transform = RealTransform::new(resources, size)?;
    let mut window = resources.buffer(length)?;
    let height = (transform.gain() * OVERLAP_GAIN).sqrt().recip();
    for (sample, weight) in window.iter_mut().enumerate() {
        *weight = (height * (0.5 - 0.5 * (TAU * sample as f64 / length as f64).cos())) as f32;
    }
    let schedule = |(taken, given): (Range<usize>, Range<usize>)| {
        let by_hop = |step, samples: &Range<usize>| {
            let Range { start, end } = *samples;
            let hops = (0..length).step_by(framing.hop);
            hops.map(move |at| Task::new(step, start.max(at)..end.min(at + framing.hop), 0.5))
        };
        let mut tasks = Vec::new();
        for channel in 0..channels {
            tasks.extend(by_hop(Step::Window(channel), &taken));
            tasks.push(Task::new(
                Step::Pad,
                taken.end - length / 2..framing.place(0),
                0.2,
            ));
            let there = transform.tasks();
            tasks.extend(there.map(|task| task.map(|step| Step::Forward(channel, step))));
        }
        tasks.extend(
            spectral
                .tasks()
                .into_iter()
                .map(|task| task.map(Step::Spectral)),
        );
        for channel in 0..channels {
            let back = transform.tasks().rev();
            tasks.extend(back.map(|task| task.map(|step| Step::Back(channel, step))));
            tasks.extend(by_hop(Step::Add(channel), &given));
        }
        Schedule::new(tasks, edge)
    };
    let stft = Stft {
        schedules: [(0..length - edge, 0..edge), (0..length, edge..length)].map(schedule),
        kernels: resources.kernels,
        framing,
        spectral,
        transform,
        window,
        input: DelayLine::new(resources, channels, length + edge, RUN)?,
        sums: resources.buffer(channels * length)?,
        played: 0,
        start: 0,
        stale: true,
        first_reset: FirstReset::default(),
    };
    Ok(Stage::coroutine(stft, move |port| run(port, framing)).with_latency(length))
}

/// Goes through the phases of each hop, and suspends wherever a block runs out.
async fn run<T: Spectral>(mut port: Port<Stft<T>>, framing: Framing) -> Result<Block, Error> {
    let mut block = port.receive().await;
    let (hop, edge) = (framing.hop, framing.edge());
    let (mut phase, mut length, mut done) = (Phase::Rest, hop - edge, 0);
    loop {
        let mut elapsed = 0;
        while elapsed < length {
            if done == block.frames() {
                (block, done) = (port.pass(block).await, 0);
            }
            let frames = (length - elapsed).min(block.frames() - done).min(RUN);
            port.with(|stft, _| {
                stft.work(phase, elapsed, frames);
                stft.trade(&mut block, done..done + frames, phase);
            })
            .await;
            (elapsed, done) = (elapsed + frames, done + frames);
        }
        let last = block.position() + done as u64 - 1;
        (phase, length) = port
            .with(|stft, controls| stft.follow(phase, controls, last))
            .await;
    }
}

impl<T: Spectral> Stft<T> {
    /// Ends a phase at position `last`, and gives the next with its length.
    fn follow(&mut self, phase: Phase, controls: &Controls, last: u64) -> (Phase, usize) {
        let (Framing { hop, length, .. }, edge) = (self.framing, self.framing.edge());
        match phase {
            Phase::Rest => {
                self.start = (self.played + edge) % length;
                self.schedules.iter_mut().for_each(Schedule::restart);
                self.spectral.begin(controls, last + edge as u64);
                (Phase::Draft, edge)
            }
            Phase::Draft => {
                self.spectral.begin(controls, last);
                (Phase::Whole, edge)
            }
            Phase::Whole => {
                self.spectral.commit();
                self.stale = false;
                (Phase::Rest, hop - 2 * edge)
            }
        }
    }

    /// Does the share of a phase's work that goes with `frames` more frames.
    #[inline(never)]
    fn work(&mut self, phase: Phase, elapsed: usize, frames: usize) {
        let (schedule, age) = match phase {
            Phase::Draft => (0, self.framing.length + elapsed - self.framing.edge()),
            Phase::Whole => (1, self.framing.length + elapsed),
            Phase::Rest => return,
        };
        while let Some((step, units)) = self.schedules[schedule].next(elapsed + frames) {
            match step {
                Step::Window(channel) => self.take(channel, units, age),
                Step::Pad => self.transform.samples[units].fill(0.0),
                Step::Forward(channel, step) => {
                    self.transform
                        .run::<false>(step, units, self.spectral.input(channel))
                }
                Step::Spectral(step) => self.spectral.work(step, units),
                Step::Back(channel, step) => {
                    self.transform
                        .run::<true>(step, units, self.spectral.output(channel))
                }
                Step::Add(channel) => self.add(channel, units),
            }
        }
    }

    /// `age` is how long ago the window's first sample came in.
    #[inline(never)]
    fn take(&mut self, channel: usize, samples: Range<usize>, age: usize) {
        let padded = &mut self.transform.samples[self.framing.place(samples.start)..];
        let runs = self.window[samples.clone()]
            .chunks(RUN)
            .zip(padded.chunks_mut(RUN));
        vectorised!(self.kernels, _simd => {
            for ((weights, padded), first) in runs.zip(samples.step_by(RUN)) {
                let input = self.input.read(channel, age - first);
                for ((padded, weight), sample) in padded.iter_mut().zip(weights).zip(input) {
                    *padded = weight * sample;
                }
            }
        });
    }

    #[inline(never)]
    fn add(&mut self, channel: usize, samples: Range<usize>) {
        let length = self.framing.length;
        let at = channel * length + (self.start + samples.start) % length;
        let sums = &mut self.sums[at..][..samples.len()];
        if self.stale {
            sums.fill(0.0);
        }
        let padded = &self.transform.samples[self.framing.place(samples.start)..];
        let weights = &self.window[samples];
        vectorised!(self.kernels, _simd => {
            for ((sum, weight), sample) in sums.iter_mut().zip(weights).zip(padded) {
                *sum += weight * sample;
            }
        });
    }

    /// Replaces these frames of input by output, all within one phase.
    #[inline(never)]
    fn trade(&mut self, block: &mut Block, frames: Range<usize>, phase: Phase) {
        let silent = self.stale && !matches!(phase, Phase::Whole);
        let rings = self.sums.chunks_exact_mut(self.framing.length);
        for (index, (channel, ring)) in block.channels_mut().zip(rings).enumerate() {
            let run = &mut channel[frames.clone()];
            self.input.write(index, run);
            if silent {
                run.fill(0.0);
            } else {
                let sums = &mut ring[self.played..][..run.len()];
                run.copy_from_slice(sums);
                sums.fill(0.0);
            }
        }
        self.input.advance(frames.len());
        self.played += frames.len();
        if self.played == self.framing.length {
            self.played = 0;
        }
    }
}

impl<T: Spectral> State for Stft<T> {
    fn reset(&mut self) {
        if self.first_reset.take() {
            self.sums.fill(0.0);
        }
        self.input.reset();
        self.spectral.reset();
        (self.played, self.stale) = (0, true);
    }
}
