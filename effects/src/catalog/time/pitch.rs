//! A change of pitch at the same speed: the frames of a short-time Fourier transform.

use std::f64::consts::TAU;
use std::sync::Arc;

use baton_engine::{Block, Effect, Error, Stage};
use realfft::num_complex::Complex32;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use super::peak_shifter::{PeakShifter, complex_buffer};
use crate::spec::{Category, EffectSpec, ParamSpec, Problem, Setup, params};

pub(crate) static PITCH: EffectSpec = EffectSpec::new(
    "pitch",
    Category::Time,
    "Shifts the pitch and keeps the speed",
    build,
)
.with_details(
    "A phase vocoder moves each spectral peak with its surroundings (Laroche and Dolson's \
     method), so it takes chords and full mixes. All channels move together, which keeps the \
     stereo image. Formants move with the pitch, and attacks soften. A longer window suits bass \
     and dense chords, a shorter one speech and drums. Peaks are picked, so the least \
     change in its input, such as an earlier stage's rounding at another block size, can change \
     the phases of its output.",
)
.with_example("pitch shift=+7st")
.with_params(PARAMS);

params! {
    const PARAMS, enum Live;
    ParamSpec::semitones("shift", "the interval", -24.0, 24.0) => Shift,
    ParamSpec::ms("window", "the span analysed, and so the latency", 10.0, 200.0).or(60.0).fixed(),
    ParamSpec::mix(100.0),
}

/// Windows that cover each frame.
const OVERLAP: usize = 4;
/// What the overlapping squares of a Hann window add up to.
const OVERLAP_GAIN: f32 = 0.375 * OVERLAP as f32;

struct Pitch {
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
    shifter: PeakShifter,
    window: Box<[f32]>,
    /// For each channel, a window's length of the latest input, and of output still being summed.
    inputs: Box<[f32]>,
    outputs: Box<[f32]>,
    /// Frames taken since the last transform.
    taken: usize,
    padded: Box<[f32]>,
    spectrum: Box<[Complex32]>,
    fft_scratch: Box<[Complex32]>,
}

fn build(setup: &mut Setup<'_>) -> Result<Stage, Problem> {
    let hop = (setup.number("window") * setup.rate() / 1000.0) as usize / OVERLAP;
    let (length, channels) = (hop * OVERLAP, setup.format().channels);
    // The padding makes the spectrum smooth enough to be read between its bins. The factor of 9
    // steers the transform away from its largest kernels, which take 2 KB of stack.
    let size = 9 * (length * 7 / 5).div_ceil(9).next_power_of_two();
    setup.reserve(2 * size * size_of::<Complex32>())?;
    let mut planner = RealFftPlanner::new();
    let (forward, inverse) = (
        planner.plan_fft_forward(size),
        planner.plan_fft_inverse(size),
    );
    let mut window = setup.buffer(length)?;
    for (frame, weight) in window.iter_mut().enumerate() {
        *weight = (0.5 - 0.5 * (TAU * frame as f64 / length as f64).cos()) as f32;
    }
    let pitch = Pitch {
        shifter: PeakShifter::new(setup, size, length, hop)?,
        window,
        inputs: setup.buffer(channels * length)?,
        outputs: setup.buffer(channels * length)?,
        taken: 0,
        padded: setup.buffer(size)?,
        spectrum: complex_buffer(setup, size / 2 + 1)?,
        fft_scratch: complex_buffer(
            setup,
            forward.get_scratch_len().max(inverse.get_scratch_len()),
        )?,
        forward,
        inverse,
    };
    // A shift applies to the whole of a window, whose middle is this old.
    Ok(Stage::effect(pitch).with_param_latency(Live::Shift.index(), length / 2))
}

const MISMATCH: Error = Error::new("its Fourier transform refused a buffer");

impl Pitch {
    /// Transforms each channel's window, with its middle at time 0.
    #[inline(never)]
    fn analyse(&mut self) -> Result<(), Error> {
        let (length, size) = (self.window.len(), self.padded.len());
        let scale = 1.0 / (size as f32 * OVERLAP_GAIN);
        for (channel, input) in self.inputs.chunks_exact_mut(length).enumerate() {
            self.padded.fill(0.0);
            for (from, to) in [(0, size - length / 2), (length / 2, 0)] {
                let weighted = input[from..][..length / 2].iter().zip(&self.window[from..]);
                for (padded, (sample, weight)) in self.padded[to..].iter_mut().zip(weighted) {
                    *padded = sample * weight * scale;
                }
            }
            input.copy_within(length / OVERLAP.., 0);
            self.forward
                .process_with_scratch(
                    &mut self.padded,
                    self.shifter.input(channel),
                    &mut self.fft_scratch,
                )
                .map_err(|_| MISMATCH)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn synthesise(&mut self) -> Result<(), Error> {
        let (length, size) = (self.window.len(), self.padded.len());
        for (channel, output) in self.outputs.chunks_exact_mut(length).enumerate() {
            self.shifter.shift(channel, &mut self.spectrum);
            self.inverse
                .process_with_scratch(&mut self.spectrum, &mut self.padded, &mut self.fft_scratch)
                .map_err(|_| MISMATCH)?;
            output.copy_within(length / OVERLAP.., 0);
            output[length - length / OVERLAP..].fill(0.0);
            for (to, from) in [(0, size - length / 2), (length / 2, 0)] {
                let weighted = self.padded[from..][..length / 2]
                    .iter()
                    .zip(&self.window[to..]);
                for (sum, (sample, weight)) in output[to..].iter_mut().zip(weighted) {
                    *sum += sample * weight;
                }
            }
        }
        Ok(())
    }
}

impl Effect for Pitch {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let (length, hop) = (self.window.len(), self.window.len() / OVERLAP);
        let mut done = 0;
        while done < block.frames() {
            let frames = (hop - self.taken).min(block.frames() - done);
            for (index, channel) in block.channels_mut().enumerate() {
                let (run, at) = (&mut channel[done..][..frames], index * length + self.taken);
                self.inputs[at + length - hop..][..frames].copy_from_slice(run);
                run.copy_from_slice(&self.outputs[at..][..frames]);
            }
            (self.taken, done) = (self.taken + frames, done + frames);
            if self.taken == hop {
                self.taken = 0;
                self.analyse()?;
                self.shifter.find_peaks();
                self.synthesise()?;
            }
        }
        Ok(())
    }

    fn set(&mut self, param: usize, semitones: f64) {
        let Live::Shift = Live::at(param);
        self.shifter.semitones = semitones;
    }

    fn reset(&mut self) {
        self.inputs.fill(0.0);
        self.outputs.fill(0.0);
        self.padded.fill(0.0);
        self.spectrum.fill(Complex32::ZERO);
        self.fft_scratch.fill(Complex32::ZERO);
        self.shifter.reset();
        self.taken = 0;
    }

    fn latency(&self) -> usize {
        self.window.len()
    }
}
