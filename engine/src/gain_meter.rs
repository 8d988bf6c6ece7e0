//! How hard a dynamics stage has worked.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// By how much a stage turned its audio down, in dB, over the frames that had signal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GainReduction {
    /// How many frames had signal, at the stage's own rate. With none, all else is 0.
    pub frames: u64,
    /// It is negative if the gain mostly rose.
    pub mean_db: f64,
    /// The most that it turned down, or 0.
    pub greatest_db: f64,
    /// The most that it turned up, or 0. A fixed gain, such as a compressor's makeup, is left out.
    pub greatest_boost_db: f64,
}

/// A running total, which one stage writes and any thread may read. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct GainMeter(Arc<Totals>);

/// All but `frames` hold the bits of an `f64`.
#[derive(Debug, Default)]
struct Totals {
    frames: AtomicU64,
    sum: AtomicU64,
    greatest: AtomicU64,
    greatest_boost: AtomicU64,
}

impl GainMeter {
    /// All since the stage last started afresh. While the stage runs, a block may be half counted.
    pub fn read(&self) -> GainReduction {
        let (totals, frames) = (&*self.0, self.0.frames.load(Relaxed));
        let load = |total: &AtomicU64| f64::from_bits(total.load(Relaxed));
        GainReduction {
            frames,
            mean_db: load(&totals.sum) / frames.max(1) as f64,
            greatest_db: load(&totals.greatest),
            greatest_boost_db: load(&totals.greatest_boost),
        }
    }

    /// Counts more frames, by the sum, the least and the greatest of their reductions in dB.
    /// *Audio thread.*
    pub fn add(&self, frames: u64, sum: f64, [least, greatest]: [f64; 2]) {
        let totals = &*self.0;
        let load = |total: &AtomicU64| f64::from_bits(total.load(Relaxed));
        let raise = |total: &AtomicU64, value: f64| {
            if value > load(total) {
                total.store(value.to_bits(), Relaxed);
            }
        };
        let (frames, sum) = (
            totals.frames.load(Relaxed) + frames,
            load(&totals.sum) + sum,
        );
        totals.frames.store(frames, Relaxed);
        totals.sum.store(sum.to_bits(), Relaxed);
        raise(&totals.greatest, greatest);
        raise(&totals.greatest_boost, -least);
    }

    /// Forgets all frames. *Audio thread.*
    pub fn clear(&self) {
        let totals = &*self.0;
        let levels = [&totals.sum, &totals.greatest, &totals.greatest_boost];
        for total in levels.into_iter().chain([&totals.frames]) {
            total.store(0, Relaxed);
        }
    }
}
