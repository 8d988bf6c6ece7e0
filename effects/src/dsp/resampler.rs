//! Conversion between two fixed rates, in double precision. It allocates, so it is for offline use.

use std::fmt;

use rubato::audioadapter_buffers::direct::SequentialSliceOfVecs;
use rubato::{Fft, FixedSync, Resampler as _, WindowFunction};

/// The filter's least length at the lower rate. It leaves the response flat to 96% of Nyquist.
const MIN_TAPS: usize = 1024;

/// The frames that a [`Resampler`] takes and gives at once. Its filter is as long.
///
/// Each is an even number of the rates' common periods, which puts the filter's centre on a frame
/// at both rates. The two ways to round give slightly different filters, and so different samples.
#[derive(Clone, Copy, Debug)]
pub struct ResamplerStep {
    /// Frames at the first rate.
    pub input: usize,
    /// Frames at the second.
    pub output: usize,
}

impl ResamplerStep {
    /// The shortest step, which rings least.
    pub(crate) fn shortest(from: u32, to: u32) -> Self {
        Self::rounded(from, to, |periods| periods.next_multiple_of(2))
    }

    /// A power of two of periods, which transforms fastest. Panics if a rate is 0.
    pub fn fastest(from: u32, to: u32) -> Self {
        Self::rounded(from, to, |periods| periods.next_power_of_two().max(2))
    }

    fn rounded(from: u32, to: u32, round: fn(usize) -> usize) -> Self {
        let (mut divisor, mut rest) = (from, to);
        while rest > 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        let (from, to) = ((from / divisor) as usize, (to / divisor) as usize);
        let periods = round(MIN_TAPS.div_ceil(from.min(to)));
        Self {
            input: periods * from,
            output: periods * to,
        }
    }
}

/// Converts planar audio a step at a time.
pub struct Resampler {
    fft: Fft<f64>,
    step: ResamplerStep,
    input: Vec<Vec<f64>>,
    output: Vec<Vec<f64>>,
}

impl Resampler {
    /// A converter at rest.
    pub fn new(step: ResamplerStep, channels: usize) -> Self {
        let ResamplerStep { input, output } = step;
        let window = WindowFunction::BlackmanHarris2;
        let fft = Fft::new_custom(input, output, input, 1, channels, window, FixedSync::Both);
        Self {
            fft: fft.expect("a step is never empty"),
            step,
            input: vec![vec![0.0; input]; channels],
            output: vec![vec![0.0; output]; channels],
        }
    }

    /// By how many of its own frames the output lags.
    pub fn delay(&self) -> usize {
        self.fft.output_delay()
    }

    /// Where the next step's input goes.
    pub fn input(&mut self) -> &mut [Vec<f64>] {
        &mut self.input
    }

    /// Converts the first `frames` of the input, followed by silence to the end of the step.
    pub fn convert(&mut self, frames: usize) {
        const SIZED: &str = "the buffers hold a step";
        for channel in &mut self.input {
            channel[frames..].fill(0.0);
        }
        let (channels, step) = (self.input.len(), self.step);
        let input = SequentialSliceOfVecs::new(&self.input, channels, step.input);
        let output = SequentialSliceOfVecs::new_mut(&mut self.output, channels, step.output);
        self.fft
            .process_into_buffer(&input.expect(SIZED), &mut output.expect(SIZED), None)
            .expect(SIZED);
    }

    /// What the latest step gave.
    pub fn output(&self) -> &[Vec<f64>] {
        &self.output
    }
}

impl fmt::Debug for Resampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Resampler({:?})", self.step)
    }
}

/// Whole channels at another rate, with no shift in time. They grow by the filter's ringing.
pub(crate) fn resample(channels: &[Vec<f32>], from: u32, to: u32) -> Vec<Vec<f32>> {
    let step = ResamplerStep::shortest(from, to);
    let mut resampler = Resampler::new(step, 1);
    let (from, to, delay) = (from as usize, to as usize, resampler.delay());
    let convert = |channel: &Vec<f32>| {
        let end = delay + (channel.len() * to).div_ceil(from) + MIN_TAPS / 2 * to / from.min(to);
        let (mut chunks, mut output) = (channel.chunks(step.input), Vec::new());
        resampler.fft.reset();
        while output.len() < end {
            let chunk = chunks.next().unwrap_or_default();
            for (wide, &sample) in resampler.input[0].iter_mut().zip(chunk) {
                *wide = f64::from(sample);
            }
            resampler.convert(chunk.len());
            output.extend_from_slice(&resampler.output[0]);
        }
        // What rings before the start cannot be played, but a sharp onset needs it for its level.
        output[delay] += output[..delay].iter().sum::<f64>();
        output[delay..end].iter().map(|&wide| wide as f32).collect()
    };
    channels.iter().map(convert).collect()
}
