//! Finds where the sound suddenly grows.

use crate::dsp::delay_line::DelayLine;
use crate::dsp::resources::{OutOfMemory, Resources};

/// Energy is summed in cells, this many to a hop.
const CELLS_PER_HOP: usize = 5;
/// A cell is held against the loudest of this many before it: a whole period of the lowest note,
/// whose pulses are no onsets.
const MEMORY: usize = 17;
/// An onset has this many times their energy, and comes this many cells after the last. A far
/// sharper one may come sooner, so that a faint noise does not hide the hit that follows it.
const RISES: [(f32, i64); 2] = [(3.0, 20), (30.0, 3)];
/// The mean square below which nothing is an onset.
const SILENCE: f32 = 1e-14;

pub(super) struct Onsets {
    channels: usize,
    /// The treble is the difference between samples this far apart.
    lag: usize,
    /// Of the whole sound and of its treble: the energy of each frame of the present cell.
    frames: [Box<[f32]>; 2],
    /// The same of the last cells, newest first.
    cells: [[f32; MEMORY]; 2],
    filled: usize,
    /// The present cell, and that of the last onset.
    cell: i64,
    last: i64,
}

impl Onsets {
    pub(super) fn new(resources: Resources<'_>, hop: usize) -> Result<Self, OutOfMemory> {
        let cell = hop.div_ceil(CELLS_PER_HOP);
        Ok(Self {
            channels: resources.format.channels,
            lag: (resources.format.rate as usize).div_ceil(24_000),
            frames: [resources.buffer(cell)?, resources.buffer(cell)?],
            cells: [[0.0; MEMORY]; 2],
            filled: 0,
            cell: 0,
            last: 0,
        })
    }

    /// Listens to the `count` frames that the input has just moved past.
    #[inline(never)]
    pub(super) fn listen(&mut self, input: &DelayLine, count: usize, mut found: impl FnMut(i64)) {
        let (length, mut age) = (self.frames[0].len(), count);
        while age > 0 {
            let run = self.filled..length.min(self.filled + age);
            let [whole, treble] = self.frames.each_mut().map(|row| &mut row[run.clone()]);
            whole.fill(0.0);
            treble.fill(0.0);
            for channel in 0..self.channels {
                let earlier = input.read(channel, age + self.lag);
                let samples = input.read(channel, age).iter().zip(earlier);
                for ((whole, treble), (now, earlier)) in
                    whole.iter_mut().zip(&mut *treble).zip(samples)
                {
                    *whole += now * now;
                    *treble += (now - earlier) * (now - earlier);
                }
            }
            (age, self.filled) = (age - run.len(), run.end % length);
            if self.filled == 0 {
                if let Some(frame) = self.close_cell() {
                    found(self.cell * length as i64 + frame as i64);
                    self.last = self.cell;
                }
                self.cell += 1;
            }
        }
    }

    /// The frame of this cell at which an onset lies, if one does.
    fn close_cell(&mut self) -> Option<usize> {
        let mut onset = None;
        for (frames, cells) in self.frames.iter().zip(&mut self.cells) {
            let energy: f32 = frames.iter().sum();
            // The last cell may hold the start of this rise.
            let floor = SILENCE * frames.len() as f32;
            let before = cells[1..].iter().copied().fold(floor, f32::max);
            let is_onset = |&(rise, gap)| energy > rise * before && self.cell - self.last >= gap;
            if RISES.iter().any(is_onset) {
                let mean = energy / frames.len() as f32;
                onset = frames.iter().position(|&frame| frame >= mean);
            }
            cells.copy_within(..MEMORY - 1, 1);
            cells[0] = energy;
        }
        onset
    }

    pub(super) fn reset(&mut self) {
        self.frames.iter_mut().for_each(|row| row.fill(0.0));
        self.cells = [[0.0; MEMORY]; 2];
        (self.filled, self.cell, self.last) = (0, 0, 0);
    }
}
