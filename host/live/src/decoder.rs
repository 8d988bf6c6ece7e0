//! The thread that decodes a file ahead of the callback.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use baton_engine::Speakers;
use baton_files::{Reader, Signal, Spec, samples};
use baton_language::Time;

use crate::error::{Error, Result};
use crate::realtime::{FileFeed, FileTap};

const CHUNK_FRAMES: usize = 2048;
/// How long it sleeps on a full ring. The callback cannot wake it without a system call.
const NAP: Duration = Duration::from_millis(200);

/// What to play.
pub struct Playback {
    /// A file, `-`, or the name of a test signal.
    pub path: PathBuf,
    pub start: Option<Time>,
    pub repeats: bool,
}

/// A ring to fill from now on, with the playback as it goes on after `played` seconds.
struct Order {
    tap: FileTap,
    rate: u32,
    played: f64,
}

/// What plays, for showing.
pub struct Track {
    pub name: String,
    /// Where it starts and ends, in seconds.
    pub start: f64,
    pub end: Option<f64>,
    pub repeats: bool,
}

pub(crate) struct Decoder {
    orders: Sender<Order>,
    pub(crate) track: Track,
    pub(crate) channels: usize,
    /// The file's own rate. A test signal has none.
    pub(crate) rate: Option<u32>,
    pub(crate) speakers: Speakers,
}

/// What the thread reads from.
enum Medium {
    Signal(Signal),
    /// It is opened again for each order, and so resumes exactly where it was heard.
    File(PathBuf),
    /// It can only be read on. Whatever an abandoned ring held is lost.
    Pipe,
}

struct Decoding {
    medium: Medium,
    reader: Option<Reader>,
    channels: usize,
    start: f64,
    repeats: bool,
    /// The seconds in one pass, once a pass has been made.
    length: Option<f64>,
}

impl Decoder {
    /// `ended` is given the file's warnings when it has all been decoded.
    pub(crate) fn open(
        playback: Playback,
        ended: impl Fn(Result<Vec<String>>) + Send + 'static,
    ) -> Result<Self> {
        let Playback {
            path,
            start,
            repeats,
        } = playback;
        let (medium, mut reader) = match Signal::named(&path)? {
            Some(signal) => (Medium::Signal(signal), None),
            None if path.is_file() => (Medium::File(path.clone()), Some(Reader::open(&path)?)),
            None => (Medium::Pipe, Some(Reader::open(&path)?)),
        };
        let spec = reader.as_ref().map(Reader::spec);
        let rate = spec.map_or(48_000, |spec| spec.rate);
        let seconds = |frames: u64| frames as f64 / f64::from(rate);
        let start = start.map_or(0, |start| start.frames(rate));
        let end = reader.as_ref().and_then(|reader| reader.info().frames);
        let name = reader
            .as_ref()
            .map_or_else(|| path.display().to_string(), |r| r.name().into());
        if repeats && matches!(medium, Medium::Pipe) {
            return Err(Error::Pipe(name));
        }
        if let Some(reader) = &mut reader {
            let skipped = reader.excerpt(start, None)?;
            if skipped != start {
                return Err(Error::StartPastEnd {
                    name,
                    seconds: seconds(skipped),
                });
            }
        }
        let channels = spec.map_or(2, |spec| spec.channels);
        let speakers =
            (reader.as_ref()).map_or(Speakers::Unknown, |reader| reader.info().metadata.speakers);
        let decoding = Decoding {
            medium,
            reader,
            channels,
            start: seconds(start),
            repeats,
            length: None,
        };
        let (orders, received) = mpsc::channel();
        let thread = std::thread::Builder::new().name("decoder".into());
        thread
            .spawn(move || decoding.serve(&received, ended))
            .map_err(Error::Thread)?;
        Ok(Self {
            orders,
            track: Track {
                name,
                start: seconds(start),
                end: end.map(seconds),
                repeats,
            },
            channels,
            rate: spec.map(|spec| spec.rate),
            speakers,
        })
    }

    /// A feed at this rate, which takes up after `played` seconds. Any earlier feed dries up.
    pub(crate) fn feed(&self, rate: u32, played: f64) -> Result<FileFeed> {
        let spec = Spec::new(rate, self.channels)?;
        let (tap, feed) = FileFeed::new(spec, self.track.start + played > 0.0);
        let _ = self.orders.send(Order { tap, rate, played });
        Ok(feed)
    }
}

impl Decoding {
    fn serve(mut self, orders: &Receiver<Order>, ended: impl Fn(Result<Vec<String>>)) {
        let mut next = orders.recv().ok();
        while let Some(mut order) = next {
            next = match self.fill(&mut order, orders) {
                Ok(Filled::Superseded(next)) => next,
                outcome => {
                    let warnings = self
                        .reader
                        .as_mut()
                        .map(|reader| reader.findings().warnings);
                    ended(outcome.map(|_| warnings.unwrap_or_default()));
                    order.tap.end();
                    orders.recv().ok()
                }
            };
            if !matches!(self.medium, Medium::Pipe) {
                self.reader = None;
            }
        }
    }

    /// Readies the reader to give this rate, from `played` seconds after the start.
    fn cue(&mut self, rate: u32, played: f64) -> Result<()> {
        let reader = match (self.reader.take(), &self.medium) {
            (Some(reader), _) => reader,
            (None, Medium::Signal(signal)) => {
                signal.open(Spec::new(rate, self.channels)?, None, None)?
            }
            (None, Medium::File(path)) => {
                let mut reader = Reader::open(path)?;
                if reader.spec().channels != self.channels {
                    return Err(Error::ChannelsChanged(reader.name().into()));
                }
                let start = Time::Seconds(self.start + played).frames(reader.spec().rate);
                reader.excerpt(start, None)?;
                reader
            }
            (None, Medium::Pipe) => return Err(Error::Pipe("the input".into())),
        };
        self.reader = Some(reader.resampled(rate)?);
        Ok(())
    }

    fn fill(&mut self, order: &mut Order, orders: &Receiver<Order>) -> Result<Filled> {
        let mut position = self
            .length
            .map_or(order.played, |length| order.played % length);
        self.cue(order.rate, position)?;
        let mut planes = vec![vec![0.0_f32; CHUNK_FRAMES]; self.channels];
        let mut chunk = vec![0.0; CHUNK_FRAMES * self.channels];
        loop {
            let wait = if order.tap.room() < chunk.len() {
                NAP
            } else {
                Duration::ZERO
            };
            match orders.recv_timeout(wait) {
                Err(RecvTimeoutError::Timeout) if wait == NAP => continue,
                Err(RecvTimeoutError::Timeout) => {}
                other => return Ok(Filled::Superseded(other.ok())),
            }
            let frames = self
                .reader
                .as_mut()
                .expect("it was cued")
                .read(&mut planes)?;
            samples::interleave(&planes, &mut chunk, |sample| sample);
            order.tap.push(&chunk[..frames * self.channels]);
            position += frames as f64 / f64::from(order.rate);
            if frames < CHUNK_FRAMES {
                if !self.repeats || position == 0.0 {
                    return Ok(Filled::Ended);
                }
                (self.length, self.reader, position) = (Some(position), None, 0.0);
                self.cue(order.rate, 0.0)?;
            }
        }
    }
}

enum Filled {
    Ended,
    /// By another order, or by the end of the run.
    Superseded(Option<Order>),
}
