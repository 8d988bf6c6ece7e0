//! A numpy array as a stream of audio, read where it lies.

use std::sync::Arc;

use baton_files::{Decoder, Error, Reader, SampleFormat, Spec, StreamInfo, samples};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

/// An array of shape (channels, frames), with any strides and alignment.
#[derive(Clone, Debug)]
pub(crate) struct Array {
    /// Keeps the memory alive. numpy will not resize an array that has another reference.
    _owner: Arc<Py<PyUntypedArray>>,
    first: *const u8,
    pub(crate) channels: usize,
    pub(crate) frames: usize,
    /// The bytes from one channel to the next, and from one frame to the next.
    strides: [isize; 2],
    pub(crate) format: SampleFormat,
}

// SAFETY: the memory lives as long as `_owner` and is only read, as plain bytes. A program that
// writes to it meanwhile gets a mixture of old and new samples, as it does from numpy's own loops.
unsafe impl Send for Array {}
// SAFETY: as above.
unsafe impl Sync for Array {}

impl<'py> FromPyObject<'_, 'py> for Array {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array = object.cast::<PyUntypedArray>()?;
        let dtype = array.dtype();
        let format = match (dtype.kind(), dtype.itemsize(), dtype.byteorder()) {
            (.., b'>') => None,
            (b'f', 4, _) => Some(SampleFormat::F32),
            (b'f', 8, _) => Some(SampleFormat::F64),
            (b'i', 2, _) => Some(SampleFormat::S16),
            (b'i', 4, _) => Some(SampleFormat::S32),
            _ => None,
        };
        let (Some(format), &[channels, frames], &[across, along]) =
            (format, array.shape(), array.strides())
        else {
            return Err(PyTypeError::new_err("expected two dimensions of samples"));
        };
        Ok(Self {
            // SAFETY: the pointer is to a live array, and this thread holds the interpreter.
            first: unsafe { (*numpy::npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data }
                .cast(),
            _owner: Arc::new(array.to_owned().unbind()),
            channels,
            frames,
            strides: [across, along],
            format,
        })
    }
}

impl Array {
    pub(crate) fn reader(&self, rate: u32) -> Result<Reader, Error> {
        let spec = Spec::new(rate, self.channels)?;
        let mut info =
            StreamInfo::of_floats(StreamInfo::MEMORY, "PCM", spec, Some(self.frames as u64));
        info.format = self.format;
        let playing = Playing {
            array: self.clone(),
            frame: 0,
        };
        Ok(Reader::new("the array".into(), info, Box::new(playing)))
    }

    /// `count` samples of `N` bytes that lie side by side, the first being this one.
    ///
    /// # Safety
    ///
    /// `count` is not 0, and each of them must be an element of the array.
    unsafe fn run<const N: usize>(&self, channel: usize, frame: usize, count: usize) -> &[[u8; N]] {
        let offset = channel as isize * self.strides[0] + frame as isize * self.strides[1];
        // SAFETY: the caller's promise. Arrays of bytes need no alignment.
        unsafe { std::slice::from_raw_parts(self.first.offset(offset).cast(), count) }
    }

    /// Fills `out` with whole frames from `start`, as far as there are any, and counts them.
    fn interleave<const N: usize>(&self, start: usize, out: &mut [[u8; N]]) -> usize {
        assert_eq!(N, self.format.bytes());
        let (channels, width) = (self.channels, N as isize);
        let frames = (out.len() / channels).min(self.frames.saturating_sub(start));
        let out = &mut out[..frames * channels];
        match self.strides {
            _ if frames == 0 => {}
            [_, along] if along == width => {
                // SAFETY: a channel's frames lie side by side, and `frames` are left.
                let plane = |channel| unsafe { self.run::<N>(channel, start, frames) };
                samples::interleave(&Vec::from_iter((0..channels).map(plane)), out, |it| it);
            }
            [across, along] if (across, along) == (width, width * channels as isize) => {
                // SAFETY: whole frames lie side by side, and `frames` are left.
                out.copy_from_slice(unsafe { self.run(0, start, out.len()) });
            }
            _ => {
                for (frame, out) in (start..).zip(out.chunks_exact_mut(channels)) {
                    for (channel, out) in out.iter_mut().enumerate() {
                        // SAFETY: both indices are within the shape.
                        *out = unsafe { self.run(channel, frame, 1) }[0];
                    }
                }
            }
        }
        frames
    }
}

struct Playing {
    array: Array,
    frame: usize,
}

impl Decoder for Playing {
    fn read(&mut self, out: &mut [u8]) -> anyhow::Result<usize> {
        let (array, width) = (&self.array, self.array.format.bytes());
        let frames = match width {
            2 => array.interleave::<2>(self.frame, out.as_chunks_mut().0),
            4 => array.interleave::<4>(self.frame, out.as_chunks_mut().0),
            _ => array.interleave::<8>(self.frame, out.as_chunks_mut().0),
        };
        self.frame += frames;
        Ok(frames * array.channels * width)
    }

    fn lend_planes(&mut self, frames: usize, take: &mut dyn FnMut(usize, &[u8])) -> Option<usize> {
        let (array, frames) = (&self.array, frames.min(self.array.frames - self.frame));
        if frames == 0 || (array.format, array.strides[1]) != (SampleFormat::F32, 4) {
            return None;
        }
        for channel in 0..array.channels {
            // SAFETY: a channel's frames lie side by side, and `frames` are left.
            take(
                channel,
                unsafe { array.run::<4>(channel, self.frame, frames) }.as_flattened(),
            );
        }
        self.frame += frames;
        Some(frames)
    }

    fn skip(&mut self, frames: u64) -> anyhow::Result<u64> {
        let frames = frames.min((self.array.frames - self.frame) as u64);
        self.frame += frames as usize;
        Ok(frames)
    }
}
