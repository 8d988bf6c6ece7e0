//! AIFF and uncompressed AIFF-C.

use anyhow::{Context, Result};

use super::channel_order::ChannelOrder;
use super::chunks::Walk;
use super::part::Opened;
use super::pcm::{Layout, Pcm};
use super::search::Dialect;
use super::{big_endian, unsupported};
use crate::Spec;
use crate::input::Input;
use crate::metadata::{Chunk, Metadata, decode_text};

pub(super) fn open(input: &mut Input) -> Result<Opened> {
    let is_aifc = input.peek(12)?.ends_with(b"AIFC");
    let mut walk = Walk::new(Dialect::Aiff);
    let size = walk.find_audio(input)?;
    let common = walk.find(b"COMM").context("it has no format chunk")?;
    let (layout, frames) = parse_common(common, is_aifc)?;
    let preamble = input.read_up_to(8)?;
    let offset = preamble
        .first_chunk()
        .map_or(0, |&n| u32::from_be_bytes(n).into());
    input.skip(offset)?;
    // The chunk may be padded out to whole blocks, beyond the frames that count.
    let counted = if frames == 0 {
        u64::MAX
    } else {
        frames * layout.stored_frame_bytes()
    };
    let declared = size.map(|size| size.saturating_sub(8 + offset).min(counted));
    let metadata = metadata(&walk, layout.spec.rate);
    let order = channel_order(&walk, layout.spec.channels);
    let mut pcm = Pcm::new(layout, declared);
    (pcm.trailer, pcm.kind) = (Some(walk), Some(*b"AIF"));
    Ok(pcm.opened(input, "AIFF", metadata).in_order(order))
}

fn channel_order(walk: &Walk, channels: usize) -> Option<ChannelOrder> {
    let layout = walk.find(b"CHAN")?;
    // ffmpeg is known by putting this chunk first.
    ChannelOrder::of_tagged(layout, channels, &walk.chunks[0].id == b"CHAN")
}

fn parse_common(chunk: &[u8], is_aifc: bool) -> Result<(Layout, u64)> {
    let field = |at, width| big_endian(chunk, at, width).context("its format chunk is too short");
    // The rate is an 80-bit float.
    let rate = field(10, 8)? as f64 * 2f64.powi(field(8, 2)? as i32 - 16383 - 63);
    let spec = Spec::new(rate.round() as u32, field(0, 2)? as usize)?;
    let bits = field(6, 2)? as usize;
    let name = if is_aifc {
        (field(18, 4)? as u32).to_be_bytes()
    } else {
        *b"NONE"
    };
    let layout = Layout::named(&name, spec, bits)?.ok_or_else(|| {
        unsupported(format_args!(
            "it is a compressed AIFF ({})",
            name.escape_ascii()
        ))
    })?;
    Ok((layout, field(2, 4)?))
}

struct Marker<'a> {
    id: u32,
    frame: u32,
    name: &'a [u8],
}

/// Tags, markers and the sustain loop, in WAV's terms.
fn metadata(walk: &Walk, rate: u32) -> Metadata {
    let mut metadata = Metadata::default();
    if let Some(id3) = walk.find(b"ID3 ").or(walk.find(b"id3 ")) {
        metadata.add_id3(id3);
    }
    let texts = [
        (b"NAME", "TITLE"),
        (b"AUTH", "ARTIST"),
        (b"(c) ", "COPYRIGHT"),
        (b"ANNO", "COMMENT"),
    ];
    for (id, name) in texts {
        if let Some(text) = walk.find(id) {
            metadata.add_tag_if_absent(name, decode_text(text));
        }
    }
    let markers = markers(walk.find(b"MARK").unwrap_or_default());
    if !markers.is_empty() {
        let mut cues = (markers.len() as u32).to_le_bytes().to_vec();
        let mut labels = b"adtl".to_vec();
        for marker in &markers {
            let data = u32::from_le_bytes(*b"data");
            cues.extend(words(&[marker.id, marker.frame, data, 0, 0, marker.frame]));
            let label = [&marker.id.to_le_bytes(), marker.name, &[0]].concat();
            labels.extend(Chunk::new(b"labl", label).to_bytes());
        }
        metadata
            .chunks
            .extend([Chunk::new(b"cue ", cues), Chunk::new(b"LIST", labels)]);
    }
    let instrument = walk.find(b"INST");
    metadata
        .chunks
        .extend(instrument.and_then(|chunk| sampler_chunk(chunk, &markers, rate)));
    metadata
}

fn markers(chunk: &[u8]) -> Vec<Marker<'_>> {
    let mut rest = chunk.get(2..).unwrap_or_default();
    let next = || {
        let length = big_endian(rest, 6, 1)? as usize;
        let marker = Marker {
            id: big_endian(rest, 0, 2)? as u32,
            frame: big_endian(rest, 2, 4)? as u32,
            name: rest.get(7..7 + length)?,
        };
        rest = rest
            .get((7 + length).next_multiple_of(2)..)
            .unwrap_or_default();
        Some(marker)
    };
    std::iter::from_fn(next).take(u16::MAX.into()).collect()
}

fn sampler_chunk(instrument: &[u8], markers: &[Marker], rate: u32) -> Option<Chunk> {
    let frame_of = |at| {
        let id = big_endian(instrument, at, 2)? as u32;
        Some(markers.iter().find(|marker| marker.id == id)?.frame)
    };
    // AIFF has 0 for no loop, then forward and alternating; its end is exclusive, WAV's inclusive.
    let mode = (big_endian(instrument, 8, 2)? as u32).checked_sub(1)?;
    let (start, end) = (frame_of(10)?, frame_of(12)?.checked_sub(1)?);
    let header = [
        0,
        0,
        1_000_000_000 / rate,
        instrument[0].into(),
        0,
        0,
        0,
        1,
        0,
    ];
    let data = [words(&header), words(&[0, mode, start, end, 0, 0])].concat();
    Some(Chunk::new(b"smpl", data))
}

fn words(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|n| n.to_le_bytes()).collect()
}
