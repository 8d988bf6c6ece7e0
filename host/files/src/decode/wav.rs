//! WAV and its variants: RIFX, RF64, BW64 and Wave64.

use anyhow::{Context, Result, bail, ensure};

use super::chunks::Walk;
use super::codec::{Adpcm, AdpcmKind};
use super::compressed::{self, Playout};
use super::packets::Packets;
use super::part::Opened;
use super::pcm::{Layout, Packing, Pcm};
use super::search::Dialect;
use super::unsupported;
use crate::input::Input;
use crate::metadata::{B_FORMAT_GUID, Chunk, Metadata, Speakers};
use crate::{SampleFormat, Spec};

const PCM: u32 = 1;
const MS_ADPCM: u32 = 2;
const FLOAT: u32 = 3;
const A_LAW: u32 = 6;
const MU_LAW: u32 = 7;
const IMA_ADPCM: u32 = 0x11;
const EXTENSIBLE: u32 = 0xfffe;

enum Coding {
    Pcm(Layout),
    /// With the size of a block.
    Adpcm(AdpcmKind, Spec, usize),
}

pub(super) fn open(input: &mut Input, dialect: Dialect) -> Result<Opened> {
    let container = match input.peek(4)? {
        b"RIFX" => "RIFX",
        b"RF64" => "RF64",
        b"BW64" => "BW64",
        b"riff" => "Wave64",
        _ => "WAV",
    };
    let kind = input.peek(11)?.last_chunk().copied();
    let mut walk = Walk::new(dialect);
    let declared = walk.find_audio(input)?;
    let format = walk.find(b"fmt ").context("it has no format chunk")?;
    let (coding, speakers) = parse_format(format, dialect == Dialect::Rifx)?;
    let fact = walk.find(b"fact").and_then(|fact| fact.first_chunk());
    let fact = fact.map(|&frames| u64::from(u32::from_le_bytes(frames)));
    if dialect == Dialect::Rifx {
        walk.chunks.iter_mut().for_each(to_little_endian);
    }
    let mut metadata = Metadata {
        speakers,
        ..Metadata::default()
    };
    metadata.adopt_chunks(std::mem::take(&mut walk.chunks));
    let layout = match coding {
        Coding::Pcm(layout) => layout,
        Coding::Adpcm(kind, spec, block_bytes) => {
            let mut playout = Playout::new(Box::new(Adpcm::new(kind, spec, block_bytes)?));
            let frames_in = |bytes: u64| kind.frames(bytes as usize, spec.channels) as u64;
            let (block, packet_frames) = (block_bytes as u64, frames_in(block_bytes as u64));
            let stored = (declared.or(input.remaining()))
                .map(|bytes| bytes / block * packet_frames + frames_in(bytes % block));
            // The count tells how full the last block is. Any other is some writer's mistake.
            let heard =
                fact.filter(|&fact| stored.is_some_and(|it| it.wrapping_sub(fact) < packet_frames));
            playout.padding = heard.map_or(0..0, |frames| frames..u64::MAX);
            let packets = Packets {
                sizes: Box::new(std::iter::repeat(block)),
                packet_frames,
                left: declared,
                trailer: Some(walk),
            };
            return Ok(compressed::opened(
                container,
                heard.or(stored),
                metadata,
                playout,
                packets,
            ));
        }
    };
    let mut pcm = Pcm::new(layout, declared);
    (pcm.trailer, pcm.kind) = (Some(walk), kind);
    pcm.has_late_chunks = input.remaining().is_none() && dialect != Dialect::Rifx;
    Ok(pcm.opened(input, container, metadata))
}

fn parse_format(chunk: &[u8], big_endian: bool) -> Result<(Coding, Speakers)> {
    let field = |at: usize, width: usize| -> Result<u32> {
        let bytes = chunk
            .get(at..at + width)
            .context("its format chunk is too short")?;
        let append = |n: u32, &byte: &u8| n << 8 | u32::from(byte);
        Ok(if big_endian {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rev().fold(0, append)
        })
    };
    let spec = Spec::new(field(4, 4)?, field(2, 2)? as usize)?;
    let (mut tag, bits) = (field(0, 2)?, field(14, 2)? as usize);
    let slot = field(12, 2)? as usize / spec.channels;
    let (mut valid_bits, mut speakers) = (bits, Speakers::Unknown);
    let extensible = tag == EXTENSIBLE;
    if extensible {
        // sox swaps only the first two bytes of the GUID in a RIFX file.
        tag = match field(24, 2)? {
            0 => field(26, 2)?,
            tag => tag,
        };
        if let valid @ 1.. = field(18, 2)? as usize {
            valid_bits = valid.min(bits);
        }
        speakers = if chunk.get(28..40) == Some(B_FORMAT_GUID) {
            Speakers::BFormat
        } else {
            Speakers::Mask(field(20, 4)?)
        };
    }
    let (format, packing) = match (tag, bits) {
        (MS_ADPCM | IMA_ADPCM, 4) if !big_endian => {
            let kind = if tag == MS_ADPCM {
                AdpcmKind::Microsoft
            } else {
                AdpcmKind::Ima
            };
            return Ok((Coding::Adpcm(kind, spec, field(12, 2)? as usize), speakers));
        }
        (FLOAT, 32) => (SampleFormat::F32, Packing::Plain),
        (FLOAT, 64) => (SampleFormat::F64, Packing::Plain),
        (FLOAT, _) => bail!("it claims {bits}-bit floats: only 32 and 64 exist"),
        (A_LAW, _) => (SampleFormat::S16, Packing::ALaw),
        (MU_LAW, _) => (SampleFormat::S16, Packing::MuLaw),
        (PCM, 17..=24) if slot == 4 && !extensible => (SampleFormat::S24, Packing::Low { bits }),
        (PCM, _) => {
            ensure!(
                (1..=32).contains(&bits),
                "it claims {bits}-bit samples: baton takes up to 32"
            );
            let bytes = if extensible && slot == 4 {
                4
            } else {
                bits.div_ceil(8)
            };
            // Only a one-byte container is unsigned.
            let least = if bytes == 1 { 1 } else { 9 };
            let format = SampleFormat::integer(valid_bits.max(least)).context("too many bits")?;
            let is_full = format.bytes() == bytes;
            (
                format,
                if is_full {
                    Packing::Plain
                } else {
                    Packing::High { bytes }
                },
            )
        }
        _ => {
            return Err(unsupported(format_args!(
                "it is a compressed WAV (format {tag:#x})"
            )));
        }
    };
    let layout = Layout {
        spec,
        format,
        packing,
        big_endian,
    };
    Ok((Coding::Pcm(layout), speakers))
}

/// Turns the numbers in a RIFX chunk around, since we write RIFF.
fn to_little_endian(chunk: &mut Chunk) {
    fn swap(data: &mut [u8], at: usize, width: usize) {
        if let Some(number) = data.get_mut(at..at + width) {
            number.reverse();
        }
    }
    let data = &mut chunk.data[..];
    match &chunk.id {
        b"cue " | b"smpl" => {
            let words = data.as_chunks_mut::<4>().0.iter_mut();
            words
                .filter(|word| *word != b"data")
                .for_each(|word| word.reverse());
        }
        b"bext" => {
            for (at, width) in [(338, 4), (342, 4), (346, 2)] {
                swap(data, at, width);
            }
        }
        b"LIST" => {
            let mut at = 4;
            while let Some(&[a, b, c, d, ref size @ ..]) = data.get(at..at + 8) {
                let size = size.iter().fold(0, |n, &byte| n << 8 | usize::from(byte));
                let numbers = match &[a, b, c, d] {
                    b"ltxt" => 3,
                    b"labl" | b"note" => 2,
                    _ => 1,
                };
                (1..=numbers).for_each(|index| swap(data, at + 4 * index, 4));
                at += 8 + size.min(data.len()).next_multiple_of(2);
            }
        }
        _ => {}
    }
}
