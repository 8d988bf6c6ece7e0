//! Rendered audio as a numpy array.

use std::mem::MaybeUninit;

use baton_files::samples;
use baton_render::{Error, Memory};
use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

/// The most samples in an array that baton makes: 8 GiB of them.
const MOST_SAMPLES: usize = 1 << 31;

pub(crate) type Samples<'py> = Bound<'py, PyArray2<f32>>;

/// A block of rows that grow together: one for each channel, or a single one of whole frames.
#[derive(Default)]
pub(crate) struct Output {
    channels_last: bool,
    channels: usize,
    frames: usize,
    /// The frames that each channel has room for.
    room: usize,
    /// Each row holds `frames` frames. The rest is untouched, so it costs neither time nor memory.
    samples: Vec<MaybeUninit<f32>>,
}

impl Output {
    pub(crate) fn new(channels_last: bool) -> Self {
        Self {
            channels_last,
            ..Self::default()
        }
    }

    fn make_room(&mut self, room: usize) -> Result<(), Error> {
        let count = room.saturating_mul(self.channels);
        let more = count - self.samples.len();
        if count > MOST_SAMPLES || self.samples.try_reserve_exact(more).is_err() {
            return Err(Error::OutOfMemory);
        }
        // SAFETY: there is room, and the elements need no value.
        unsafe { self.samples.set_len(count) };
        self.move_rows((1..self.channels).rev(), room);
        Ok(())
    }

    fn move_rows(&mut self, rows: impl Iterator<Item = usize>, room: usize) {
        for row in rows.filter(|_| !self.channels_last && room != self.room) {
            let start = row * self.room;
            self.samples
                .copy_within(start..start + self.frames, row * room);
        }
        self.room = room;
    }

    pub(crate) fn into_array(mut self, py: Python<'_>) -> Samples<'_> {
        let mut shape = [self.channels, self.frames];
        if self.channels_last {
            shape.reverse();
        }
        self.move_rows(1..self.channels, self.frames);
        self.samples.truncate(self.channels * self.frames);
        self.samples.shrink_to_fit();
        let array = Array2::from_shape_vec(shape, self.samples);
        // SAFETY: `write` has filled `frames` frames of each row, and no gap is left between them.
        unsafe { array.expect("the rows are whole").assume_init() }.into_pyarray(py)
    }
}

impl Memory for Output {
    fn prepare(&mut self, channels: usize, frames: usize) -> Result<(), Error> {
        self.channels = channels;
        self.make_room(frames)
    }

    fn write(&mut self, planes: &[&[f32]]) -> Result<(), Error> {
        let (channels, count) = (self.channels, planes[0].len());
        assert!(planes.len() == channels && planes.iter().all(|plane| plane.len() == count));
        let (start, end) = (self.frames, self.frames + count);
        if end > self.room {
            self.make_room((end + end / 2).min(MOST_SAMPLES / channels).max(end))?;
        }
        if self.channels_last {
            let frames = &mut self.samples[start * channels..end * channels];
            samples::interleave(planes, frames, MaybeUninit::new);
        } else {
            for (row, plane) in planes.iter().enumerate() {
                self.samples[row * self.room..][start..end].write_copy_of_slice(plane);
            }
        }
        self.frames = end;
        Ok(())
    }

    fn samples(&self) -> usize {
        self.channels * self.frames
    }
}
