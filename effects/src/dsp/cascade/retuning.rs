//! Changes a cascade's sections while they sound.

use std::ops::Range;

use baton_engine::Block;

use super::motion::{self, Cursor, Motion};
use super::{Cascade, Pair};
use crate::dsp::recurrence::{Memory, carry};
use crate::dsp::section::Section;

/// What a cascade knows of a section, beyond what it needs to run it at rest.
#[derive(Clone, Copy)]
pub(super) struct Tuning {
    /// Where it rests, or where its motion starts.
    section: Section,
    /// What it last ran as, if it has been retuned since.
    was: Section,
    motion: Motion,
}

impl Default for Tuning {
    fn default() -> Self {
        let (flat, mut motion) = (Section::flat(1.0), Motion::default());
        motion.hold(flat.recurrence());
        Self {
            section: flat,
            was: flat,
            motion,
        }
    }
}

/// The index of each bit that is set, from the lowest.
fn bits(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = set.trailing_zeros() as usize;
        set &= set.checked_sub(1)?;
        Some(index)
    })
}

impl Cascade {
    /// Makes a section rest as this one from the next frame on.
    pub(crate) fn set(&mut self, index: usize, section: Section) {
        if self.moving >> index & 1 == 0 && self.tunings[index].section == section {
            return;
        }
        self.replace(index, section);
        self.recurrences[index] = section.recurrence();
        self.tunings[index].motion.hold(self.recurrences[index]);
        self.moving &= !(1 << index);
        self.stale |= 1 << index;
    }

    /// Moves a section for `frames` frames from `start`, through its designs at their
    /// [knots](baton_engine::Cubic::knots). It says whether it can stay close to them.
    pub(crate) fn sweep(
        &mut self,
        index: usize,
        start: u64,
        frames: usize,
        sections: &[Section; 5],
    ) -> bool {
        let first = sections[0];
        let is_steady = sections.iter().all(|section| *section == first);
        if is_steady || (sections.iter()).any(|section| section.order() != first.order()) {
            self.set(index, first);
            return is_steady;
        }
        self.replace(index, first);
        self.stale |= !self.moving & 1 << index;
        self.moving |= 1 << index;
        self.tunings[index].motion.fit(start, frames, sections)
    }

    fn replace(&mut self, index: usize, section: Section) {
        self.tunings[index].was = self.last_run(index);
        self.tunings[index].section = section;
        self.retuned |= 1 << index;
    }

    /// The section that the memories at this index come from.
    fn last_run(&self, index: usize) -> Section {
        let tuning = &self.tunings[index];
        if self.retuned >> index & 1 == 1 {
            tuning.was
        } else if self.moving >> index & 1 == 1 {
            let offset = self.last_frame.saturating_sub(tuning.motion.start);
            tuning.motion.section_at(offset as f64)
        } else {
            tuning.section
        }
    }

    /// Takes over the ringing of `count` sections from another cascade with as many channels.
    pub(crate) fn adopt(&mut self, first: usize, old: &Self, old_first: usize, count: usize) {
        for (index, old_index) in (first..first + count).zip(old_first..) {
            self.tunings[index].was = old.last_run(old_index);
            self.retuned |= 1 << index;
        }
        let rows = self.memories.chunks_exact_mut(self.row);
        for (row, old_row) in rows.zip(old.memories.chunks_exact(old.row)) {
            row[2 * first..][..2 * count].copy_from_slice(&old_row[2 * old_first..][..2 * count]);
        }
    }

    /// Gives each moving section its recurrence for one frame.
    pub(super) fn move_to(&mut self, frame: u64) {
        for index in bits(self.moving) {
            let motion = &self.tunings[index].motion;
            self.recurrences[index] = motion.recurrence_at((frame - motion.start) as f64);
        }
    }

    /// Runs a group in which something moves, two sections at a time.
    #[inline(never)]
    pub(super) fn run_in_motion(&mut self, pair: &mut Pair<'_>, group: Range<usize>) {
        if pair.count() == 1 {
            pair.wide[1].fill(0.0);
        }
        for first in group.clone().step_by(2) {
            match group.end - first {
                1 => self.run_sections::<1>(pair, first),
                _ => self.run_sections::<2>(pair, first),
            }
        }
    }

    #[inline(always)]
    fn run_sections<const N: usize>(&mut self, pair: &mut Pair<'_>, first: usize) {
        let (other, [left, right]) = ((pair.count() - 1) * self.row / 2, &mut pair.wide);
        let position = self.last_frame + 1 - left.len() as u64;
        let memories: &mut [Memory] = self.memories[pair.at..].as_chunks_mut().0;
        let mut sections: [Cursor<'_>; N] = std::array::from_fn(|offset| {
            let (index, motion) = (first + offset, &self.tunings[first + offset].motion);
            Cursor {
                terms: &motion.recurrence,
                elapsed: position.wrapping_sub(motion.start) as f64,
                memories: [memories[index], memories[index + other]],
            }
        });
        motion::run(self.kernels, &mut sections, [left, right]);
        for (index, section) in (first..).zip(sections) {
            [memories[index + other], memories[index]] = [section.memories[1], section.memories[0]];
        }
    }

    /// Scales the ringing of each section that is retuned from the block's first frame on.
    #[inline(never)]
    pub(super) fn carry_over(&mut self, block: &Block) {
        for index in bits(std::mem::take(&mut self.retuned)) {
            let tuning = &self.tunings[index];
            let mut scales = tuning.was.carried(&tuning.section);
            if self.moving >> index & 1 == 1 {
                let folded = tuning.motion.carried(0.0);
                scales = [scales[0] / folded[0], scales[1] / folded[1]];
            }
            if scales == [1.0; 2] {
                continue;
            }
            self.move_to(block.position());
            let rows = self.memories.chunks_exact_mut(self.row);
            for (channel, row) in block.channels().zip(rows) {
                let memories: &mut [Memory] = row.as_chunks_mut().0;
                let earlier = self.recurrences[..index].iter().zip(&*memories);
                let input = earlier.fold(f64::from(channel[0]), |sample, (section, &memory)| {
                    section.tick(&mut { memory }, sample)
                });
                memories[index] = carry(scales, memories[index], input);
            }
        }
    }
}
