//! The containers that baton writes.

mod flac;
mod lossy;
mod mp3;
mod muxer;
mod opus;
mod vorbis;
mod wav;

use std::io::Result;

use crate::destination::Destination;
use crate::metadata::{Chunk, Metadata};
use crate::{Container, Error, WriterSettings};
use lossy::Blocks;

pub(super) fn start(
    settings: &WriterSettings,
    metadata: &Metadata,
    out: &mut Destination,
) -> std::result::Result<Box<dyn Encoder>, Error> {
    let channels = settings.spec.channels;
    Ok(match settings.container {
        Container::Wav => {
            let wav = wav::Wav::start(settings, metadata, out);
            Box::new(wav.map_err(|source| out.failure(source))?)
        }
        Container::Flac => {
            let flac = flac::Flac::start(settings, metadata, out);
            Box::new(flac.map_err(|source| out.failure(source))?)
        }
        Container::Raw => Box::new(Raw),
        Container::Mp3 => Box::new(Blocks::new(mp3::Mp3::new(settings, metadata)?, channels)),
        Container::Opus => Box::new(Blocks::new(
            opus::Opus::new(settings, metadata, out)?,
            channels,
        )),
        Container::Vorbis => Box::new(Blocks::new(
            vorbis::Vorbis::new(settings, metadata)?,
            channels,
        )),
        _ => Box::new(muxer::Muxer::start(settings, metadata, out)?),
    })
}

/// Takes interleaved little-endian PCM, in whole frames.
pub(super) trait Encoder: Send {
    fn write(&mut self, pcm: &[u8], out: &mut Destination) -> Result<()>;

    /// Completes the stream. Takes from `late_chunks` those that it could still store.
    fn finish(&mut self, late_chunks: &mut Vec<Chunk>, out: &mut Destination) -> Result<()>;
}

/// Samples and nothing else.
struct Raw;

impl Encoder for Raw {
    fn write(&mut self, pcm: &[u8], out: &mut Destination) -> Result<()> {
        out.write(pcm)
    }

    fn finish(&mut self, late_chunks: &mut Vec<Chunk>, _: &mut Destination) -> Result<()> {
        late_chunks.clear();
        Ok(())
    }
}

/// Vorbis comments, as FLAC and Opus store them.
fn comment_block(comments: &[String]) -> Vec<u8> {
    let counted = |text: &str| [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let mut block = counted(concat!("baton ", env!("CARGO_PKG_VERSION")));
    block.extend((comments.len() as u32).to_le_bytes());
    block.extend(comments.iter().flat_map(|comment| counted(comment)));
    block
}
