//! Where rendered audio goes, and the meter on its way.

use baton_files::{SampleFormat, Writer, samples};

use crate::error::{Error, Result};
use crate::spool::Spool;
use crate::step::floats;
use crate::tap::Tap;

/// Takes audio, one plane for each channel.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(&[&[f32]]) -> Result<()>;

pub(crate) enum Target<'a> {
    File(&'a mut Writer),
    /// Interleaved.
    Memory(&'a mut Vec<f32>),
    Spool(&'a mut Spool),
    Nowhere,
}

/// The end of a pass.
pub(crate) struct Output<'a> {
    target: Target<'a>,
    tap: Option<&'a mut Tap>,
    pcm: Vec<u8>,
}

impl<'a> Output<'a> {
    pub(crate) fn new(target: Target<'a>, tap: Option<&'a mut Tap>) -> Self {
        let pcm = Vec::new();
        Self { target, tap, pcm }
    }

    pub(crate) fn write(&mut self, planes: &[&[f32]]) -> Result<()> {
        if let Some(tap) = &mut self.tap {
            tap.add(planes);
        }
        match &mut self.target {
            Target::File(writer) => writer.write(planes)?,
            Target::Memory(all) => {
                let room = grow(all, planes.len() * planes[0].len())?;
                samples::interleave(planes, room, |sample| sample);
            }
            Target::Spool(spool) => {
                floats(planes, &mut self.pcm);
                spool.add(&self.pcm)?;
            }
            Target::Nowhere => {}
        }
        Ok(())
    }

    pub(crate) fn write_pcm(&mut self, pcm: &[u8], format: SampleFormat) -> Result<()> {
        if let Some(tap) = &mut self.tap {
            tap.add_pcm(pcm, format);
        }
        match &mut self.target {
            Target::File(writer) => writer.write_pcm(pcm, format)?,
            Target::Memory(all) => {
                let room = grow(all, pcm.len() / format.bytes())?;
                samples::decode(pcm, format, &mut [room]);
            }
            Target::Spool(spool) => spool.add(pcm)?,
            Target::Nowhere => {}
        }
        Ok(())
    }
}

/// Adds `count` samples, and gives them to be filled.
fn grow(all: &mut Vec<f32>, count: usize) -> Result<&mut [f32]> {
    let start = all.len();
    all.try_reserve(count).map_err(|_| Error::OutOfMemory)?;
    all.resize(start + count, 0.0);
    Ok(&mut all[start..])
}
