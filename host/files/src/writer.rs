//! Writes audio as a stream. A file appears, complete, only when the writer is finished.

use std::path::Path;
use std::{fmt, io};

use crate::destination::Destination;
use crate::encode::{self, Encoder};
use crate::error::Result;
use crate::metadata::{Chunk, Metadata};
use crate::quantizer::Quantizer;
use crate::{SampleFormat, WriterSettings, samples};

/// How a finished file turned out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// Its length.
    pub frames: u64,
    /// Samples that lay beyond an integer format's full scale.
    pub clipped: u64,
    /// Late chunks for which there was no place.
    #[doc(hidden)]
    pub lost_chunks: Vec<Chunk>,
}

/// An output in progress. Dropping it leaves nothing behind, and an existing file as it was.
pub struct Writer {
    destination: Destination,
    encoder: Box<dyn Encoder>,
    quantizer: Quantizer,
    settings: WriterSettings,
    frames: u64,
    /// Whether a write has failed, so that the output has a hole.
    failed: bool,
    floats: Vec<f32>,
    doubles: Vec<f64>,
    pcm: Vec<u8>,
}

impl Writer {
    /// Starts writing to `path`, or to stdout for `-`.
    pub fn create(path: impl AsRef<Path>, settings: WriterSettings) -> Result<Self> {
        Self::create_with(path.as_ref(), settings, &Metadata::default())
    }

    #[doc(hidden)]
    pub fn create_with(
        path: &Path,
        mut settings: WriterSettings,
        metadata: &Metadata,
    ) -> Result<Self> {
        settings.container.check(settings.format)?;
        (settings.container).check_stream(settings.spec, settings.bitrate)?;
        if settings.container.is_lossy() {
            settings.format = SampleFormat::F32;
        }
        let mut destination = Destination::create(path, settings.replace)?;
        Ok(Self {
            encoder: encode::start(&settings, metadata, &mut destination)?,
            destination,
            quantizer: Quantizer::new(&settings),
            settings,
            frames: 0,
            failed: false,
            floats: Vec::new(),
            doubles: Vec::new(),
            pcm: Vec::new(),
        })
    }

    /// Whether the output is a file, rather than a pipe or a device.
    #[doc(hidden)]
    pub fn is_file(&self) -> bool {
        self.destination.is_staged()
    }

    /// Writes one plane for each channel, all of one length.
    pub fn write(&mut self, planes: &[impl AsRef<[f32]>]) -> Result<()> {
        let lengths = planes.iter().map(|plane| plane.as_ref().len());
        let count = planes.len() * self.settings.spec.frames_in_planes(lengths)?;
        if self.settings.format == SampleFormat::F32 {
            self.pcm.resize(4 * count, 0);
            samples::interleave(planes, self.pcm.as_chunks_mut().0, f32::to_le_bytes);
        } else {
            self.floats.resize(count, 0.0);
            samples::interleave(planes, &mut self.floats, |sample| sample);
            self.quantizer.convert(&self.floats, &mut self.pcm);
        }
        self.encode(None)
    }

    /// Writes whole interleaved frames.
    pub fn write_interleaved(&mut self, samples: &[f32]) -> Result<()> {
        self.settings.spec.frames_in(samples.len())?;
        self.quantizer.convert(samples, &mut self.pcm);
        self.encode(None)
    }

    /// Writes whole frames of PCM: as they are if `format` is the writer's, else by way of `f64`.
    #[doc(hidden)]
    pub fn write_pcm(&mut self, pcm: &[u8], format: SampleFormat) -> Result<()> {
        if format == self.settings.format {
            return self.encode(Some(pcm));
        }
        self.doubles.resize(pcm.len() / format.bytes(), 0.0);
        samples::decode::<f64>(pcm, format, &mut [&mut self.doubles]);
        self.quantizer.convert(&self.doubles, &mut self.pcm);
        self.encode(None)
    }

    /// Encodes `pcm`, or else our own buffer.
    fn encode(&mut self, pcm: Option<&[u8]>) -> Result<()> {
        let pcm = pcm.unwrap_or(&self.pcm);
        let frame_bytes = self.settings.format.bytes() * self.settings.spec.channels;
        self.frames += (pcm.len() / frame_bytes) as u64;
        let written = self.encoder.write(pcm, &mut self.destination);
        self.failed |= written.is_err();
        written.map_err(|source| self.destination.failure(source))
    }

    /// Completes the file and gives it its name, unless a write has failed.
    pub fn finish(self) -> Result<Written> {
        self.finish_with(Vec::new())
    }

    /// `late_chunks` are metadata that was not known at the start.
    #[doc(hidden)]
    pub fn finish_with(mut self, mut late_chunks: Vec<Chunk>) -> Result<Written> {
        let finished = if self.failed {
            Err(io::Error::other("an earlier write failed"))
        } else {
            self.encoder.finish(&mut late_chunks, &mut self.destination)
        };
        finished.map_err(|source| self.destination.failure(source))?;
        self.destination.commit()?;
        Ok(Written {
            frames: self.frames,
            clipped: self.quantizer.clipped(),
            lost_chunks: late_chunks,
        })
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Writer").field("settings", &self.settings))
            .field("frames", &self.frames)
            .finish_non_exhaustive()
    }
}
