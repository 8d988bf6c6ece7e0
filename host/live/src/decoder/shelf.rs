//! Opens the files of a playlist in turn, and joins those of one rate into one stream.
//!
//! One resampler then runs across the joins, so that they are gapless at any device's rate.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use baton_engine::Speakers;
use baton_files::{Reader, Signal, Spec, StreamInfo, anyhow, rescale};
use baton_language::Time;

use crate::error::{Error, Result};

/// A place in the playlist.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cue {
    pub index: usize,
    pub seconds: f64,
}

/// What plays, for showing.
#[derive(Clone, Default)]
pub struct Track {
    pub name: String,
    pub cue: Cue,
    /// Its length in seconds, if that is known.
    pub length: Option<f64>,
    /// How many files the playlist has.
    pub count: usize,
}

/// The frames of the ring at which tracks start, oldest first. There is always one.
pub(super) type Starts = Arc<Mutex<VecDeque<(u64, Track)>>>;

pub(super) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes a file's warnings once it has been read, or why it cannot be.
pub(super) type Report = Box<dyn Fn(Result<Vec<String>>) + Send>;

pub(super) struct Shelf {
    pub(super) paths: Vec<PathBuf>,
    /// Where a repeat starts, if there is one.
    pub(super) again: Option<Cue>,
    pub(super) channels: usize,
    pub(super) speakers: Speakers,
    /// A file that is open and has yet to be read.
    pub(super) ready: Option<(Reader, Track)>,
    /// Where to go on from, after that.
    pub(super) next: Cue,
    /// Whether any audio has come since the last repeat began.
    pub(super) has_sounded: bool,
    pub(super) starts: Starts,
    pub(super) report: Report,
}

/// Opens a file at a cue, or as far towards it as the file goes. A test signal is given `rate`.
pub(super) fn open(paths: &[PathBuf], mut cue: Cue, rate: u32) -> Result<(Reader, Track)> {
    let path = &paths[cue.index];
    let (mut reader, name) = match Signal::named(path)? {
        Some(signal) => (
            signal.open(Spec::new(rate, 2)?, None, None)?,
            Some(path.display().to_string()),
        ),
        None => (Reader::open(path)?, None),
    };
    let (rate, frames) = (reader.spec().rate, reader.info().frames);
    let seconds = |frames: u64| frames as f64 / f64::from(rate);
    // A signal is the same at any time.
    if name.is_none() {
        cue.seconds = seconds(reader.excerpt(Time::Seconds(cue.seconds).frames(rate), None)?);
    }
    let track = Track {
        length: frames.filter(|_| name.is_none()).map(seconds),
        name: name.unwrap_or_else(|| reader.name().into()),
        cue,
        count: paths.len(),
    };
    Ok((reader, track))
}

impl Shelf {
    /// The next file that can be played.
    fn take(&mut self, rate: u32) -> Option<(Reader, Track)> {
        while self.ready.is_none() {
            if self.next.index >= self.paths.len() {
                self.next = self
                    .again
                    .filter(|_| std::mem::take(&mut self.has_sounded))?;
            }
            match open(&self.paths, self.next, rate).and_then(|opened| self.admit(opened)) {
                Ok(opened) => self.ready = Some(opened),
                Err(error) => (self.report)(Err(error)),
            }
            self.next = Cue {
                index: self.next.index + 1,
                seconds: 0.0,
            };
        }
        self.ready.take()
    }

    /// Mono and stereo have a place among any channels. Others must be the very same.
    fn admit(&self, (reader, track): (Reader, Track)) -> Result<(Reader, Track)> {
        let layout = (reader.spec().channels, reader.info().metadata.speakers);
        match layout.0 <= self.channels.min(2) || layout == (self.channels, self.speakers) {
            true => Ok((reader, track)),
            false => Err(Error::OtherChannels { name: track.name }),
        }
    }
}

/// Files of one rate, end to end.
struct Run {
    shelf: Arc<Mutex<Shelf>>,
    reader: Option<Reader>,
    samples: Vec<f32>,
    /// Its frames so far, its rate, and the ring's frame at its start and rate.
    frames: u64,
    rate: u32,
    ring: (u64, u32),
}

/// The shelf's next files, for as long as they have one rate, at the ring's. `ring` is the frame at
/// which they start there, and that rate.
pub(super) fn next_run(shelf: &Arc<Mutex<Shelf>>, ring: (u64, u32)) -> Result<Option<Reader>> {
    let mut locked = lock(shelf);
    let Some((reader, track)) = locked.take(ring.1) else {
        return Ok(None);
    };
    let (spec, name) = (
        Spec::new(reader.spec().rate, locked.channels)?,
        track.name.clone(),
    );
    lock(&locked.starts).push_back((ring.0, track));
    let run = Run {
        shelf: shelf.clone(),
        reader: Some(reader),
        samples: Vec::new(),
        frames: 0,
        rate: spec.rate,
        ring,
    };
    let joined = Reader::new(
        name,
        StreamInfo::of_floats("list", "PCM", spec, None),
        Box::new(run),
    );
    Ok(Some(joined.resampled(ring.1)?))
}

impl baton_files::Decoder for Run {
    fn read(&mut self, out: &mut [u8]) -> anyhow::Result<usize> {
        let mut shelf = lock(&self.shelf);
        let (width, out, mut done) = (shelf.channels, out.as_chunks_mut::<4>().0, 0);
        while let Some(reader) = self.reader.as_mut().filter(|_| done < out.len()) {
            let (own, wanted) = (reader.spec().channels, (out.len() - done) / width);
            self.samples.resize(wanted * own, 0.0);
            let read = reader.read_interleaved(&mut self.samples);
            let count = *read.as_ref().unwrap_or(&0);
            for (to, from) in out[done..]
                .chunks_mut(width)
                .zip(self.samples.chunks(own))
                .take(count)
            {
                for (channel, to) in to.iter_mut().enumerate() {
                    *to = if channel < own.max(2) {
                        from[channel % own]
                    } else {
                        0.0
                    }
                    .to_le_bytes();
                }
            }
            (done, self.frames) = (done + count * width, self.frames + count as u64);
            shelf.has_sounded |= count > 0;
            if count == wanted {
                break;
            }
            (shelf.report)(
                read.map(|_| reader.findings().warnings)
                    .map_err(Error::from),
            );
            shelf.ready = shelf.take(self.ring.1);
            let next = shelf
                .ready
                .take_if(|(reader, _)| reader.spec().rate == self.rate);
            self.reader = next.map(|(reader, track)| {
                let start = self.ring.0 + rescale(self.frames, self.rate, self.ring.1);
                lock(&shelf.starts).push_back((start, track));
                reader
            });
        }
        Ok(4 * done)
    }
}
