//! Reads any supported audio as a stream.

use std::fmt;
use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::input::Input;
use crate::metadata::Video;
use crate::replay::Replay;
use crate::samples::{self, Float};
use crate::stream::{Decoder, Findings, StreamInfo};
use crate::track::{self, TrackKind};
use crate::{SampleFormat, Spec, decode, foreign};

/// A stream of audio, with full scale at ±1. NaN and infinity come out as silence, with a warning
/// in the [`Findings`].
pub struct Reader {
    name: String,
    path: Option<PathBuf>,
    info: StreamInfo,
    decoder: Box<dyn Decoder>,
    /// Frames until the end of the excerpt.
    allowance: u64,
    non_finite: u64,
    pcm: Vec<u8>,
}

impl Reader {
    /// Opens a file, or stdin for `-`. The format is told by content, and one that baton does not
    /// decode goes through ffmpeg if that is installed. Of several audio tracks, it takes the one
    /// that a player would.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_any(path.as_ref(), None)
    }

    /// The same for one of a file's audio tracks, which count from 1.
    pub fn open_track(path: impl AsRef<Path>, track: usize) -> Result<Self> {
        Self::open_any(path.as_ref(), Some(track))
    }

    fn open_any(path: &Path, wanted: Option<usize>) -> Result<Self> {
        Self::open_with(path, |input, replay| {
            // Another program has a stdin of its own, and perhaps another folder by then.
            let is_file = replay.can_seek() && path != Path::new("-");
            let file = || path.canonicalize().ok().filter(|_| is_file);
            let (mut info, decoder) = match decode::open(input, wanted) {
                Err(refusal) if refusal.is::<decode::Unsupported>() => {
                    foreign::open(file().as_deref(), replay, wanted, refusal)?
                }
                opened => opened?,
            };
            if track::has_picture(&info.tracks) {
                let mut audio = info.tracks.iter().filter(|it| it.kind == TrackKind::Audio);
                let track = audio.position(|it| it.is_read).unwrap_or(0);
                info.metadata.video = Some(Video {
                    path: file(),
                    track,
                });
            }
            Ok((info, decoder))
        })
    }

    /// Opens headerless little-endian PCM.
    pub fn open_raw(path: impl AsRef<Path>, format: SampleFormat, spec: Spec) -> Result<Self> {
        let spec = spec.checked()?;
        Self::open_with(path.as_ref(), |input, _| {
            Ok(decode::open_raw(input, format, spec))
        })
    }

    /// Reads whole interleaved frames from memory. A `Vec` is not copied.
    pub fn from_interleaved(samples: impl Into<Vec<f32>>, spec: Spec) -> Result<Self> {
        let samples = samples.into();
        let frames = spec.checked()?.frames_in(samples.len())?;
        let info = StreamInfo::of_floats(StreamInfo::MEMORY, "PCM", spec, Some(frames as u64));
        Ok(Self::new(
            "the input".into(),
            info,
            Box::new(samples.into_iter()),
        ))
    }

    /// Reads all of a temporary file of interleaved `f32`.
    #[doc(hidden)]
    pub fn from_spool(spool: &File, spec: Spec) -> io::Result<Self> {
        let mut file = spool.try_clone()?;
        file.rewind()?;
        let length = file.metadata()?.len();
        let (info, decoder) =
            decode::open_raw(Input::new(file, Some(length)), SampleFormat::F32, spec);
        Ok(Self::new("a temporary file".into(), info, decoder))
    }

    fn open_with(
        path: &Path,
        open: impl FnOnce(Input, Replay) -> anyhow::Result<decode::Stream>,
    ) -> Result<Self> {
        let name = match path.to_str() {
            Some("-") => "stdin".into(),
            _ => path.display().to_string(),
        };
        let opened = Input::open(path).and_then(|(input, replay)| open(input, replay));
        let (info, decoder) = opened.map_err(|cause| failure(&name, cause))?;
        Ok(Self {
            path: Some(path.into()),
            ..Self::new(name, info, decoder)
        })
    }

    #[doc(hidden)]
    pub fn new(name: String, info: StreamInfo, decoder: Box<dyn Decoder>) -> Self {
        Self {
            name,
            path: None,
            info,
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

    /// What it was opened from.
    #[doc(hidden)]
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The stream's format and length.
    pub fn info(&self) -> &StreamInfo {
        &self.info
    }

    /// Its rate and channel count.
    pub fn spec(&self) -> Spec {
        self.info.spec
    }

    /// Narrows the stream to at most `length` frames from `start`, and says how many frames it
    /// passed over: fewer than `start` if the stream is shorter.
    #[doc(hidden)]
    pub fn excerpt(&mut self, start: u64, length: Option<u64>) -> Result<u64> {
        let skipped = self.decoder.skip(start);
        let mut skipped = skipped.map_err(|cause| failure(&self.name, cause))?;
        self.allowance = start - skipped;
        let mut discarded = Vec::new();
        while let frames @ 1.. = self.read_pcm(4096, &mut discarded)? {
            skipped += frames as u64;
        }
        self.non_finite = 0;
        self.allowance = length.unwrap_or(u64::MAX);
        let rest = self.info.frames.map(|n| n.saturating_sub(start));
        self.info.frames = rest.map(|n| n.min(self.allowance)).or(length);
        Ok(skipped)
    }

    /// Replaces the contents of `pcm` with the next `frames` frames as stored, and returns how
    /// many there were: fewer only at the end.
    #[doc(hidden)]
    pub fn read_pcm(&mut self, frames: usize, pcm: &mut Vec<u8>) -> Result<usize> {
        let frame_bytes = self.info.format.bytes() * self.spec().channels;
        pcm.resize(self.allowance.min(frames as u64) as usize * frame_bytes, 0);
        let count = self
            .decoder
            .read(pcm)
            .map_err(|cause| failure(&self.name, cause))?;
        pcm.truncate(count);
        self.non_finite += samples::zero_non_finite(pcm, self.info.format);
        self.allowance -= (count / frame_bytes) as u64;
        Ok(count / frame_bytes)
    }

    /// Fills one plane of `f32` or `f64` for each channel, all of one length, and returns the
    /// frames read: fewer only at the end.
    pub fn read<T: Float>(&mut self, planes: &mut [impl AsMut<[T]>]) -> Result<usize> {
        let lengths = planes.iter_mut().map(|plane| plane.as_mut().len());
        let frames = self.spec().frames_in_planes(lengths)?;
        let allowed = self.allowance.min(frames as u64) as usize;
        let take = &mut |channel: usize, pcm: &[u8]| {
            self.non_finite += samples::decode_finite(pcm, planes[channel].as_mut());
        };
        let Some(frames) = self.decoder.lend_planes(allowed, take) else {
            return self.read_into(frames, planes);
        };
        self.allowance -= frames as u64;
        Ok(frames)
    }

    /// The same for a buffer of whole interleaved frames.
    pub fn read_interleaved<T: Float>(&mut self, samples: &mut [T]) -> Result<usize> {
        self.read_into(self.spec().frames_in(samples.len())?, &mut [samples])
    }

    fn read_into<T: Float>(
        &mut self,
        frames: usize,
        planes: &mut [impl AsMut<[T]>],
    ) -> Result<usize> {
        let mut pcm = std::mem::take(&mut self.pcm);
        let frames = self.read_pcm(frames, &mut pcm)?;
        samples::decode(&pcm, self.info.format, planes);
        self.pcm = pcm;
        Ok(frames)
    }

    /// The rest of the stream, one vector for each channel. More than `limit` frames is an error.
    pub fn read_to_end(&mut self, limit: usize) -> Result<Vec<Vec<f32>>> {
        let mut all = vec![Vec::new(); self.spec().channels];
        let mut piece = vec![vec![0.0; 4096]; all.len()];
        while let frames @ 1.. = self.read(&mut piece)? {
            if all[0].len() + frames > limit {
                let why = format!("{} is longer than the limit of {limit} frames", self.name);
                return Err(Error::Invalid(why));
            }
            for (all, piece) in all.iter_mut().zip(&piece) {
                all.extend_from_slice(&piece[..frames]);
            }
        }
        Ok(all)
    }

    /// Takes what reading has brought to light.
    pub fn findings(&mut self) -> Findings {
        let mut findings = self.decoder.findings();
        if let count @ 1.. = std::mem::take(&mut self.non_finite) {
            let warning = format!("{count} NaN or infinite samples were replaced with silence");
            findings.warnings.push(warning);
        }
        findings
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Reader").field("name", &self.name))
            .field("spec", &self.info.spec)
            .finish_non_exhaustive()
    }
}

/// Sorts what a decoder says by what the caller can do about it.
fn failure(name: &str, cause: anyhow::Error) -> Error {
    let (name, reason) = (name.to_owned(), format!("{cause:#}"));
    if cause.is::<decode::Unsupported>() {
        return Error::Unsupported { name, reason };
    }
    match cause.downcast().map_err(anyhow::Error::downcast) {
        Ok(source) => Error::Read { name, source },
        // From a reader inside a resampler.
        Err(Ok(
            error @ (Error::Read { .. } | Error::Unreadable { .. } | Error::Unsupported { .. }),
        )) => error,
        Err(_) => Error::Unreadable { name, reason },
    }
}
