//! Conversion between fixed sample rates, in double precision.

use anyhow::{Result, ensure};
use rubato::audioadapter_buffers::direct::SequentialSliceOfVecs;
use rubato::{Fft, FixedSync, Resampler, WindowFunction};

use crate::samples::interleave;
use crate::spec::rescale;
use crate::stream::{Decoder, Findings, StreamInfo};
use crate::{Error, Reader, SampleFormat, Spec};

/// The filter's least length at the lower rate. It leaves the response flat to 96% of Nyquist.
const MIN_TAPS: usize = 1024;
/// Rates with no common factor need a step of two seconds, which is too much for many channels.
const MAX_STEP_SAMPLES: usize = 1 << 24;

impl Reader {
    /// The same stream at `rate`: not shifted, and as long to the nearest frame. If that is
    /// its rate already, it is untouched.
    #[doc(hidden)]
    pub fn resampled(self, rate: u32) -> Result<Self, Error> {
        let from = self.spec();
        if rate == from.rate {
            return Ok(self);
        }
        let info = StreamInfo {
            spec: Spec::new(rate, from.channels)?,
            format: SampleFormat::F64,
            frames: self.info().frames.map(|n| rescale(n, from.rate, rate)),
            ..self.info().clone()
        };
        let name = self.name().into();
        let decoder = Resampled::new(self, rate).map_err(|why| Error::Invalid(why.to_string()))?;
        Ok(Self::new(name, info, Box::new(decoder)))
    }
}

/// A reader's stream at another rate, as `f64`.
struct Resampled {
    source: Reader,
    rate: u32,
    fft: Fft<f64>,
    input: Vec<Vec<f64>>,
    output: Vec<Vec<f64>>,
    /// Frames of `output` that are spent. At first it also covers the filter's delay.
    cursor: usize,
    frames_in: u64,
    frames_out: u64,
    ended: bool,
}

impl Resampled {
    fn new(source: Reader, rate: u32) -> Result<Self> {
        let channels = source.spec().channels;
        let (from, to) = (source.spec().rate as usize, rate as usize);
        let common = gcd(from, to);
        // An even multiple puts the filter's centre on a frame at both rates.
        let periods = MIN_TAPS
            .div_ceil(from.min(to) / common)
            .next_power_of_two()
            .max(2);
        let (step_in, step_out) = (periods * (from / common), periods * (to / common));
        ensure!(
            step_in.max(step_out) * channels <= MAX_STEP_SAMPLES,
            "cannot convert {channels} channels from {from} to {to} Hz: choose a rounder rate"
        );
        let window = WindowFunction::BlackmanHarris2;
        Ok(Self {
            fft: Fft::new_custom(from, to, step_in, 1, channels, window, FixedSync::Both)?,
            input: vec![vec![0.0; step_in]; channels],
            output: vec![vec![0.0; step_out]; channels],
            cursor: step_out + step_out / 2,
            source,
            rate,
            frames_in: 0,
            frames_out: 0,
            ended: false,
        })
    }

    fn step(&mut self) -> Result<()> {
        let channels = self.input.len();
        let (step_in, step_out) = (self.input[0].len(), self.output[0].len());
        let frames = if self.ended {
            0
        } else {
            self.source.read(&mut self.input)?
        };
        self.frames_in += frames as u64;
        self.ended = frames < step_in;
        for plane in &mut self.input {
            plane[frames..].fill(0.0);
        }
        self.fft.process_into_buffer(
            &SequentialSliceOfVecs::new(&self.input, channels, step_in)?,
            &mut SequentialSliceOfVecs::new_mut(&mut self.output, channels, step_out)?,
            None,
        )?;
        self.cursor -= step_out;
        Ok(())
    }
}

impl Decoder for Resampled {
    fn read(&mut self, out: &mut [u8]) -> Result<usize> {
        let channels = self.input.len();
        let out = out.as_chunks_mut::<8>().0;
        let mut filled = 0;
        while filled < out.len() {
            if self.cursor >= self.output[0].len() {
                self.step()?;
            }
            let due = rescale(self.frames_in, self.source.spec().rate, self.rate) - self.frames_out;
            let ready = (self.output[0].len() - self.cursor).min((out.len() - filled) / channels);
            let frames = due.min(ready as u64) as usize;
            if frames == 0 {
                break;
            }
            let planes: Vec<_> = self.output.iter().map(|p| &p[self.cursor..]).collect();
            interleave(
                &planes,
                &mut out[filled..][..frames * channels],
                f64::to_le_bytes,
            );
            self.cursor += frames;
            self.frames_out += frames as u64;
            filled += frames * channels;
        }
        Ok(filled * 8)
    }

    fn findings(&mut self) -> Findings {
        self.source.findings()
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
