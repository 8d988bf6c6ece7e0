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
        self.resampled_at_speed(rate, 1.0)
    }

    /// The same, played `speed` times as fast, as a tape is.
    #[doc(hidden)]
    pub fn resampled_at_speed(self, rate: u32, speed: f64) -> Result<Self, Error> {
        let spec = Spec::new(rate, self.spec().channels)?;
        let (from, to) = fraction(f64::from(self.spec().rate) * speed / f64::from(rate));
        if from == to && spec == self.spec() {
            return Ok(self);
        }
        let mut info = StreamInfo {
            spec,
            frames: self.info().frames.map(|n| rescale(n, from, to)),
            ..self.info().clone()
        };
        let name = self.name().into();
        if from == to {
            return Ok(Self::new(name, info, Box::new(Relabelled(self))));
        }
        info.format = SampleFormat::F64;
        let decoder = Resampled::new(self, from, to);
        Ok(Self::new(name, info, Box::new(decoder)))
    }
}

/// The simplest fraction that is `ratio` to 14 digits, or else the nearest of 30-bit terms. A ratio
/// of two rates comes out exactly.
fn fraction(ratio: f64) -> (u32, u32) {
    let (mut older, mut best, mut rest) = ((0.0, 1.0), (1.0, 0.0), ratio);
    loop {
        let whole = rest.floor();
        let next = (whole * best.0 + older.0, whole * best.1 + older.1);
        if next.0.max(next.1) > f64::from(1 << 30) {
            break;
        }
        (older, best, rest) = (best, next, (rest - whole).recip());
        if (best.0 / best.1 / ratio - 1.0).abs() < 1e-14 {
            break;
        }
    }
    (best.0 as u32, best.1 as u32)
}

/// The same samples, under another rate.
struct Relabelled(Reader);

impl Decoder for Relabelled {
    fn read(&mut self, out: &mut [u8]) -> Result<usize> {
        let frame_bytes = self.0.info().format.bytes() * self.0.spec().channels;
        let mut pcm = Vec::new();
        self.0.read_pcm(out.len() / frame_bytes, &mut pcm)?;
        out[..pcm.len()].copy_from_slice(&pcm);
        Ok(pcm.len())
    }

    fn findings(&mut self) -> Findings {
        self.0.findings()
    }
}

/// A reader's stream at another rate, as `f64`.
struct Resampled {
    source: Reader,
    /// It gives `to` frames for every `from`.
    from: u32,
    to: u32,
    resampler: Resampler,
    /// Frames of its output that are spent. At first it also covers the filter's delay.
    cursor: usize,
    frames_in: u64,
    frames_out: u64,
    ended: bool,
}

impl Resampled {
    fn new(source: Reader, from: u32, to: u32) -> Self {
        let step = ResamplerStep::fastest(from, to);
        let resampler = Resampler::new(step, source.spec().channels);
        Self {
            cursor: resampler.delay(),
            resampler,
            source,
            from,
            to,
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
            let due = rescale(self.frames_in, self.from, self.to) - self.frames_out;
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

#[cfg(test)]
mod tests {
    use super::fraction;

    #[test]
    fn a_ratio_of_rates_is_exact_and_any_other_is_close() {
        for from in (8000..=768_000).step_by(1009) {
            for to in [8000, 44_100, 44_101, 48_000, 767_999] {
                let (a, b) = fraction(f64::from(from) / f64::from(to));
                assert_eq!(u64::from(a) * to as u64, u64::from(b) * from as u64);
            }
        }
        for ratio in [
            2f64.powf(1.0 / 12.0),
            1.0 + 1e-12,
            0.001_234_567_891_23,
            959.999_999_9,
        ] {
            let (a, b) = fraction(ratio);
            assert!((f64::from(a) / f64::from(b) / ratio - 1.0).abs() < 1e-9);
        }
    }
}
