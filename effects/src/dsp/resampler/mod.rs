//! Conversion between two fixed rates, in double precision. It allocates, so it is for offline use.

mod any_ratio;
mod interpolator;

use std::fmt;

use rubato::audioadapter_buffers::direct::SequentialSliceOfVecs;
use rubato::{Fft, FixedSync, Resampler as _, WindowFunction};

use any_ratio::AnyRatio;

/// The filter's least length at the lower rate. It leaves the response flat to 96% of Nyquist.
const MIN_TAPS: usize = 1024;
/// A transform whose length has a larger prime factor is slower than [`AnyRatio`].
const FAST_FACTORS: [usize; 5] = [2, 3, 5, 7, 11];

/// How much a [`Resampler`] converts at once.
#[derive(Clone, Copy, Debug)]
pub struct ResamplerStep(Step);

#[derive(Clone, Copy, Debug)]
enum Step {
    /// The frames that one transform takes and gives. Its filter is as long.
    ///
    /// Each is an even number of the rates' common periods, which puts the filter's centre on a
    /// frame at both rates. The two ways to round give slightly different filters, and so different
    /// samples.
    Periods { input: usize, output: usize },
    /// For rates whose common period is long, or transforms slowly, such as 44,101 and 48,000 Hz.
    AnyRatio { from: u32, to: u32 },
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
        let (input, output) = ((from / divisor) as usize, (to / divisor) as usize);
        let periods = round(MIN_TAPS.div_ceil(input.min(output)));
        Self(
            if input.min(output) <= MIN_TAPS && is_fast(input) && is_fast(output) {
                Step::Periods {
                    input: periods * input,
                    output: periods * output,
                }
            } else {
                Step::AnyRatio { from, to }
            },
        )
    }
}

fn is_fast(mut length: usize) -> bool {
    for factor in FAST_FACTORS {
        while length.is_multiple_of(factor) {
            length /= factor;
        }
    }
    length == 1
}

enum Method {
    Periods(Fft<f64>),
    AnyRatio(AnyRatio),
}

/// Converts planar audio a step at a time.
pub struct Resampler {
    method: Method,
    step: ResamplerStep,
    input: Vec<Vec<f64>>,
    output: Vec<Vec<f64>>,
}

impl Resampler {
    /// A converter at rest.
    pub fn new(step: ResamplerStep, channels: usize) -> Self {
        let (method, frames) = match step.0 {
            Step::Periods { input, output } => {
                let window = WindowFunction::BlackmanHarris2;
                let fft =
                    Fft::new_custom(input, output, input, 1, channels, window, FixedSync::Both);
                (Method::Periods(fft.expect("a step is never empty")), input)
            }
            Step::AnyRatio { from, to } => (
                Method::AnyRatio(AnyRatio::new(from, to, channels)),
                AnyRatio::step(from, to),
            ),
        };
        Self {
            method,
            step,
            input: vec![vec![0.0; frames]; channels],
            output: vec![Vec::new(); channels],
        }
    }

    /// By how many of its own frames the output lags.
    pub fn delay(&self) -> usize {
        match &self.method {
            Method::Periods(fft) => fft.output_delay(),
            Method::AnyRatio(converter) => converter.delay(),
        }
    }

    /// Where the next step's input goes.
    pub fn input(&mut self) -> &mut [Vec<f64>] {
        &mut self.input
    }

    /// Converts the first `frames` of the input, followed by silence to the end of the step.
    pub fn convert(&mut self, frames: usize) {
        for channel in &mut self.input {
            channel[frames..].fill(0.0);
        }
        match &mut self.method {
            Method::Periods(fft) => transform(fft, &self.input, &mut self.output),
            Method::AnyRatio(converter) => converter.convert(&self.input, &mut self.output),
        }
    }

    /// What the latest step gave: nothing before the first. Its length may vary by a few frames.
    pub fn output(&self) -> &[Vec<f64>] {
        &self.output
    }
}

fn transform(fft: &mut Fft<f64>, input: &[Vec<f64>], output: &mut [Vec<f64>]) {
    const SIZED: &str = "the buffers hold a step";
    let (channels, frames) = (input.len(), fft.output_frames_next());
    output
        .iter_mut()
        .for_each(|plane| plane.resize(frames, 0.0));
    let input = SequentialSliceOfVecs::new(input, channels, fft.input_frames_next());
    let output = SequentialSliceOfVecs::new_mut(output, channels, frames);
    fft.process_into_buffer(&input.expect(SIZED), &mut output.expect(SIZED), None)
        .expect(SIZED);
}

impl fmt::Debug for Resampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Resampler({:?})", self.step)
    }
}

/// Whole channels at another rate, with no shift in time. They grow by the filter's ringing.
pub(crate) fn resample(channels: &[Vec<f32>], from: u32, to: u32) -> Vec<Vec<f32>> {
    let step = ResamplerStep::shortest(from, to);
    let (from, to) = (from as usize, to as usize);
    let convert = |channel: &Vec<f32>| {
        let mut resampler = Resampler::new(step, 1);
        let delay = resampler.delay();
        let end = delay + (channel.len() * to).div_ceil(from) + MIN_TAPS / 2 * to / from.min(to);
        let (mut rest, mut output) = (&channel[..], Vec::new());
        while output.len() < end {
            let input = &mut resampler.input()[0];
            let chunk;
            (chunk, rest) = rest.split_at(input.len().min(rest.len()));
            for (wide, &sample) in input.iter_mut().zip(chunk) {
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

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    /// Whole hertz, so that the phase is exact however far in.
    fn sine(hertz: u32, rate: u32, frame: usize) -> f64 {
        let turns = u64::from(hertz) * frame as u64 % u64::from(rate);
        (TAU * turns as f64 / f64::from(rate)).sin()
    }

    /// Each tone's largest error in dB, once its onset has rung out, against `gain` times itself.
    fn errors_db(from: u32, to: u32, tones: &[u32], gain: f64) -> Vec<f64> {
        let mut resampler = Resampler::new(ResamplerStep::fastest(from, to), tones.len());
        let settled = 4 * resampler.delay();
        let (mut taken, mut outputs) = (0, vec![Vec::new(); tones.len()]);
        while outputs[0].len() < settled + 20_000 {
            let input = resampler.input();
            for (plane, &hertz) in input.iter_mut().zip(tones) {
                for (frame, sample) in plane.iter_mut().enumerate() {
                    *sample = sine(hertz, from, taken + frame);
                }
            }
            let frames = input[0].len();
            resampler.convert(frames);
            taken += frames;
            for (all, step) in outputs.iter_mut().zip(resampler.output()) {
                all.extend_from_slice(step);
            }
        }
        let error = |(output, &hertz): (&Vec<f64>, &u32)| {
            let want = |frame| gain * sine(hertz, to, frame - resampler.delay());
            let errors = (settled..output.len()).map(|frame| (output[frame] - want(frame)).abs());
            20.0 * errors.max_by(f64::total_cmp).unwrap().log10()
        };
        outputs.iter().zip(tones).map(error).collect()
    }

    const RATES: [(u32, u32); 12] = [
        (44_100, 48_000),
        (48_000, 44_100),
        (44_101, 48_000),
        (48_000, 44_101),
        (47_999, 48_000),
        (48_001, 48_000),
        (47_952, 48_000),
        (44_101, 88_203),
        (96_001, 48_000),
        (1001, 768_000),
        (8001, 768_000),
        (767_999, 8000),
    ];

    #[test]
    fn sines_come_out_as_sines_at_any_pair_of_rates() {
        for (from, to) in RATES {
            let tones = [1, 23, 50, 77, 90, 95, 96].map(|percent| from.min(to) * percent / 200);
            let errors = errors_db(from, to, &tones, 1.0);
            assert!(
                errors.iter().all(|&db| db < -180.0),
                "{from} to {to}: {errors:.0?}"
            );
        }
    }

    #[test]
    fn a_clip_at_an_odd_rate_keeps_its_place_and_level() {
        let pulse = |rate: u32| -> Vec<f32> {
            let at =
                |frame| (-((f64::from(frame) / f64::from(rate) - 0.1) * 5e3).powi(2)).exp() as f32;
            (0..rate / 5).map(at).collect()
        };
        for (from, to) in [(44_101, 48_000), (48_000, 44_101)] {
            let (got, want) = (resample(&[pulse(from)], from, to).remove(0), pulse(to));
            assert!((want.len()..want.len() + MIN_TAPS).contains(&got.len()));
            assert!(
                got.iter()
                    .zip(want)
                    .all(|(got, want)| (got - want).abs() < 2e-7)
            );
        }
    }

    #[test]
    fn nothing_above_the_new_nyquist_folds_back() {
        for (from, to) in RATES.into_iter().filter(|(from, to)| *from > to + 100) {
            let tones = [0, 1, 2, 3, 10, 30, 50, 70, 99]
                .map(|percent| to / 2 + 1 + (from - to) * percent / 200);
            let errors = errors_db(from, to, &tones, 0.0);
            assert!(
                errors.iter().all(|&db| db < -155.0),
                "{from} to {to}: {errors:.0?}"
            );
        }
    }
}
