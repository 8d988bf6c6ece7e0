//! The containers that baton writes.

mod flac;
mod wav;

use std::io::Result;

use crate::destination::Destination;
use crate::metadata::Chunk;

pub(super) use flac::Flac;
pub(super) use wav::Wav;

/// Takes interleaved little-endian PCM, in whole frames.
pub(super) trait Encoder: Send {
    fn write(&mut self, pcm: &[u8], out: &mut Destination) -> Result<()>;

    /// Completes the stream. Takes from `late_chunks` those that it could still store.
    fn finish(&mut self, late_chunks: &mut Vec<Chunk>, out: &mut Destination) -> Result<()>;
}

/// Samples and nothing else.
pub(super) struct Raw;

impl Encoder for Raw {
    fn write(&mut self, pcm: &[u8], out: &mut Destination) -> Result<()> {
        out.write(pcm)
    }

    fn finish(&mut self, late_chunks: &mut Vec<Chunk>, _: &mut Destination) -> Result<()> {
        late_chunks.clear();
        Ok(())
    }
}
