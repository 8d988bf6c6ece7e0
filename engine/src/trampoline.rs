//! Polls whichever stage was last named, until the block leaves the rack.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fearless_simd::{Simd, dispatch};

use crate::block::ReturnSlot;
use crate::coroutine::Exit;
use crate::finite::{is_finite, zero_non_finite};
use crate::node::{Node, Shared, Status};
use crate::transfer::Successor;
use crate::{Block, Cause, Error};

/// A rack's coroutines, and what it takes to run them.
pub(crate) struct Trampoline {
    pub(crate) nodes: Vec<Node>,
    pub(crate) shared: Shared,
    pub(crate) return_slot: Arc<ReturnSlot>,
    /// No node before this one has a fault to report.
    pub(crate) first_unreported: usize,
    /// How many input samples were NaN or infinite, and so were zeroed.
    pub(crate) non_finite_inputs: u64,
    /// The time spent in each node, while that is measured.
    pub(crate) times: Option<Box<[Duration]>>,
}

impl Trampoline {
    /// Runs one block through these top-level nodes. `None` means that a stage made off with it.
    pub(crate) fn run(&mut self, block: Block, nodes: Range<usize>) -> Option<Block> {
        // Choosing the SIMD level once lets each hop's check for NaN be a few inline instructions.
        dispatch!(self.shared.level, simd => self.run_at(simd, block, nodes))
    }

    /// Not inlined, or the baseline's stack frame would lie under every other level's.
    #[inline(never)]
    fn run_at<S: Simd>(&mut self, simd: S, block: Block, nodes: Range<usize>) -> Option<Block> {
        simd.vectorize(
            #[inline(always)]
            || self.relay(simd, block, nodes),
        )
    }

    #[inline(always)]
    fn relay<S: Simd>(&mut self, simd: S, mut block: Block, nodes: Range<usize>) -> Option<Block> {
        if !is_finite(simd, &mut block) {
            self.non_finite_inputs += zero_non_finite(&mut block);
        }
        // The block waits here between stages. Each further move would lengthen every hop.
        let mut slot = Some(block);
        let (mut at, mut returning) = (nodes.start, false);
        let mut clock = self.times.is_some().then(Instant::now);
        while at < nodes.end {
            let offset = self.hop(simd, at, returning, &mut slot)?;
            if let Some(clock) = &mut clock {
                self.charge(at, clock);
            }
            (at, returning) = (at.wrapping_add_signed(offset), offset <= 0);
        }
        slot
    }

    /// Adds the time since `clock` to a node's.
    #[cold]
    fn charge(&mut self, at: usize, clock: &mut Instant) {
        let then = std::mem::replace(clock, Instant::now());
        if let Some(times) = &mut self.times {
            times[at] += *clock - then;
        }
    }

    /// Resumes one stage, and gives the offset of the successor that it names.
    #[inline(always)]
    fn hop<S: Simd>(
        &mut self,
        simd: S,
        at: usize,
        returning: bool,
        slot: &mut Option<Block>,
    ) -> Option<isize> {
        let node = &mut self.nodes[at];
        if !returning {
            let block = slot.as_mut()?;
            node.span = (block.position(), block.frames());
            if !node.plain && !node.admit(block, &mut self.shared) {
                return Some(node.next);
            }
        }
        let successor = match node.coroutine.resume(slot, &mut node.memory) {
            Some(successor) => successor,
            None => match node.coroutine.exit() {
                Exit::Finished(block) => {
                    node.stop(Status::Finished);
                    *slot = Some(block);
                    Successor::Next
                }
                Exit::Failed(cause) => return self.contain(at, cause, slot),
            },
        };
        let block = slot.as_mut()?;
        let offset = match successor {
            Successor::Next
                if (block.position(), block.frames()) == node.span
                    && block.channel_count() == node.output_channels =>
            {
                if node.holds_dry {
                    node.mix_dry(block, &self.shared);
                }
                node.next
            }
            Successor::Branch(index)
                if let Some(branch) = node.branches.get(index as usize)
                    && block.frames() <= branch.format.block
                    && block.channel_count() == branch.format.channels =>
            {
                branch.offset as isize
            }
            _ => {
                let error = Error::new("its successor cannot take the block that it handed on");
                return self.contain(at, Cause::Error(error), slot);
            }
        };
        if !is_finite(simd, block) {
            return self.contain(at, Cause::NonFinite, slot);
        }
        Some(offset)
    }

    /// Silences a failed stage, and gives the offset of its successor.
    #[cold]
    fn contain(&mut self, at: usize, cause: Cause, slot: &mut Option<Block>) -> Option<isize> {
        let node = &mut self.nodes[at];
        node.fail(cause);
        self.first_unreported = self.first_unreported.min(at);
        // Wherever the stage left the block, it comes back by way of its return slot.
        *slot = None;
        node.stand_in(slot.insert(self.return_slot.take()?), &self.shared, false);
        Some(node.next)
    }
}
