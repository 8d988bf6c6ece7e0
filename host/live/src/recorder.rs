//! Writes what is played to a file.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use baton_files::identity::Sources;
use baton_files::{Container, SampleFormat, Spec, Writer, WriterSettings};
use ringbuf::traits::{Consumer, Split};
use ringbuf::{HeapCons, HeapProd, HeapRb};

use crate::error::{Error, Result};

/// How long the disk may stall before frames are lost.
const RING_SECONDS: usize = 8;
const NAP: Duration = Duration::from_millis(200);
const CHUNK_FRAMES: usize = 8192;

/// A recording. A file has one rate, so a device that comes back at another starts a new take.
pub(crate) struct Recorder {
    path: PathBuf,
    replace: bool,
    /// What the run reads, which no take may replace.
    sources: Sources,
    takes: usize,
    take: Option<Take>,
}

struct Take {
    path: PathBuf,
    spec: Spec,
    rings: Sender<HeapCons<f32>>,
    /// Gives the frames that it wrote.
    thread: JoinHandle<Result<u64>>,
}

impl Recorder {
    pub(crate) fn new(path: PathBuf, replace: bool, sources: Sources) -> Result<Self> {
        sources.check(&path)?;
        Ok(Self {
            path,
            replace,
            sources,
            takes: 0,
            take: None,
        })
    }

    /// Whether there is a take that must be [finished](Self::finish) before audio of this shape.
    pub(crate) fn conflicts_with(&self, spec: Spec) -> bool {
        self.take.as_ref().is_some_and(|take| take.spec != spec)
    }

    /// Whether writing has failed. [`finish`](Self::finish) says why.
    pub(crate) fn has_failed(&self) -> bool {
        self.take
            .as_ref()
            .is_some_and(|take| take.thread.is_finished())
    }

    /// A ring whose frames follow all those of earlier rings.
    pub(crate) fn tape(&mut self, spec: Spec) -> Result<HeapProd<f32>> {
        let take = match &mut self.take {
            Some(take) => take,
            None => {
                let path = numbered(&self.path, self.takes + 1);
                self.sources.check(&path)?;
                let take = Take::start(path, spec, self.replace)?;
                self.take.insert(take)
            }
        };
        let (producer, consumer) =
            HeapRb::new(RING_SECONDS * spec.rate as usize * spec.channels).split();
        let _ = take.rings.send(consumer);
        Ok(producer)
    }

    /// Completes the take, and says what it holds, unless that is nothing.
    pub(crate) fn finish(&mut self) -> Result<Option<String>> {
        let Some(Take {
            path,
            spec,
            rings,
            thread,
        }) = self.take.take()
        else {
            return Ok(None);
        };
        drop(rings);
        let frames = thread.join().map_err(|_| Error::RecorderPanicked)??;
        self.takes += usize::from(frames > 0);
        let seconds = frames as f64 / f64::from(spec.rate);
        Ok((frames > 0).then(|| format!("recorded {seconds:.1} s to {}", path.display())))
    }
}

impl Take {
    fn start(path: PathBuf, spec: Spec, replace: bool) -> Result<Self> {
        let container = Container::for_path(&path)?;
        let format = match container {
            Container::Flac => SampleFormat::S24,
            _ => SampleFormat::F32,
        };
        let mut settings = WriterSettings::new(container, spec, format);
        settings.replace = replace;
        let writer = Writer::create(&path, settings)?;
        let (rings, received) = mpsc::channel();
        let thread = std::thread::Builder::new().name("recorder".into());
        let thread = thread
            .spawn(move || write(writer, spec.channels, &received))
            .map_err(Error::Thread)?;
        Ok(Self {
            path,
            spec,
            rings,
            thread,
        })
    }
}

fn write(mut writer: Writer, channels: usize, rings: &Receiver<HeapCons<f32>>) -> Result<u64> {
    let (mut chunk, mut frames) = (vec![0.0; CHUNK_FRAMES * channels], 0);
    let mut current = rings.recv().ok();
    while let Some(ring) = &mut current {
        let next = rings.recv_timeout(NAP);
        while let count @ 1.. = ring.pop_slice(&mut chunk) {
            writer.write_interleaved(&chunk[..count])?;
            frames += (count / channels) as u64;
        }
        if !matches!(next, Err(RecvTimeoutError::Timeout)) {
            current = next.ok();
        }
    }
    if frames > 0 {
        writer.finish()?;
    }
    Ok(frames)
}

/// `gig.wav`, then `gig-2.wav`.
fn numbered(path: &Path, take: usize) -> PathBuf {
    if take == 1 {
        return path.into();
    }
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{take}."));
    name.push(path.extension().unwrap_or("wav".as_ref()));
    path.with_file_name(name)
}
