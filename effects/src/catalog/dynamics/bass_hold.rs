//! Holds the crests of waves that are too slow for a limiter's own hold.
//!
//! Time is cut into cells. A cell through which the level stays high is the crest of a low note,
//! since anything faster would have crossed zero. Other sound is left to recover as soon as it did.

/// The cells for which a crest is held. With the limiter's own hold, that makes a cycle of 20 Hz.
const CELLS: usize = 13;
/// A cell of this length is a crest of any note under 65 Hz, and of none over 130 Hz.
const LONGEST_CELL_SECONDS: f64 = 0.003;
/// A crest's highest level is at most this many times its lowest.
const FLATNESS: f32 = 3.0;

pub(super) struct BassHold {
    cell: u64,
    /// By how many frames the levels lag the audio, to which the cells keep.
    lag: u64,
    /// The frames that the present cell still lacks, and the bits of its least and greatest level.
    left: u64,
    lowest: u32,
    highest: u32,
    /// The height of each recent cell, or 0 if it was no crest, and the greatest of them.
    crests: [f32; CELLS],
    next: usize,
    held: f32,
}

impl BassHold {
    /// For a limiter that holds for `hold` frames. A shorter hold than the usual shortens this too.
    pub(super) fn new(hold: usize, lag: usize, rate: f64) -> Self {
        match (hold / 4).min((LONGEST_CELL_SECONDS * rate) as usize) {
            // A cell that never ends holds nothing.
            0 => Self::at_rest(u64::MAX / 2, 0),
            cell => Self::at_rest(cell as u64, lag as u64),
        }
    }

    fn at_rest(cell: u64, lag: u64) -> Self {
        Self {
            cell,
            lag,
            left: (lag + cell - 1) % cell + 1,
            lowest: u32::MAX,
            highest: 0,
            crests: [0.0; CELLS],
            next: 0,
            held: 0.0,
        }
    }

    /// Raises each level to the recent crests, and gives the highest that results. Positive floats
    /// are compared by their bits.
    #[inline(always)]
    pub(super) fn apply(&mut self, mut levels: &mut [f32]) -> f32 {
        let mut peak = 0;
        while !levels.is_empty() {
            let (run, rest) = levels.split_at_mut(self.left.min(levels.len() as u64) as usize);
            let (mut lowest, mut highest, held) = (u32::MAX, 0, self.held.to_bits());
            for level in run.iter_mut() {
                let bits = level.to_bits();
                (lowest, highest) = (lowest.min(bits), highest.max(bits));
                *level = f32::from_bits(bits.max(held));
            }
            peak = peak.max(highest).max(held);
            (self.lowest, self.highest) = (self.lowest.min(lowest), self.highest.max(highest));
            self.left -= run.len() as u64;
            if self.left == 0 {
                self.end_cell();
            }
            levels = rest;
        }
        f32::from_bits(peak)
    }

    #[inline(always)]
    fn end_cell(&mut self) {
        let [lowest, highest] = [self.lowest, self.highest].map(f32::from_bits);
        let crest = if highest <= FLATNESS * lowest {
            highest
        } else {
            0.0
        };
        self.crests[self.next] = crest;
        self.next = (self.next + 1) % CELLS;
        let bits = self.crests.iter().map(|crest| crest.to_bits());
        self.held = f32::from_bits(bits.fold(0, u32::max));
        (self.left, self.lowest, self.highest) = (self.cell, u32::MAX, 0);
    }

    pub(super) fn reset(&mut self) {
        *self = Self::at_rest(self.cell, self.lag);
    }
}
