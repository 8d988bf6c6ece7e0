//! What symphonia leaves out of FLAC: rates above 655 kHz, streams of no frames, and WAV chunks
//! kept as by `flac --keep-foreign-metadata` and by our encoder.

use std::io;

use anyhow::{Context, Result};

use super::{Opened, compressed, open_raw};
use crate::input::Input;
use crate::metadata::{Chunk, MAX_METADATA_BYTES};
use crate::{SampleFormat, Spec};

const APPLICATION: u8 = 2;
/// Where the rate, channels, depth and length are packed, from the first block's header.
const SHAPE_OFFSET: usize = 14;
/// The most that a frame's header can state. A faster stream has its rate only at the start.
const FASTEST_IN_FRAME: u32 = 655_350;

/// `at` is where the first metadata block starts.
pub(super) fn open(mut input: Input, at: usize) -> Result<Opened> {
    let place = at + SHAPE_OFFSET;
    let shape = input
        .peek(place + 8)?
        .get(place..)
        .and_then(|bytes| bytes.first_chunk());
    let shape = u64::from_be_bytes(*shape.context("its FLAC header is cut short")?);
    let spec = Spec::new((shape >> 44) as u32, (shape >> 41 & 7) as usize + 1)?;
    let (foreign, end) = foreign_chunks(&mut input, at)?;
    let mut opened = if input.peek(end + 1)?.len() == end && shape << 28 == 0 {
        let format = SampleFormat::integer((shape >> 36 & 31) as usize + 1);
        input.skip(end as u64)?;
        open_raw(input, format.context("too many bits")?, spec)
    } else {
        if spec.rate > FASTEST_IN_FRAME {
            let slower = shape << 20 >> 20 | u64::from(FASTEST_IN_FRAME) << 44;
            input.alter_peeked(place, &slower.to_be_bytes());
        }
        compressed::open(input, "FLAC", Vec::new())?
    };
    let info = &mut opened.0;
    (info.container, info.codec, info.spec) = ("FLAC", "FLAC", spec);
    info.metadata.adopt_chunks(foreign);
    Ok(opened)
}

/// Looks through the metadata blocks from `at`, consuming nothing. Also says where they end.
fn foreign_chunks(input: &mut Input, mut at: usize) -> io::Result<(Vec<Chunk>, usize)> {
    let mut chunks = Vec::new();
    while at < MAX_METADATA_BYTES {
        let Some(&[kind, a, b, c]) = input.peek(at + 4)?.get(at..) else {
            break;
        };
        let body = at + 4;
        at = body + u32::from_be_bytes([0, a, b, c]) as usize;
        if kind & 0x7f == APPLICATION {
            chunks.extend(riff_chunk(&input.peek(at)?[body..]));
        }
        if kind & 0x80 != 0 {
            break;
        }
    }
    Ok((chunks, at))
}

fn riff_chunk(block: &[u8]) -> Option<Chunk> {
    let (&id, rest) = block.strip_prefix(b"riff")?.split_first_chunk()?;
    let (&size, rest) = rest.split_first_chunk()?;
    let data = rest.get(..u32::from_le_bytes(size) as usize)?.to_vec();
    Some(Chunk { id, data })
}
