//! Output that stays in memory.

use baton_files::samples;

use crate::error::{Error, Result};

/// Holds a render, in any layout.
pub trait Memory: 'static {
    /// Makes room for the frames that are sure to come. It is called once, before any write.
    fn prepare(&mut self, channels: usize, frames: usize) -> Result<()>;

    /// Takes a plane for each channel.
    fn write(&mut self, planes: &[&[f32]]) -> Result<()>;

    /// How many samples it holds, over all channels.
    fn samples(&self) -> usize;
}

/// Interleaved.
impl Memory for Vec<f32> {
    fn prepare(&mut self, channels: usize, frames: usize) -> Result<()> {
        (self.try_reserve_exact(frames.saturating_mul(channels))).map_err(|_| Error::OutOfMemory)
    }

    fn write(&mut self, planes: &[&[f32]]) -> Result<()> {
        let (start, count) = (self.len(), planes.len() * planes[0].len());
        self.try_reserve(count).map_err(|_| Error::OutOfMemory)?;
        self.resize(start + count, 0.0);
        samples::interleave(planes, &mut self[start..], |sample| sample);
        Ok(())
    }

    fn samples(&self) -> usize {
        self.len()
    }
}
