//! WAV chunks kept in a FLAC file, as by `flac --keep-foreign-metadata` and by our encoder.

use std::io;

use crate::audio::input::Input;
use crate::audio::metadata::{Chunk, MAX_METADATA_BYTES};

const APPLICATION: u8 = 2;

/// Looks through the metadata blocks from `at`, consuming nothing.
pub(super) fn foreign_chunks(input: &mut Input, mut at: usize) -> io::Result<Vec<Chunk>> {
    let mut chunks = Vec::new();
    while at < MAX_METADATA_BYTES {
        let Some(&[kind, a, b, c]) = input.peek(at + 4)?.get(at..) else {
            break;
        };
        let end = at + 4 + u32::from_be_bytes([0, a, b, c]) as usize;
        if kind & 0x7f == APPLICATION {
            chunks.extend(riff_chunk(&input.peek(end)?[at + 4..]));
        }
        if kind & 0x80 != 0 {
            break;
        }
        at = end;
    }
    Ok(chunks)
}

fn riff_chunk(block: &[u8]) -> Option<Chunk> {
    let (&id, rest) = block.strip_prefix(b"riff")?.split_first_chunk()?;
    let (&size, rest) = rest.split_first_chunk()?;
    let data = rest.get(..u32::from_le_bytes(size) as usize)?.to_vec();
    Some(Chunk { id, data })
}
