//! Values that follow the level of the audio.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use crate::{Block, Format};

/// The level is taken about this many times a second.
const CELLS_A_SECOND: u32 = 750;

/// How a parameter follows the peak level of its stage's input, over all channels.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Envelope {
    /// The value at `quiet_db` and below.
    pub from: f64,
    /// The value at `loud_db` and above.
    pub to: f64,
    /// In dBFS.
    pub quiet_db: f64,
    /// In dBFS, and above `quiet_db`.
    pub loud_db: f64,
    /// The time constant of a rise.
    pub attack_seconds: f64,
    /// The time constant of a fall.
    pub release_seconds: f64,
    /// The tap to follow in place of the input. The planner makes it a [`SideChain`].
    #[doc(hidden)]
    pub key: Option<Arc<str>>,
}

impl Envelope {
    /// Goes from one value at −48 dBFS to another at −12 dBFS, rising in 10 ms and falling in 150.
    pub fn new(from: f64, to: f64) -> Self {
        Self {
            from,
            to,
            quiet_db: -48.0,
            loud_db: -12.0,
            attack_seconds: 0.01,
            release_seconds: 0.15,
            key: None,
        }
    }
}

/// Audio from elsewhere in the rack. Its bounds are those of the [`Controls`](crate::Controls) that
/// hold it.
#[doc(hidden)]
pub trait SideChain: Send + Sync + UnwindSafe + RefUnwindSafe {
    /// What goes with `frames` frames from `position` on, one channel after another. *Audio thread.*
    fn hear(&mut self, position: u64, frames: usize) -> &[f32];
    /// Forgets all past audio. *Audio thread.*
    fn reset(&mut self);
}

/// Parameters, as [`Effect::set`](crate::Effect::set) numbers them, and what their envelopes follow.
#[doc(hidden)]
pub type SideChains = Vec<(usize, Box<dyn SideChain>)>;

/// A running [`Envelope`], as a share of the way from one value to the other.
///
/// The stream is cut into cells on a grid of absolute frames. Within each, the share moves straight
/// to where the cells before it have led, so it is known in time whatever the blocks are.
pub(crate) struct Follower {
    pub(crate) side_chain: Option<Box<dyn SideChain>>,
    cell: u64,
    block: usize,
    /// What is left of a difference after one cell.
    attack: f64,
    release: f64,
    quiet_db: f64,
    range_db: f64,
    /// The frame that it expects next, and the peak of that frame's cell so far.
    next: u64,
    peak: f32,
    /// The peak as it falls, and that as it rises.
    held: f64,
    level: f64,
    /// A ring of the shares at the cells' borders. Its length is a power of two.
    knots: Box<[f64]>,
}

impl Follower {
    pub(crate) fn new(envelope: &Envelope, format: Format) -> Self {
        let cell = (format.rate / CELLS_A_SECOND).next_power_of_two();
        let pole = |seconds: f64| (-f64::from(cell) / f64::from(format.rate) / seconds.abs()).exp();
        let mut follower = Self {
            side_chain: None,
            cell: cell.into(),
            block: format.block,
            attack: pole(envelope.attack_seconds),
            release: pole(envelope.release_seconds),
            quiet_db: envelope.quiet_db,
            range_db: envelope.loud_db - envelope.quiet_db,
            next: 0,
            peak: 0.0,
            held: 0.0,
            level: 0.0,
            knots: Box::default(),
        };
        follower.remember(0);
        follower
    }

    /// Makes room for the share to be read this many frames late.
    pub(crate) fn remember(&mut self, frames: usize) {
        let cells = (self.block + frames) / self.cell as usize + 4;
        self.knots = vec![0.0; cells.next_power_of_two()].into();
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.knots)
    }

    pub(crate) fn reset(&mut self) {
        (self.next, self.peak, self.held, self.level) = (0, 0.0, 0.0, 0.0);
        self.knots.fill(0.0);
        self.side_chain.iter_mut().for_each(|key| key.reset());
    }

    /// Takes in the block that is about to enter its stage.
    pub(crate) fn listen(&mut self, block: &Block) {
        let (position, frames) = (block.position(), block.frames());
        if position != self.next {
            let share = self.share();
            self.knots.fill(share);
            self.next = position;
        }
        let mut side_chain = self.side_chain.take();
        let heard = side_chain.as_mut().map(|key| key.hear(position, frames));
        let mut done = 0;
        while done < frames {
            let length = (frames - done).min((self.cell - self.next % self.cell) as usize);
            // Sizes order as their bits do, and comparing integers vectorises.
            let size = |sample: &f32| sample.abs().to_bits();
            let peak =
                |channel: &[f32]| channel[done..][..length].iter().map(size).fold(0, u32::max);
            let peak = match heard {
                Some(heard) => heard.chunks_exact(frames).map(peak).max(),
                None => block.channels().map(peak).max(),
            };
            self.peak = self.peak.max(f32::from_bits(peak.unwrap_or(0)));
            (done, self.next) = (done + length, self.next + length as u64);
            if self.next.is_multiple_of(self.cell) {
                self.end_cell();
            }
        }
        self.side_chain = side_chain;
    }

    fn end_cell(&mut self) {
        self.held = f64::from(std::mem::take(&mut self.peak)).max(self.held * self.release);
        self.level = self.held + (self.level - self.held) * self.attack;
        self.knots[self.slot(self.next / self.cell)] = self.share();
    }

    fn share(&self) -> f64 {
        let share = (20.0 * self.level.log10() - self.quiet_db) / self.range_db;
        if share > 0.0 { share.min(1.0) } else { 0.0 }
    }

    fn slot(&self, knot: u64) -> usize {
        knot as usize & (self.knots.len() - 1)
    }

    /// The share at a frame that it has heard, whether that moves, and the frame where its cell ends.
    pub(crate) fn at(&self, frame: f64) -> (f64, bool, u64) {
        let cells = frame.max(0.0) / self.cell as f64;
        let knot = cells as u64;
        let [from, to] = [knot.wrapping_sub(1), knot].map(|knot| self.knots[self.slot(knot)]);
        let share = from + (to - from) * (cells - knot as f64);
        (share, from != to, (knot + 1) * self.cell)
    }
}
