//! The thread that decodes a playlist ahead of the callback.

mod shelf;

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use baton_engine::Speakers;
use baton_files::{Reader, Signal, Spec};
use baton_language::Time;

use crate::error::{Error, Result};
use crate::realtime::{FileFeed, FileTap};
pub use shelf::{Cue, Track};
use shelf::{Shelf, Starts, lock};

const CHUNK_FRAMES: usize = 2048;
/// How long it sleeps on a full ring. The callback cannot wake it without a system call.
const NAP: Duration = Duration::from_millis(200);
/// The first nap after an order, when room is about to come.
const WINK: Duration = Duration::from_millis(3);

/// What to play.
pub struct Playback {
    /// Files, folders and lists, or else one pipe or the name of one test signal.
    pub paths: Vec<PathBuf>,
    /// Where in the first file to start.
    pub start: Option<Time>,
    pub repeats: bool,
}

/// Where to play from, and perhaps a new ring to fill at a rate.
type Order = (Cue, Option<(FileTap, u32)>);

pub(crate) struct Decoder {
    orders: Sender<Order>,
    starts: Starts,
    pub(crate) paths: Vec<PathBuf>,
    /// A pipe can only be read on, and loses whatever an abandoned ring held.
    is_pipe: bool,
    pub(crate) channels: usize,
    /// The first file's own rate. A test signal has none.
    pub(crate) rate: Option<u32>,
    pub(crate) speakers: Speakers,
}

impl Decoder {
    /// `report` is given each file's warnings once it has been decoded, or why it cannot be.
    pub(crate) fn open(
        playback: Playback,
        report: impl Fn(Result<Vec<String>>) + Send + 'static,
    ) -> Result<Self> {
        let paths = crate::playlist::expand(&playback.paths)?;
        let is_signal = Signal::named(&paths[0])?.is_some();
        let is_pipe = |path: &&PathBuf| {
            path.as_os_str() == "-" || path.exists() && !path.is_file() && !path.is_dir()
        };
        let pipe = paths.iter().find(is_pipe);
        if let Some(pipe) = pipe.filter(|_| playback.repeats || paths.len() > 1) {
            let name = if pipe.as_os_str() == "-" {
                "stdin".into()
            } else {
                pipe.display().to_string()
            };
            return Err(Error::Pipe(name));
        }
        let mut opened = (0..paths.len()).map(|index| {
            shelf::open(
                &paths,
                Cue {
                    index,
                    seconds: 0.0,
                },
                48_000,
            )
        });
        let first = opened.next().expect("a playlist has a file");
        let (mut reader, mut track) =
            first.or_else(|error| opened.find(Result::is_ok).unwrap_or(Err(error)))?;
        let (spec, speakers) = (reader.spec(), reader.info().metadata.speakers);
        let start = playback.start.map_or(0, |start| start.frames(spec.rate));
        let skipped = if is_signal {
            start
        } else {
            reader.excerpt(start, None)?
        };
        let seconds = skipped as f64 / f64::from(spec.rate);
        if skipped != start {
            return Err(Error::StartPastEnd {
                name: track.name,
                seconds,
            });
        }
        // Any files before it are tried again in their turn, and reported then.
        let is_ready = track.cue.index == 0 && !is_signal;
        track.cue = Cue { index: 0, seconds };
        let starts = Arc::new(Mutex::new([(0, track.clone())].into()));
        let shelf = Shelf {
            paths: paths.clone(),
            again: playback.repeats.then_some(track.cue),
            channels: spec.channels.max(paths.len().min(2)),
            speakers,
            ready: is_ready.then_some((reader, track)),
            next: Cue {
                index: 1,
                seconds: 0.0,
            },
            has_sounded: false,
            starts: Arc::clone(&starts),
            report: Box::new(report),
        };
        let ((orders, received), is_pipe, channels) =
            (mpsc::channel(), pipe.is_some(), shelf.channels);
        let thread = std::thread::Builder::new().name("decoder".into());
        thread
            .spawn(move || serve(shelf, is_pipe, &received))
            .map_err(Error::Thread)?;
        Ok(Self {
            orders,
            starts,
            paths,
            is_pipe,
            channels,
            rate: (!is_signal).then_some(spec.rate),
            speakers,
        })
    }

    /// What is heard once this many frames have left the ring, at this rate.
    pub(crate) fn track(&self, frames: u64, rate: u32) -> Track {
        let mut starts = lock(&self.starts);
        while starts.get(1).is_some_and(|next| next.0 <= frames) {
            starts.pop_front();
        }
        let (start, mut track) = starts[0].clone();
        track.cue.seconds += frames.saturating_sub(start) as f64 / f64::from(rate);
        track
    }

    /// A feed at this rate, which takes up from a track's cue. Any earlier feed dries up.
    pub(crate) fn feed(&self, rate: u32, track: Track) -> Result<FileFeed> {
        let (tap, feed) = FileFeed::new(Spec::new(rate, self.channels)?, track.cue.seconds > 0.0);
        self.order(track, Some((tap, rate)));
        Ok(feed)
    }

    /// Goes on from a track's cue.
    pub(crate) fn seek(&self, track: Track) -> Result<()> {
        if self.is_pipe {
            return Err(Error::Pipe(track.name));
        }
        self.order(track, None);
        Ok(())
    }

    fn order(&self, track: Track, ring: Option<(FileTap, u32)>) {
        let cue = track.cue;
        // It stands still until the thread says where it starts.
        *lock(&self.starts) = [(u64::MAX, track)].into();
        let _ = self.orders.send((cue, ring));
    }
}

fn serve(shelf: Shelf, is_pipe: bool, orders: &Receiver<Order>) {
    let (channels, starts) = (shelf.channels, shelf.starts.clone());
    let (shelf, mut chunk) = (
        Arc::new(Mutex::new(shelf)),
        vec![0.0; CHUNK_FRAMES * channels],
    );
    let (mut ring, mut run, mut wait) = (None, None::<Reader>, Duration::MAX);
    let mut nap = WINK;
    loop {
        match orders.recv_timeout(wait) {
            Ok((cue, new_ring)) => {
                ring = new_ring.or(ring);
                if let Some((tap, rate)) = &ring {
                    tap.cut();
                    let mut starts = lock(&starts);
                    starts.truncate(1);
                    starts[0].0 = tap.written() / channels as u64;
                    run = run
                        .filter(|_| is_pipe)
                        .and_then(|run| run.resampled(*rate).ok());
                }
                let mut shelf = lock(&shelf);
                if !is_pipe
                    && shelf
                        .ready
                        .as_ref()
                        .is_none_or(|(_, track)| track.cue != cue)
                {
                    (shelf.ready, shelf.next, shelf.has_sounded) = (None, cue, true);
                }
                (wait, nap) = (Duration::ZERO, WINK);
                continue;
            }
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {}
        }
        let Some((tap, rate)) = &mut ring else {
            wait = Duration::MAX;
            continue;
        };
        if tap.room() < chunk.len() {
            (wait, nap) = (nap, NAP.min(nap * 3 / 2));
            continue;
        }
        let mut step = || -> Result<bool> {
            if run.is_none() {
                run = shelf::next_run(&shelf, (tap.written() / channels as u64, *rate))?;
            }
            let Some(reader) = &mut run else {
                return Ok(false);
            };
            let frames = reader.read_interleaved(&mut chunk)?;
            tap.push(&chunk[..frames * channels]);
            run.take_if(|_| frames < CHUNK_FRAMES);
            Ok(true)
        };
        wait = Duration::ZERO;
        if !step()
            .map_err(|error| (lock(&shelf).report)(Err(error)))
            .unwrap_or(false)
        {
            tap.end();
            wait = Duration::MAX;
        }
    }
}
