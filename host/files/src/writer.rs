//! Writes audio as a stream. A file appears, complete, only when the writer is finished.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::destination::Destination;
use crate::encode::{Encoder, Flac, Raw, Wav};
use crate::metadata::{Chunk, Metadata};
use crate::quantizer::Quantizer;
use crate::{SampleFormat, Spec, samples};

/// A kind of output file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Container {
    /// WAV, which becomes RF64 past 4 GB.
    Wav,
    /// FLAC.
    Flac,
    /// Interleaved little-endian samples, with no header.
    Raw,
}

impl Container {
    /// The container that `path`'s extension names: WAV if it has none.
    pub fn for_path(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        Ok(match &*extension.to_ascii_lowercase() {
            "" | "wav" | "wave" | "bwf" => Self::Wav,
            "flac" => Self::Flac,
            "raw" | "pcm" => Self::Raw,
            _ => bail!(
                "baton writes .wav, .flac and .raw, not .{extension}\n\
                 ffmpeg can take it from there: baton render IN - -r RACK | ffmpeg -i - '{}'",
                path.display().to_string().replace('\'', r"'\''")
            ),
        })
    }

    /// Fails if it cannot hold `format`.
    pub fn check(self, format: SampleFormat) -> Result<()> {
        let fits = self != Self::Flac || format.bits() <= 24;
        ensure!(
            fits,
            "FLAC cannot hold {format}: use --format s24, or write WAV"
        );
        Ok(())
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Wav => "wav",
            Self::Flac => "flac",
            Self::Raw => "raw",
        }
    }
}

/// What to write.
#[derive(Clone, Copy, Debug)]
pub struct WriterSettings {
    pub container: Container,
    pub spec: Spec,
    pub format: SampleFormat,
    /// Add TPDF dither when rounding to 24 bits or fewer.
    pub dither: bool,
    /// Replace an existing file.
    pub replace: bool,
    /// A bound on the length, if there is one. A small WAV file then gets the classic header.
    pub max_frames: Option<u64>,
}

/// How a finished file turned out.
pub struct Written {
    pub frames: u64,
    /// Samples that lay beyond an integer format's full scale.
    pub clipped: u64,
    /// Late chunks for which there was no place.
    pub lost_chunks: Vec<Chunk>,
}

/// An output in progress. Dropping it leaves nothing behind, and an existing file as it was.
pub struct Writer {
    destination: Destination,
    encoder: Box<dyn Encoder>,
    quantizer: Quantizer,
    settings: WriterSettings,
    frames: u64,
    floats: Vec<f32>,
    doubles: Vec<f64>,
    pcm: Vec<u8>,
}

impl Writer {
    /// Starts writing to `path`, or to stdout for `-`.
    pub fn create(path: &Path, settings: WriterSettings, metadata: &Metadata) -> Result<Self> {
        settings.container.check(settings.format)?;
        let channels = settings.spec.channels;
        ensure!(
            settings.container != Container::Flac || channels <= 8,
            "FLAC holds up to 8 channels, not {channels}: write WAV"
        );
        let mut destination = Destination::create(path, settings.replace)?;
        let out = &mut destination;
        let encoder: Result<Box<dyn Encoder>> = match settings.container {
            Container::Wav => Wav::start(&settings, metadata, out).map(|wav| Box::new(wav) as _),
            Container::Flac => {
                Flac::start(&settings, metadata, out).map(|flac| Box::new(flac) as _)
            }
            Container::Raw => Ok(Box::new(Raw)),
        };
        Ok(Self {
            encoder: encoder.with_context(|| destination.failure())?,
            destination,
            quantizer: Quantizer::new(settings.format, settings.dither),
            settings,
            frames: 0,
            floats: Vec::new(),
            doubles: Vec::new(),
            pcm: Vec::new(),
        })
    }

    /// Whether the output is a file, rather than a pipe or a device.
    pub fn is_file(&self) -> bool {
        self.destination.is_staged()
    }

    /// Writes one plane for each channel, all of one length.
    pub fn write(&mut self, planes: &[impl AsRef<[f32]>]) -> Result<()> {
        assert_eq!(planes.len(), self.settings.spec.channels);
        let count = planes.len() * planes[0].as_ref().len();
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
        self.quantizer.convert(samples, &mut self.pcm);
        self.encode(None)
    }

    /// Writes whole frames of PCM: as they are if `format` is the writer's, else by way of `f64`.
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
        written.with_context(|| self.destination.failure())
    }

    /// Completes the file and gives it its name. `late_chunks` are metadata that was not known
    /// at the start.
    pub fn finish(mut self, mut late_chunks: Vec<Chunk>) -> Result<Written> {
        let finished = self.encoder.finish(&mut late_chunks, &mut self.destination);
        finished.with_context(|| self.destination.failure())?;
        self.destination.commit()?;
        Ok(Written {
            frames: self.frames,
            clipped: self.quantizer.clipped(),
            lost_chunks: late_chunks,
        })
    }
}
