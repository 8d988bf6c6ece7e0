//! Changes a section while it sounds.
//!
//! It runs as a state-variable filter until the first frame that brings no change, and then as a
//! biquad again. Its memories are translated each way, so neither switch is heard.

use baton_engine::Block;

use super::Cascade;
use super::form::Form;
use crate::dsp::biquad::Memory;
use crate::dsp::section::Section;
use crate::dsp::tuning::carry;

impl Cascade {
    /// Keeps every section in the form that can move. That loses the wavefront, but a step then
    /// finds even a flat section's integrators charged.
    pub(crate) fn expect_steps(&mut self) {
        self.expects_steps = true;
    }

    /// Moves a section from the first frame of `block` on. Earlier sections must be moved first.
    pub(crate) fn retune(&mut self, index: usize, section: Section, block: &Block) {
        let old = self.sections[index];
        let (Some(from), Some(to)) = (old.tuning, section.tuning) else {
            return self.set(index, section);
        };
        if from == to {
            return;
        }
        if let Form::Direct(_) = self.forms[index] {
            self.translate(index, |memory| from.to_integrators(memory));
        }
        if let Some(scales) = from.carried(&to) {
            let rows = self.memories.chunks_exact_mut(self.row);
            for (channel, row) in block.channels().zip(rows) {
                let memories: &mut [Memory] = row.as_chunks_mut().0;
                let earlier = self.forms[..index].iter().zip(&*memories);
                let input = earlier.fold(f64::from(channel[0]), |sample, (form, &memory)| {
                    form.tick(&mut { memory }, sample)
                });
                memories[index] = carry(scales, memories[index], input);
            }
        }
        self.sections[index] = section;
        self.run_as(index, Form::StateVariable(to.solved()));
        self.retuned |= 1 << index;
    }

    /// Takes the sections that have stopped moving back to the direct form.
    #[inline(never)]
    pub(super) fn settle(&mut self, frames: usize) {
        // A longer block ends with frames that bring no change.
        let retuned = std::mem::take(&mut self.retuned);
        let mut resting = self.moving & !(if frames == 1 { retuned } else { 0 });
        while resting != 0 {
            let index = resting.trailing_zeros() as usize;
            let Section { biquad, tuning } = self.sections[index];
            if let Some(tuning) = tuning {
                self.translate(index, |memory| tuning.to_direct(memory));
            }
            self.run_as(index, Form::Direct(biquad));
            resting &= resting - 1;
        }
    }

    fn translate(&mut self, index: usize, translation: impl Fn(Memory) -> Memory) {
        for row in self.memories.chunks_exact_mut(self.row) {
            let memory = &mut row.as_chunks_mut().0[index];
            *memory = translation(*memory);
        }
    }
}
