//! A file's frames by their number, from memory or from the disk.

use std::sync::Arc;

use baton_engine::{Block, Error};

use crate::spec::{Clip, Playback, Problem, Recording, Setup, Value};

/// The frames of a loop's start that its end is resampled with, so that the seam has no edge.
const SEAM: usize = 2048;
/// The frames that are read from the disk at once.
const PIECE: usize = 4096;

pub(super) struct Tape {
    store: Store,
    /// Its length at the stage's rate.
    pub(super) frames: u64,
    /// If it loops, the frame that it goes back to. It then runs as far past its length.
    loop_start: Option<u64>,
}

enum Store {
    Memory(Arc<Clip>),
    /// Only in an offline rack, which may wait and allocate.
    Disk(Box<Disk>),
}

struct Disk {
    recording: Arc<Recording>,
    rate: u32,
    playback: Option<Playback>,
    /// The latest piece, and the frames that it holds.
    piece: Vec<Vec<f32>>,
    held: std::ops::Range<u64>,
}

/// The rate, channel count and length of the file that a stage names.
pub(super) fn shape(setup: &Setup<'_>) -> (u32, usize, u64) {
    match setup.value("file") {
        Value::Recording(file) => (file.rate, file.channels, file.frames),
        Value::Audio(clip) => (clip.rate(), clip.channels().len(), clip.frames() as u64),
        _ => unreachable!("the file is required"),
    }
}

impl Tape {
    pub(super) fn new(setup: &mut Setup<'_>, loops: bool) -> Result<Self, Problem> {
        let ((own_rate, channels, own_frames), rate) = (shape(setup), setup.format().rate);
        let converted =
            |frames: u64| (frames as f64 * f64::from(rate) / f64::from(own_rate)).round() as u64;
        let (frames, mut loop_start) = (converted(own_frames).max(1), loops.then_some(0));
        let refuse = |message| Problem::with_param("file", message);
        let bytes = |frames: u64| (frames as usize).saturating_mul(channels * size_of::<f32>());
        let store = match setup.value("file") {
            Value::Recording(recording) if setup.is_offline => Store::Disk(Box::new(Disk {
                recording: recording.clone(),
                rate,
                playback: Some((recording.open)(0, rate).map_err(refuse)?),
                piece: vec![vec![0.0; PIECE]; channels],
                held: 0..0,
            })),
            Value::Recording(recording) => {
                setup.reserve(bytes(frames))?;
                Store::Memory(recording.load(rate, frames as usize).map_err(refuse)?)
            }
            Value::Audio(clip) if loops && own_rate != rate => {
                let length = clip.frames() + 2 * SEAM;
                setup.reserve(bytes(converted(length as u64)))?;
                let wrapped =
                    |channel: &Vec<f32>| channel.iter().cycle().take(length).copied().collect();
                let clip = Clip::new(own_rate, clip.channels().iter().map(wrapped).collect());
                loop_start = Some(converted(SEAM as u64));
                let clip = clip
                    .resampled(rate)
                    .map_err(|problem| refuse(problem.message))?;
                Store::Memory(Arc::new(clip.into_owned()))
            }
            _ => Store::Memory(setup.audio("file")?.expect("the file is required")),
        };
        Ok(Self {
            store,
            frames,
            loop_start,
        })
    }

    /// Fills the block from frame `first` on. There is silence before frame 0, and after the end.
    pub(super) fn play(&mut self, first: i64, block: &mut Block) -> Result<(), Error> {
        block.silence();
        let mut done = first.min(0).unsigned_abs().min(block.frames() as u64) as usize;
        while done < block.frames() {
            let (mut frame, mut end) = ((first + done as i64) as u64, self.frames);
            match self.loop_start {
                Some(start) => {
                    frame = frame
                        .checked_sub(start)
                        .map_or(frame, |past| start + past % self.frames);
                    end += start;
                }
                None if frame >= end => break,
                None => {}
            }
            let (channels, offset) = match &mut self.store {
                Store::Memory(clip) => (clip.channels(), frame as usize),
                Store::Disk(disk) => disk.fetch(frame)?,
            };
            let wanted = (end - frame).min((block.frames() - done) as u64) as usize;
            let count = wanted.min(channels[0].len() - offset);
            for (to, from) in block.channels_mut().zip(channels) {
                to[done..][..count].copy_from_slice(&from[offset..][..count]);
            }
            done += count;
        }
        Ok(())
    }
}

impl Disk {
    /// A piece that holds `frame`, and where.
    #[inline(never)]
    fn fetch(&mut self, frame: u64) -> Result<(&[Vec<f32>], usize), Error> {
        const GONE: Error = Error::new("its file has changed, or can no longer be read");
        if !self.held.contains(&frame) {
            let playback = match self.playback.take() {
                Some(playback) if frame == self.held.end => playback,
                _ => (self.recording.open)(frame, self.rate).map_err(|_| GONE)?,
            };
            self.piece
                .iter_mut()
                .for_each(|channel| channel.resize(PIECE, 0.0));
            let count = self.playback.insert(playback)(&mut self.piece).map_err(|_| GONE)?;
            self.piece
                .iter_mut()
                .for_each(|channel| channel.truncate(count));
            self.held = frame..frame + count as u64;
            if count == 0 {
                return Err(GONE);
            }
        }
        Ok((&self.piece, (frame - self.held.start) as usize))
    }
}
