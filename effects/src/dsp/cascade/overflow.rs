//! Finds the section at which a cascade's signal outgrew an `f32`.
//!
//! Watching each section as it runs would cost more than the filters do, so this works afterwards,
//! from what the memories still hold.

use std::ops::Range;

use super::Cascade;
use crate::dsp::recurrence::tick;

const PROBE_FRAMES: usize = 64;
/// A signal that only just overflowed may have fallen back since. The last part that raised it, from
/// under this share of its level, is then to blame.
const NEAR: f32 = 0.7;

impl Cascade {
    /// The index of the first of these runs of sections whose output overflowed. It uses up the
    /// memories, so the cascade must be [reset](Self::reset) before it runs again.
    pub(crate) fn first_to_overflow(&mut self, parts: impl Iterator<Item = Range<usize>>) -> usize {
        let size = |row: &[f64]| row.iter().map(|x| x.abs()).max_by(f64::total_cmp);
        let rows = self.memories.chunks_exact_mut(self.row);
        let Some(row) = rows.max_by_key(|row| size(row).map(f64::to_bits)) else {
            return 0;
        };
        // The impulse shows the gain of sections that remember nothing.
        let mut probe = [0f32; PROBE_FRAMES];
        probe[0] = 1.0;
        let (mut blamed, mut loudest) = (0, 0.0);
        for (index, part) in parts.enumerate() {
            let (row, sections) = (&mut row[2 * part.start..], &self.recurrences[part]);
            let mut level = 0f32;
            for sample in &mut probe {
                *sample = tick(sections, row, f64::from(*sample)) as f32;
                if !sample.is_finite() {
                    return index;
                }
                level = level.max(sample.abs());
            }
            if NEAR * level > loudest {
                (blamed, loudest) = (index, level);
            }
        }
        blamed
    }
}
