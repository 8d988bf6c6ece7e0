//! AIFF and uncompressed AIFF-C.

use anyhow::{Context, Result};

use super::channel_order::ChannelOrder;
use super::chunks::Walk;
use super::part::Opened;
use super::pcm::{Layout, Packing, Pcm};
use super::search::Dialect;
use super::{big_endian, unsupported};
use crate::input::Input;
use crate::metadata::{Chunk, Metadata, decode_text};
use crate::{SampleFormat, Spec};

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
    let order = ChannelOrder::of_core_audio(layout, channels)?;
    // ffmpeg, which is known by putting this chunk first, tags 7.1 without reordering it.
    let is_mistagged =
        &walk.chunks[0].id == b"CHAN" && matches!(big_endian(layout, 0, 2), Some(126 | 128));
    Some(if is_mistagged {
        ChannelOrder::unchanged(order.speakers)
    } else {
        order
    })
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
    let name = name.map(|letter| letter.to_ascii_lowercase());
    // Little-endian integers have their names backwards, though libsndfile misspells one.
    let is_little_endian = matches!(&name, b"sowt" | b"42ni" | b"42n1" | b"23ni");
    let (format, packing) = match &name {
        b"in24" | b"42ni" | b"42n1" => (SampleFormat::S24, Packing::Plain),
        b"in32" | b"23ni" => (SampleFormat::S32, Packing::Plain),
        b"none" | b"twos" | b"sowt" => match SampleFormat::integer(bits) {
            Some(SampleFormat::U8) => (SampleFormat::U8, Packing::Signed8),
            Some(format) => (format, Packing::Plain),
            None => anyhow::bail!("it claims {bits}-bit samples: baton takes up to 32"),
        },
        b"raw " => (SampleFormat::U8, Packing::Plain),
        b"fl32" => (SampleFormat::F32, Packing::Plain),
        b"fl64" => (SampleFormat::F64, Packing::Plain),
        b"alaw" => (SampleFormat::S16, Packing::ALaw),
        b"ulaw" => (SampleFormat::S16, Packing::MuLaw),
        _ => {
            let name = name.escape_ascii();
            return Err(unsupported(format_args!(
                "it is a compressed AIFF ({name})"
            )));
        }
    };
    let layout = Layout {
        spec,
        format,
        packing,
        big_endian: !is_little_endian,
    };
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
