//! Where rendered audio goes, and the meter on its way.

use baton_files::{SampleFormat, Writer, samples};

use crate::error::Result;
use crate::memory::Memory;
use crate::spool::Spool;
use crate::step::floats;
use crate::tap::Tap;

/// Takes audio, one plane for each channel.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(&[&[f32]]) -> Result<()>;

pub(crate) enum Target<'a> {
    File(&'a mut Writer),
    /// With its channel count.
    Memory(&'a mut dyn Memory, usize),
    Spool(&'a mut Spool),
    Nowhere,
}

/// The end of a pass.
pub(crate) struct Output<'a> {
    target: Target<'a>,
    tap: Option<&'a mut Tap>,
    pcm: Vec<u8>,
    planes: Vec<Vec<f32>>,
}

impl<'a> Output<'a> {
    pub(crate) fn new(target: Target<'a>, tap: Option<&'a mut Tap>) -> Self {
        Self {
            target,
            tap,
            pcm: Vec::new(),
            planes: Vec::new(),
        }
    }

    pub(crate) fn write(&mut self, planes: &[&[f32]]) -> Result<()> {
        if let Some(tap) = &mut self.tap {
            tap.add(planes);
        }
        match &mut self.target {
            Target::File(writer) => writer.write(planes)?,
            Target::Memory(memory, _) => memory.write(planes)?,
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
            Target::Memory(memory, channels) => {
                let frames = pcm.len() / format.bytes() / *channels;
                self.planes.resize(*channels, Vec::new());
                (self.planes.iter_mut()).for_each(|plane| plane.resize(frames, 0.0));
                samples::decode(pcm, format, &mut self.planes);
                memory.write(&Vec::from_iter(self.planes.iter().map(Vec::as_slice)))?;
            }
            Target::Spool(spool) => spool.add(pcm)?,
            Target::Nowhere => {}
        }
        Ok(())
    }
}
