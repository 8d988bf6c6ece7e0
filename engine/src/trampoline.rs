//! Polls whichever stage was last named, until the block leaves the rack.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::block::Home;
use crate::coroutine::Ending;
use crate::finite::is_finite;
use crate::node::{Node, Shared, Status};
use crate::transfer::Successor;
use crate::{Block, Cause, Error};

/// A rack's coroutines, and what it takes to run them.
pub(crate) struct Trampoline {
    pub(crate) nodes: Vec<Node>,
    pub(crate) shared: Shared,
    pub(crate) home: Arc<Home>,
    /// No node before this one has a fault to report.
    pub(crate) first_unreported: usize,
    /// The time spent in each node, while that is measured.
    pub(crate) times: Option<Box<[Duration]>>,
}

impl Trampoline {
    /// Runs one block through the rack. `None` means that a stage made off with it.
    pub(crate) fn run(&mut self, block: Block) -> Option<Block> {
        if self.times.is_some() {
            self.relay::<true>(block)
        } else {
            self.relay::<false>(block)
        }
    }

    #[inline(never)]
    fn relay<const TIMED: bool>(&mut self, mut block: Block) -> Option<Block> {
        let (mut at, mut returning) = (0, false);
        let mut clock = TIMED.then(Instant::now);
        while at < self.nodes.len() {
            let offset;
            (block, offset) = self.hop(at, returning, block)?;
            if TIMED && let (Some(times), Some(clock)) = (&mut self.times, &mut clock) {
                let then = std::mem::replace(clock, Instant::now());
                times[at] += *clock - then;
            }
            (at, returning) = (at.wrapping_add_signed(offset), offset <= 0);
        }
        Some(block)
    }

    /// Resumes one stage, and gives the offset of the successor that it names.
    #[inline(always)]
    fn hop(&mut self, at: usize, returning: bool, mut block: Block) -> Option<(Block, isize)> {
        let node = &mut self.nodes[at];
        if !returning {
            node.span = (block.position(), block.frames());
            if !node.plain && !node.admit(&mut block, &mut self.shared) {
                return Some((block, node.next));
            }
        }
        let (mut block, successor) = match node.coroutine.resume(block, &mut node.belongings) {
            Some(transfer) => transfer,
            None => match node.coroutine.ending() {
                Ending::Finished(block) => {
                    node.stop(Status::Finished);
                    (block, Successor::Next)
                }
                Ending::Failed(cause) => return self.contain(at, cause),
            },
        };
        let offset = match successor {
            Successor::Next => {
                let fits = (block.position(), block.frames()) == node.span
                    && block.channel_count() == node.output_channels;
                if fits && node.holds_dry {
                    node.mix_dry(&mut block, &self.shared);
                }
                fits.then_some(node.next)
            }
            Successor::Branch(index) => node
                .branches
                .get(index as usize)
                .filter(|branch| {
                    block.frames() <= branch.format.block
                        && block.channel_count() == branch.format.channels
                })
                .map(|branch| branch.offset as isize),
        };
        let cause = match offset {
            Some(offset) if is_finite(self.shared.level, &block) => return Some((block, offset)),
            Some(_) => Cause::NonFinite,
            None => Cause::Error(Error::new(
                "its successor cannot take the block that it handed on",
            )),
        };
        drop(block);
        self.contain(at, cause)
    }

    /// Silences a failed stage and carries on with its successor.
    #[cold]
    fn contain(&mut self, at: usize, cause: Cause) -> Option<(Block, isize)> {
        let node = &mut self.nodes[at];
        node.stop(Status::Faulted {
            cause,
            reported: false,
        });
        self.first_unreported = self.first_unreported.min(at);
        let mut block = self.home.take()?;
        node.stand_in(&mut block, &self.shared, false);
        Some((block, node.next))
    }
}
