//! Audio that waits: for its end, its level or its turn.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use baton_files::{Decoder, Reader, SampleFormat, Spec, StreamInfo, anyhow, samples};

use crate::error::{Error, Result};

/// Where audio may wait.
#[derive(Clone, Debug)]
pub(crate) enum Place {
    Memory,
    /// Beside the output, since the usual place for temporary files may be memory.
    Folder(PathBuf),
    Temporary,
}

trait Bytes: Read + Write + Seek + Send {}
impl Bytes for File {}
impl Bytes for Memory {}

/// A vector that fails instead of aborting when it cannot grow.
#[derive(Default)]
struct Memory(Cursor<Vec<u8>>);

impl Read for Memory {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out)
    }
}

impl Seek for Memory {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

impl Write for Memory {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_mut().try_reserve(bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Room for spools that are written one after another, so that many need only one open file.
#[derive(Clone)]
pub(crate) struct Store(Arc<Mutex<dyn Bytes>>);

impl Store {
    pub(crate) fn new(place: &Place) -> Result<Self> {
        let file = match place {
            Place::Memory => return Ok(Self(Arc::new(Mutex::new(Memory::default())))),
            Place::Folder(folder) => tempfile::tempfile_in(folder),
            Place::Temporary => tempfile::tempfile(),
        };
        let file = file.map_err(Error::temporary_file("create"))?;
        Ok(Self(Arc::new(Mutex::new(file))))
    }

    pub(crate) fn spool(&self, spec: Spec, format: SampleFormat) -> Result<Spool> {
        Ok(Spool {
            start: self.at(SeekFrom::End(0), "write", |bytes| bytes.stream_position())?,
            store: self.clone(),
            spec,
            format,
            frames: 0,
        })
    }

    fn at<T>(
        &self,
        position: SeekFrom,
        action: &'static str,
        work: impl FnOnce(&mut dyn Bytes) -> io::Result<T>,
    ) -> Result<T> {
        let mut bytes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let done = bytes.seek(position).and_then(|_| work(&mut *bytes));
        done.map_err(|source| match source.kind() {
            io::ErrorKind::OutOfMemory => Error::OutOfMemory,
            _ => Error::TemporaryFile { action, source },
        })
    }
}

/// Interleaved PCM that is written once and read many times.
#[derive(Clone)]
pub(crate) struct Spool {
    store: Store,
    start: u64,
    pub(crate) spec: Spec,
    pub(crate) format: SampleFormat,
    pub(crate) frames: u64,
}

impl Spool {
    pub(crate) fn frame_bytes(&self) -> usize {
        self.spec.channels * self.format.bytes()
    }

    pub(crate) fn add(&mut self, pcm: &[u8]) -> Result<()> {
        (self.store).at(self.position(self.frames), "write", |bytes| {
            bytes.write_all(pcm)
        })?;
        self.frames += (pcm.len() / self.frame_bytes()) as u64;
        Ok(())
    }

    /// Fills `pcm` from this frame on.
    pub(crate) fn read(&self, frame: u64, pcm: &mut [u8]) -> Result<()> {
        (self.store).at(self.position(frame), "read", |bytes| bytes.read_exact(pcm))
    }

    /// These frames, interleaved.
    pub(crate) fn samples(&self, frames: Range<u64>) -> Result<Vec<f64>> {
        let count = (frames.end - frames.start) as usize;
        let mut pcm = vec![0; count * self.frame_bytes()];
        self.read(frames.start, &mut pcm)?;
        let mut all = [vec![0.0; count * self.spec.channels]];
        samples::decode(&pcm, self.format, &mut all);
        let [all] = all;
        Ok(all)
    }

    /// All of it but the cuts, which are in order.
    pub(crate) fn reader(&self, cuts: &[Cut]) -> Reader {
        let removed: u64 = cuts
            .iter()
            .map(|cut| cut.frames.end - cut.frames.start)
            .sum();
        let mut info = StreamInfo::of_floats("raw", "PCM", self.spec, Some(self.frames - removed));
        info.format = self.format;
        let playback = Playback {
            spool: self.clone(),
            cuts: cuts.iter().rev().cloned().collect(),
            at: 0,
        };
        Reader::new("a temporary file".into(), info, Box::new(playback))
    }

    fn position(&self, frame: u64) -> SeekFrom {
        SeekFrom::Start(self.start + frame * self.frame_bytes() as u64)
    }
}

/// Frames to leave out.
#[derive(Clone, Debug)]
pub(crate) struct Cut {
    pub(crate) frames: Range<u64>,
    /// Over this many frames before the cut, the sound turns into that which ends it.
    pub(crate) blend: u64,
}

struct Playback {
    spool: Spool,
    /// The next one is last.
    cuts: Vec<Cut>,
    at: u64,
}

impl Playback {
    fn blend(&self, cut: &Cut, frames: Range<u64>, out: &mut [u8]) -> Result<()> {
        let (skip, channels) = (cut.frames.end - cut.frames.start, self.spool.spec.channels);
        let mut leaving = self.spool.samples(frames.clone())?;
        let coming = self.spool.samples(frames.start + skip..frames.end + skip)?;
        let done = frames.start + cut.blend - cut.frames.start;
        crossfade(&mut leaving, &coming, channels, done, cut.blend);
        let format = self.spool.format;
        for (out, sample) in out.chunks_exact_mut(format.bytes()).zip(leaving) {
            store(sample, format, out);
        }
        Ok(())
    }
}

impl Decoder for Playback {
    fn read(&mut self, out: &mut [u8]) -> anyhow::Result<usize> {
        let (frame_bytes, mut filled) = (self.spool.frame_bytes(), 0);
        while filled < out.len() && self.at < self.spool.frames {
            let cut = self.cuts.last();
            let stop = cut.map_or(self.spool.frames, |cut| cut.frames.start);
            let plain = stop - cut.map_or(0, |cut| cut.blend);
            let room = ((out.len() - filled) / frame_bytes) as u64;
            let end = (self.at + room).min(if self.at < plain { plain } else { stop });
            let piece = &mut out[filled..][..(end - self.at) as usize * frame_bytes];
            match cut {
                Some(cut) if self.at >= plain => self.blend(cut, self.at..end, piece)?,
                _ => self.spool.read(self.at, piece)?,
            }
            filled += piece.len();
            let passed = self.cuts.pop_if(|_| end == stop);
            self.at = passed.map_or(end, |cut| cut.frames.end);
        }
        Ok(filled)
    }
}

/// Mixes `coming` into `leaving` at equal power, `done` frames into a crossfade of `length`.
pub(crate) fn crossfade(
    leaving: &mut [f64],
    coming: &[f64],
    channels: usize,
    done: u64,
    length: u64,
) {
    let frames = leaving.chunks_mut(channels).zip(coming.chunks(channels));
    for (at, (leaving, coming)) in (done..).zip(frames) {
        let (rise, fall) =
            (std::f64::consts::FRAC_PI_2 * (at as f64 + 0.5) / length as f64).sin_cos();
        for (leaving, coming) in leaving.iter_mut().zip(coming) {
            *leaving = *leaving * fall + coming * rise;
        }
    }
}

/// Writes the nearest sample that `format` has.
pub(crate) fn store(sample: f64, format: SampleFormat, out: &mut [u8]) {
    match format {
        SampleFormat::F64 => out.copy_from_slice(&sample.to_le_bytes()),
        SampleFormat::F32 => out.copy_from_slice(&(sample as f32).to_le_bytes()),
        _ => {
            let scale = (1u64 << (format.bits() - 1)) as f64;
            let offset = if format == SampleFormat::U8 { 0x80 } else { 0 };
            let level = (sample * scale).round().clamp(-scale, scale - 1.0) as i32 + offset;
            out.copy_from_slice(&level.to_le_bytes()[..out.len()]);
        }
    }
}
