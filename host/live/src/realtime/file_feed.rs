//! The ring by which a decoder feeds the callback.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use baton_files::Spec;
use ringbuf::traits::{Consumer, Observer, Producer, Split};
use ringbuf::{HeapCons, HeapProd, HeapRb};

use super::{Fader, Gauges, Splice};

const RING_SECONDS: usize = 2;
/// Room for the longest callback that a server makes, whatever the rate.
const LEAST_RING_FRAMES: usize = 1 << 17;

#[derive(Default)]
struct Marks {
    ended: AtomicBool,
    /// The samples before this count are no longer wanted.
    cut: AtomicU64,
}

/// The decoder's end.
pub(crate) struct FileTap {
    written: u64,
    ring: HeapProd<f32>,
    marks: Arc<Marks>,
}

impl FileTap {
    /// How many samples fit.
    pub(crate) fn room(&self) -> usize {
        self.ring.vacant_len()
    }

    /// Appends whole interleaved frames, for which there must be room.
    pub(crate) fn push(&mut self, samples: &[f32]) {
        self.written += self.ring.push_slice(samples) as u64;
    }

    pub(crate) fn end(&self) {
        self.marks.ended.store(true, Ordering::Release);
    }

    /// Has all that was pushed dropped, unless it has been played, and takes back any end.
    pub(crate) fn cut(&self) {
        self.marks.ended.store(false, Ordering::Release);
        self.marks.cut.store(self.written, Ordering::Release);
    }

    /// The samples that have been pushed.
    pub(crate) fn written(&self) -> u64 {
        self.written
    }
}

/// The callback's end.
pub(crate) struct FileFeed {
    ring: HeapCons<f32>,
    marks: Arc<Marks>,
    /// The samples that have left the ring.
    taken: u64,
    channels: usize,
    /// The samples to wait for, at the start and after running dry.
    cushion: usize,
    started: bool,
    starved: bool,
    splice: Splice,
    fader: Fader,
}

impl FileFeed {
    /// With `mid_stream`, the first frames fade in.
    pub(crate) fn new(spec: Spec, mid_stream: bool) -> (FileTap, Self) {
        let second = spec.rate as usize * spec.channels;
        let capacity = (RING_SECONDS * second).max(LEAST_RING_FRAMES * spec.channels);
        let (producer, consumer) = HeapRb::new(capacity).split();
        let marks = Arc::<Marks>::default();
        let mut splice = Splice::new(spec.rate, spec.channels);
        if mid_stream {
            splice.cut();
        }
        let feed = Self {
            ring: consumer,
            marks: marks.clone(),
            taken: 0,
            channels: spec.channels,
            cushion: second / 4,
            started: false,
            starved: false,
            splice,
            fader: Fader::new(spec.rate, spec.channels),
        };
        (
            FileTap {
                ring: producer,
                marks,
                written: 0,
            },
            feed,
        )
    }

    /// The samples in the ring that come before a cut.
    fn unwanted(&self) -> usize {
        self.marks
            .cut
            .load(Ordering::Acquire)
            .saturating_sub(self.taken) as usize
    }

    fn has(&self, samples: usize) -> bool {
        self.marks.ended.load(Ordering::Acquire) || self.ring.occupied_len() >= samples
    }

    /// Whether the stream has begun, or can with a callback of this many frames. The rack waits for
    /// that, so that its clock is the file's.
    pub(crate) fn start(&mut self, frames: usize, is_paused: bool) -> bool {
        // What is heard fades out first.
        if let unwanted @ 1.. = self.unwanted()
            && (self.fader.is_shut() || is_paused || self.starved || !self.started)
        {
            self.taken += self.ring.skip(unwanted) as u64;
            self.starved = true;
            self.splice.silence();
        }
        let wanted = self.cushion + frames * self.channels;
        self.started |= self.has(wanted.min(self.ring.capacity().get() / 2));
        self.started
    }

    /// Fills `samples`, and says how many frames of them lie past the end of the file.
    pub(crate) fn read(&mut self, samples: &mut [f32], gauges: &Gauges) -> usize {
        let unwanted = self.unwanted();
        let starved = !self.has(
            samples
                .len()
                .max(if self.starved { self.cushion } else { 0 }),
        );
        if starved != self.starved {
            self.starved = starved;
            self.splice.cut();
            gauges.underruns.add(u64::from(starved));
        }
        let count = if starved {
            0
        } else {
            self.ring.pop_slice(samples)
        };
        samples[count..].fill(0.0);
        self.fader.apply(samples, unwanted == 0);
        self.splice.apply(samples);
        self.taken += count as u64;
        gauges.file_frames.set(self.taken / self.channels as u64);
        if starved {
            0
        } else {
            (samples.len() - count) / self.channels
        }
    }
}
