//! Raises the sample rate by a whole factor and brings it back, in a whole number of frames.
//!
//! The filters have linear phase. The way down is flat to 0.45 of the lower rate and 90 dB down
//! from half of it, so nothing folds back, even above the audible band.

use super::delay_line::DelayLine;
use super::fir::{OVERREAD, correlate, correlate_onto, windowed_sinc};
use super::resources::{OutOfMemory, Resources};
use super::simd::Kernels;

/// A step's two filters. Reaches are each way, in frames of its lower rate.
#[derive(Clone, Copy)]
struct Filters {
    up_reach: usize,
    down_reach: usize,
    /// Where the way down is 6 dB down, as a share of the lower rate's Nyquist frequency.
    cutoff: f64,
    beta: f64,
}

/// Next to the audio's own rate, where the band's edge is close.
const STEEP: Filters = Filters {
    up_reach: 32,
    down_reach: 58,
    cutoff: 0.949,
    beta: 9.2,
};
/// From twice that rate on, where an octave is free.
const GENTLE: Filters = Filters {
    up_reach: 8,
    down_reach: 8,
    cutoff: 1.0,
    beta: 11.0,
};

/// One change of rate, as polyphase filters.
struct Step {
    kernels: Kernels,
    ratio: usize,
    /// Each phase's taps in turn. The way up has none for phase 0, which is the input itself.
    up_taps: Box<[f32]>,
    down_taps: Box<[f32]>,
    up_length: usize,
    down_length: usize,
    input: DelayLine,
    /// Each phase of each channel of the faster signal.
    phases: DelayLine,
    phase: Box<[f32]>,
}

impl Step {
    /// `padding` delays the way down by that many of the faster frames.
    fn new(
        resources: Resources<'_>,
        filters: Filters,
        ratio: usize,
        block: usize,
        outputs: usize,
        padding: usize,
    ) -> Result<Self, OutOfMemory> {
        let Filters {
            up_reach,
            down_reach,
            cutoff,
            beta,
        } = filters;
        let (up_length, down_length) = (2 * up_reach, 2 * down_reach + 1 + padding.div_ceil(ratio));
        let mut up_taps = resources.buffer((ratio - 1) * up_length)?;
        for (taps, phase) in up_taps.chunks_exact_mut(up_length).zip(1..) {
            let centre = (up_reach - 1) as f64 + f64::from(phase) / ratio as f64;
            fill_taps(taps, 1.0, |tap| {
                windowed_sinc(tap - centre, up_reach as f64, beta)
            });
        }
        let mut down_taps = resources.buffer(ratio * down_length)?;
        for (phase, taps) in down_taps.chunks_exact_mut(down_length).enumerate() {
            let centre =
                (down_length - 1 - down_reach) as f64 - (phase + padding) as f64 / ratio as f64;
            fill_taps(taps, 1.0 / ratio as f64, |tap| {
                windowed_sinc((tap - centre) * cutoff, down_reach as f64 * cutoff, beta)
            });
        }
        let inputs = resources.format.channels;
        Ok(Self {
            kernels: resources.kernels,
            ratio,
            up_taps,
            down_taps,
            up_length,
            down_length,
            input: DelayLine::new(resources, inputs, up_length, block + up_length + OVERREAD)?,
            phases: DelayLine::new(
                resources,
                outputs * ratio,
                down_length,
                block + down_length + OVERREAD,
            )?,
            phase: resources.buffer(block)?,
        })
    }

    /// Leaves one phase of the input that was last written in `self.phase`.
    fn interpolate(&mut self, channel: usize, phase: usize, frames: usize) {
        let past = self.input.read(channel, self.up_length - 1);
        let output = &mut self.phase[..frames];
        if phase == 0 {
            output.copy_from_slice(&past[self.up_length / 2 - 1..][..frames]);
        } else {
            let taps = &self.up_taps[(phase - 1) * self.up_length..][..self.up_length];
            correlate(self.kernels, taps, past, output);
        }
    }

    /// Adds the share of the output that comes from the phase in `self.phase`.
    fn decimate(&mut self, channel: usize, phase: usize, output: &mut [f32]) {
        let line = channel * self.ratio + phase;
        self.phases.write(line, &self.phase[..output.len()]);
        let taps = &self.down_taps[phase * self.down_length..][..self.down_length];
        let filter = if phase == 0 {
            correlate
        } else {
            correlate_onto
        };
        filter(
            self.kernels,
            taps,
            self.phases.read(line, self.down_length - 1),
            output,
        );
    }

    /// Fills `output` from the input that was last written.
    fn up(&mut self, channel: usize, output: &mut [f32]) {
        for phase in 0..self.ratio {
            self.interpolate(channel, phase, output.len() / self.ratio);
            for (frame, &sample) in output.chunks_exact_mut(self.ratio).zip(&self.phase) {
                frame[phase] = sample;
            }
        }
    }

    fn down(&mut self, channel: usize, input: &[f32], output: &mut [f32]) {
        for phase in 0..self.ratio {
            for (sample, frame) in self.phase.iter_mut().zip(input.chunks_exact(self.ratio)) {
                *sample = frame[phase];
            }
            self.decimate(channel, phase, output);
        }
    }

    /// A curve has no memory, so it can take the phases one by one, never interleaved.
    fn shape(&mut self, channel: usize, samples: &mut [f32], curve: &dyn Fn(&mut [f32])) {
        self.input.write(channel, samples);
        for phase in 0..self.ratio {
            self.interpolate(channel, phase, samples.len());
            curve(&mut self.phase[..samples.len()]);
            self.decimate(channel, phase, samples);
        }
    }

    fn advance(&mut self, frames: usize) {
        self.input.advance(frames);
        self.phases.advance(frames);
    }

    fn reset(&mut self) {
        self.input.reset();
        self.phases.reset();
        self.phase.fill(0.0);
    }
}

/// Samples `response` at each tap, scaled to add up to `sum` so that a constant stays one.
fn fill_taps(taps: &mut [f32], sum: f64, response: impl Fn(f64) -> f64) {
    for (index, tap) in taps.iter_mut().enumerate() {
        *tap = response(index as f64) as f32;
    }
    let scale = sum / taps.iter().copied().map(f64::from).sum::<f64>();
    taps.iter_mut()
        .for_each(|tap| *tap = (f64::from(*tap) * scale) as f32);
}

/// Both ways for every channel. An even factor above 2 takes two steps, which is far cheaper.
pub(crate) struct Oversampler {
    first: Step,
    second: Option<Step>,
    /// One channel after the first step, or at the end of the way down.
    between: Box<[f32]>,
    factor: usize,
    latency: usize,
}

impl Oversampler {
    /// For up to `block` frames at once, around work that leaves `outputs` channels and takes
    /// `inner_latency` fast frames.
    pub(crate) fn new(
        resources: Resources<'_>,
        factor: usize,
        block: usize,
        outputs: usize,
        inner_latency: usize,
    ) -> Result<Self, OutOfMemory> {
        let padding = inner_latency.next_multiple_of(factor) - inner_latency;
        let mut latency = STEEP.up_reach + STEEP.down_reach + inner_latency.div_ceil(factor);
        let (first, second) = if Self::takes_two_steps(factor) {
            latency += (GENTLE.up_reach + GENTLE.down_reach) / 2;
            let second = Step::new(resources, GENTLE, factor / 2, 2 * block, outputs, padding)?;
            (
                Step::new(resources, STEEP, 2, block, outputs, 0)?,
                Some(second),
            )
        } else {
            (
                Step::new(resources, STEEP, factor, block, outputs, padding)?,
                None,
            )
        };
        Ok(Self {
            first,
            second,
            between: resources.buffer(2 * block)?,
            factor,
            latency,
        })
    }

    fn takes_two_steps(factor: usize) -> bool {
        factor > 2 && factor.is_multiple_of(2)
    }

    /// The slow frames that the way up takes.
    pub(crate) fn latency_up(factor: usize) -> usize {
        STEEP.up_reach
            + if Self::takes_two_steps(factor) {
                GENTLE.up_reach / 2
            } else {
                0
            }
    }

    /// The slow frames that both ways take, with the work between them.
    pub(crate) fn latency(&self) -> usize {
        self.latency
    }

    pub(crate) fn factor(&self) -> usize {
        self.factor
    }

    /// Fills `samples` from the slow frames at its start.
    pub(crate) fn up(&mut self, channel: usize, samples: &mut [f32]) {
        let frames = samples.len() / self.factor;
        self.first.input.write(channel, &samples[..frames]);
        let Some(second) = &mut self.second else {
            return self.first.up(channel, samples);
        };
        let between = &mut self.between[..2 * frames];
        self.first.up(channel, between);
        second.input.write(channel, between);
        second.up(channel, samples);
    }

    /// Leaves the slow frames at the start of `samples`.
    pub(crate) fn down(&mut self, channel: usize, samples: &mut [f32]) {
        let frames = samples.len() / self.factor;
        if let Some(second) = &mut self.second {
            let between = &mut self.between[..2 * frames];
            second.down(channel, samples, between);
            self.first.down(channel, between, &mut samples[..frames]);
        } else {
            self.first
                .down(channel, samples, &mut self.between[..frames]);
            samples[..frames].copy_from_slice(&self.between[..frames]);
        }
    }

    /// Takes slow frames up, through a curve that has no memory, and down again.
    pub(crate) fn shape(
        &mut self,
        channel: usize,
        samples: &mut [f32],
        curve: &dyn Fn(&mut [f32]),
    ) {
        let Some(second) = &mut self.second else {
            return self.first.shape(channel, samples, curve);
        };
        let between = &mut self.between[..2 * samples.len()];
        self.first.input.write(channel, samples);
        self.first.up(channel, between);
        second.shape(channel, between, curve);
        self.first.down(channel, between, samples);
    }

    /// Moves on, once every channel has been up and down with this many slow frames.
    pub(crate) fn advance(&mut self, frames: usize) {
        self.first.advance(frames);
        self.second
            .iter_mut()
            .for_each(|second| second.advance(2 * frames));
    }

    pub(crate) fn reset(&mut self) {
        self.first.reset();
        self.second.iter_mut().for_each(Step::reset);
        self.between.fill(0.0);
    }
}
