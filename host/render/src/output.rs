//! Where rendered audio goes, and where it waits on the way.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use baton_files::destination::folder_of;
use baton_files::{Reader, SampleFormat, Spec, Writer, samples};

use crate::error::{Error, Result};

/// Takes audio, one plane for each channel.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(&[&[f32]]) -> Result<()>;

/// The end of a render.
pub(crate) enum Output<'a> {
    File(&'a mut Writer, &'a Path),
    /// Interleaved.
    Memory(&'a mut Vec<f32>),
}

impl Output<'_> {
    pub(crate) fn write(&mut self, planes: &[&[f32]]) -> Result<()> {
        match self {
            Self::File(writer, _) => Ok(writer.write(planes)?),
            Self::Memory(all) => append(all, planes),
        }
    }

    pub(crate) fn write_pcm(&mut self, pcm: &[u8], format: SampleFormat) -> Result<()> {
        match self {
            Self::File(writer, _) => writer.write_pcm(pcm, format)?,
            Self::Memory(all) => {
                let room = grow(all, pcm.len() / format.bytes())?;
                samples::decode(pcm, format, &mut [room]);
            }
        }
        Ok(())
    }

    /// A spool of the output's own kind. A file's is kept beside it, since the usual place for
    /// temporary files may be memory.
    pub(crate) fn spool(&self) -> Result<Spool> {
        let file = match self {
            Self::Memory(_) => return Ok(Spool::Memory(Vec::new())),
            Self::File(writer, path) if writer.is_file() => tempfile::tempfile_in(folder_of(path)),
            Self::File(..) => tempfile::tempfile(),
        };
        Ok(Spool::File(
            file.map_err(Error::temporary_file("create"))?,
            Vec::new(),
        ))
    }
}

/// Interleaved audio that is written once and read many times.
pub(crate) enum Spool {
    /// With a buffer for its bytes.
    File(File, Vec<[u8; 4]>),
    Memory(Vec<f32>),
}

impl Spool {
    pub(crate) fn add(&mut self, planes: &[&[f32]]) -> Result<()> {
        match self {
            Self::File(file, bytes) => {
                bytes.resize(planes.len() * planes[0].len(), [0; 4]);
                samples::interleave(planes, bytes, f32::to_le_bytes);
                (file.write_all(bytes.as_flattened())).map_err(Error::temporary_file("write"))
            }
            Self::Memory(all) => append(all, planes),
        }
    }

    pub(crate) fn reader(&self, spec: Spec) -> Result<Reader> {
        match self {
            Self::File(file, _) => {
                Reader::from_spool(file, spec).map_err(Error::temporary_file("read"))
            }
            Self::Memory(all) => Ok(Reader::from_interleaved(all.as_slice(), spec)?),
        }
    }
}

fn append(all: &mut Vec<f32>, planes: &[&[f32]]) -> Result<()> {
    let room = grow(all, planes.len() * planes[0].len())?;
    samples::interleave(planes, room, |sample| sample);
    Ok(())
}

/// Adds `count` samples, and gives them to be filled.
fn grow(all: &mut Vec<f32>, count: usize) -> Result<&mut [f32]> {
    let start = all.len();
    all.try_reserve(count).map_err(|_| Error::OutOfMemory)?;
    all.resize(start + count, 0.0);
    Ok(&mut all[start..])
}
