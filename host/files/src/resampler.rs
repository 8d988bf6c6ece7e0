//! Conversion between fixed sample rates, in double precision.

use anyhow::Result;
use baton_effects::{Resampler, ResamplerStep};

use crate::samples::interleave;
use crate::spec::rescale;
use crate::stream::{Decoder, Findings, StreamInfo};
use crate::{Error, Reader, SampleFormat, Spec};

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
        let decoder = Resampled::new(self, rate);
        Ok(Self::new(name, info, Box::new(decoder)))
    }
}

/// A reader's stream at another rate, as `f64`.
struct Resampled {
    source: Reader,
    rate: u32,
    resampler: Resampler,
    /// Frames of its output that are spent. At first it also covers the filter's delay.
    cursor: usize,
    frames_in: u64,
    frames_out: u64,
    ended: bool,
}

impl Resampled {
    fn new(source: Reader, rate: u32) -> Self {
        let step = ResamplerStep::fastest(source.spec().rate, rate);
        let resampler = Resampler::new(step, source.spec().channels);
        Self {
            cursor: resampler.delay(),
            resampler,
            source,
            rate,
            frames_in: 0,
            frames_out: 0,
            ended: false,
        }
    }

    /// The frames that the latest step gave.
    fn converted(&self) -> usize {
        self.resampler.output()[0].len()
    }

    fn advance(&mut self) -> Result<()> {
        self.cursor -= self.converted();
        let input = self.resampler.input();
        let frames = if self.ended {
            0
        } else {
            self.source.read(input)?
        };
        self.frames_in += frames as u64;
        self.ended = frames < input[0].len();
        self.resampler.convert(frames);
        Ok(())
    }
}

impl Decoder for Resampled {
    fn read(&mut self, out: &mut [u8]) -> Result<usize> {
        let channels = self.source.spec().channels;
        let out = out.as_chunks_mut::<8>().0;
        let mut filled = 0;
        while filled < out.len() {
            while self.cursor >= self.converted() {
                self.advance()?;
            }
            let due = rescale(self.frames_in, self.source.spec().rate, self.rate) - self.frames_out;
            let ready = (self.converted() - self.cursor).min((out.len() - filled) / channels);
            let frames = due.min(ready as u64) as usize;
            if frames == 0 {
                break;
            }
            let output = self.resampler.output().iter();
            let planes: Vec<_> = output.map(|p| &p[self.cursor..]).collect();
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
