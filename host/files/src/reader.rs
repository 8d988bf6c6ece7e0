//! Reads any supported audio as a stream.

use std::fs::File;
use std::io::Seek;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::input::Input;
use crate::metadata::{Chunk, Metadata};
use crate::resampler::Resampled;
use crate::samples::{self, Float};
use crate::spec::rescale;
use crate::{SampleFormat, Spec, decode};

/// What is known of a stream once it is open.
#[derive(Clone, Debug)]
pub struct Description {
    pub spec: Spec,
    /// The format that [`Reader::read_pcm`] delivers.
    pub format: SampleFormat,
    pub container: &'static str,
    pub codec: &'static str,
    /// Whether a perceptual codec made it, so that it has no sample format of its own.
    pub lossy: bool,
    /// The length as declared or estimated. Only reading to the end tells for sure.
    pub frames: Option<u64>,
    /// Whether the stream cannot turn out longer than `frames`.
    pub bounded: bool,
    pub metadata: Metadata,
}

/// What is known only after reading.
#[derive(Debug, Default)]
pub struct Ending {
    /// Damage that was worked around, for the user.
    pub warnings: Vec<String>,
    /// Chunks that followed the audio in a pipe.
    pub late_chunks: Vec<Chunk>,
}

/// A source of interleaved little-endian PCM.
pub(crate) trait Decoder: Send {
    /// Fills `out`, a whole number of frames, unless the stream ends. Returns the bytes written.
    fn read(&mut self, out: &mut [u8]) -> Result<usize>;

    /// Passes over up to `frames` frames if that is quicker than reading, and says how many.
    fn skip(&mut self, _frames: u64) -> Result<u64> {
        Ok(0)
    }

    fn ending(&mut self) -> Ending {
        Ending::default()
    }
}

/// A stream of audio. NaN and infinity come out as silence, with a warning in the [`Ending`].
pub struct Reader {
    name: String,
    description: Description,
    decoder: Box<dyn Decoder>,
    /// Frames until the end of the excerpt.
    allowance: u64,
    non_finite: u64,
    pcm: Vec<u8>,
}

impl Reader {
    /// Opens a file, or stdin for `-`. The format is told by content.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, decode::open)
    }

    /// Opens headerless little-endian PCM.
    pub fn open_raw(path: &Path, format: SampleFormat, spec: Spec) -> Result<Self> {
        Self::open_with(path, |input| Ok(decode::open_raw(input, format, spec)))
    }

    /// Reads all of a temporary file of interleaved `f32`.
    pub fn from_spool(spool: &File, spec: Spec) -> Result<Self> {
        let mut file = spool.try_clone()?;
        file.rewind()?;
        let length = file.metadata()?.len();
        let (description, decoder) =
            decode::open_raw(Input::new(file, Some(length)), SampleFormat::F32, spec);
        Ok(Self::new("a temporary file".into(), description, decoder))
    }

    fn open_with(path: &Path, open: impl FnOnce(Input) -> Result<decode::Opened>) -> Result<Self> {
        let name = match path.to_str() {
            Some("-") => "stdin".into(),
            _ => path.display().to_string(),
        };
        let (description, decoder) = Input::open(path)
            .and_then(open)
            .with_context(|| format!("cannot read {name}"))?;
        Ok(Self::new(name, description, decoder))
    }

    pub(crate) fn new(name: String, description: Description, decoder: Box<dyn Decoder>) -> Self {
        Self {
            name,
            description,
            decoder,
            allowance: u64::MAX,
            non_finite: 0,
            pcm: Vec::new(),
        }
    }

    /// What to call the stream in a message.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn description(&self) -> &Description {
        &self.description
    }

    pub fn spec(&self) -> Spec {
        self.description.spec
    }

    /// Narrows the stream to at most `length` frames from `start`, and says how many frames it
    /// passed over: fewer than `start` if the stream is shorter.
    pub fn excerpt(&mut self, start: u64, length: Option<u64>) -> Result<u64> {
        let skipped = self.decoder.skip(start);
        let mut skipped = skipped.with_context(|| format!("cannot read {}", self.name))?;
        self.allowance = start - skipped;
        let mut discarded = Vec::new();
        while let frames @ 1.. = self.read_pcm(4096, &mut discarded)? {
            skipped += frames as u64;
        }
        self.non_finite = 0;
        self.allowance = length.unwrap_or(u64::MAX);
        let rest = self.description.frames.map(|n| n.saturating_sub(start));
        self.description.frames = rest.map(|n| n.min(self.allowance)).or(length);
        Ok(skipped)
    }

    /// The same stream at `rate`: not shifted, and as long to the nearest frame. If that is
    /// its rate already, it is untouched.
    pub fn resampled(self, rate: u32) -> Result<Self> {
        let from = self.spec();
        if rate == from.rate {
            return Ok(self);
        }
        let description = Description {
            spec: Spec::new(rate, from.channels)?,
            format: SampleFormat::F64,
            frames: self.description.frames.map(|n| rescale(n, from.rate, rate)),
            ..self.description.clone()
        };
        let name = self.name.clone();
        let decoder = Box::new(Resampled::new(self, rate)?);
        Ok(Self::new(name, description, decoder))
    }

    /// Replaces the contents of `pcm` with the next `frames` frames as stored, and returns how
    /// many there were: fewer only at the end.
    pub fn read_pcm(&mut self, frames: usize, pcm: &mut Vec<u8>) -> Result<usize> {
        let frame_bytes = self.description.format.bytes() * self.spec().channels;
        pcm.resize(self.allowance.min(frames as u64) as usize * frame_bytes, 0);
        let count = self.decoder.read(pcm).map_err(|error| {
            let context = format!("cannot read {}", self.name);
            // A resampler's source has said so already.
            if error.to_string() == context {
                error
            } else {
                error.context(context)
            }
        })?;
        pcm.truncate(count);
        self.non_finite += samples::zero_non_finite(pcm, self.description.format);
        self.allowance -= (count / frame_bytes) as u64;
        Ok(count / frame_bytes)
    }

    /// Fills one plane for each channel, all of one length, and returns the frames read: fewer
    /// only at the end.
    pub fn read<T: Float>(&mut self, planes: &mut [impl AsMut<[T]>]) -> Result<usize> {
        assert_eq!(planes.len(), self.spec().channels);
        let mut pcm = std::mem::take(&mut self.pcm);
        let frames = self.read_pcm(planes[0].as_mut().len(), &mut pcm)?;
        samples::decode(&pcm, self.description.format, planes);
        self.pcm = pcm;
        Ok(frames)
    }

    /// The rest of the stream, one vector for each channel. More than `limit` frames is an error.
    pub fn read_to_end(&mut self, limit: usize) -> Result<Vec<Vec<f32>>> {
        let mut all = vec![Vec::new(); self.spec().channels];
        let mut piece = vec![vec![0.0; 4096]; all.len()];
        while let frames @ 1.. = self.read(&mut piece)? {
            ensure!(
                all[0].len() + frames <= limit,
                "{} is longer than the limit of {limit} frames",
                self.name
            );
            for (all, piece) in all.iter_mut().zip(&piece) {
                all.extend_from_slice(&piece[..frames]);
            }
        }
        Ok(all)
    }

    /// Takes what reading has brought to light.
    pub fn ending(&mut self) -> Ending {
        let mut ending = self.decoder.ending();
        if let count @ 1.. = std::mem::take(&mut self.non_finite) {
            let warning = format!("{count} NaN or infinite samples were replaced with silence");
            ending.warnings.push(warning);
        }
        ending
    }
}
