//! Audio that is too long to hold without need.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use super::clip::Clip;

/// Fills every channel with the next frames, and says how many there were.
pub type Playback = Box<dyn FnMut(&mut [Vec<f32>]) -> Result<usize, String> + Send>;

/// Starts at a frame, at a rate.
type Opener =
    dyn Fn(u64, u32) -> Result<Playback, String> + Send + Sync + UnwindSafe + RefUnwindSafe;

/// A file that an offline rack reads as it goes, and that any other loads when it is built.
pub struct Recording {
    /// Its path and when it was written, by which it equals another.
    stamp: (PathBuf, Option<SystemTime>),
    /// Frames a second.
    pub rate: u32,
    /// Samples in a frame.
    pub channels: usize,
    /// Its true length.
    pub frames: u64,
    pub(crate) open: Box<Opener>,
    loaded: Mutex<Option<Arc<Clip>>>,
}

impl Recording {
    /// A file of this rate, channel count and length.
    pub fn new(
        stamp: (PathBuf, Option<SystemTime>),
        (rate, channels, frames): (u32, usize, u64),
        open: Box<Opener>,
    ) -> Self {
        Self {
            stamp,
            rate,
            channels,
            frames,
            open,
            loaded: Mutex::default(),
        }
    }

    /// All of it at `rate`, at which it has `frames`. A reload builds a rack twice, and loads it once.
    pub(crate) fn load(&self, rate: u32, frames: usize) -> Result<Arc<Clip>, String> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(clip) = loaded.as_ref().filter(|clip| clip.rate() == rate) {
            return Ok(clip.clone());
        }
        let mut play = (self.open)(0, rate)?;
        let mut piece = vec![vec![0.0; 4096]; self.channels];
        let mut all = Vec::from_iter(piece.iter().map(|_| Vec::with_capacity(frames)));
        while let count @ 1.. = play(&mut piece)?.min(frames - all[0].len()) {
            for (all, piece) in all.iter_mut().zip(&piece) {
                all.extend_from_slice(&piece[..count]);
            }
        }
        all[0].resize(frames, 0.0);
        Ok(loaded.insert(Arc::new(Clip::new(rate, all))).clone())
    }
}

impl PartialEq for Recording {
    fn eq(&self, other: &Self) -> bool {
        (&self.stamp, self.frames) == (&other.stamp, other.frames)
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Recording({})", self.stamp.0.display())
    }
}
