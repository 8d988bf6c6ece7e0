//! Apple's Core Audio Format.

use std::io::{Seek, SeekFrom};

use anyhow::{Context, Result, ensure};

use super::channel_order::ChannelOrder;
use super::codec::{Aac, Alac, Codec};
use super::compressed::{self, Playout};
use super::packets::Packets;
use super::part::Opened;
use super::pcm::{Layout, Pcm};
use super::search::Format;
use super::{big_endian, unsupported};
use crate::Spec;
use crate::input::Input;
use crate::metadata::{MAX_METADATA_BYTES, Metadata, decode_text};

const MAX_CHUNKS: usize = 4096;
const MAX_PACKET_BYTES: u64 = 1 << 24;

/// The chunks that are of use, in the order of [`Chunks::NAMES`].
#[derive(Default)]
struct Chunks([Vec<u8>; 5]);

impl Chunks {
    const NAMES: [&[u8]; 5] = [b"desc", b"chan", b"info", b"kuki", b"pakt"];

    /// Reads up to the body of the audio chunk, and returns the size that its header gives.
    fn read(&mut self, input: &mut Input) -> Result<Option<u64>> {
        for _ in 0..MAX_CHUNKS {
            if Format::by_signature(input.peek(12)?).is_some() {
                break;
            }
            let header = input.read_up_to(12)?;
            let Some(size) = big_endian(&header, 4, 8) else {
                break;
            };
            match Self::NAMES.iter().position(|name| header.starts_with(name)) {
                _ if header.starts_with(b"data") => return Ok(Some(size)),
                Some(at) if size <= MAX_METADATA_BYTES as u64 => {
                    self.0[at] = input.read_up_to(size)?
                }
                _ => drop(input.skip(size)?),
            }
        }
        Ok(None)
    }
}

pub(super) fn open(input: &mut Input, mut metadata: Metadata) -> Result<Opened> {
    input.skip(8)?;
    let mut chunks = Chunks::default();
    let size = (chunks.read(input)?)
        .context("it has no audio chunk: its header is cut short or damaged")?;
    // A size of -1 means the rest of the file. The audio follows a count of edits.
    let size = (size < 1 << 63).then(|| size.saturating_sub(4));
    input.skip(4)?;
    // A table of packets may follow them.
    if big_endian(&chunks.0[0], 16, 4) == Some(0) && chunks.0[4].is_empty() {
        input.make_seekable()?;
    }
    if let (Some(size), Some(_)) = (size, input.remaining()) {
        let start = input.position();
        input.skip(size)?;
        chunks.read(input)?;
        input.seek(SeekFrom::Start(start))?;
    }
    let Chunks([description, layout, info, cookie, table]) = chunks;
    let field =
        |at, width| big_endian(&description, at, width).context("its format chunk is too short");
    let rate = f64::from_bits(field(0, 8)?).round() as u32;
    let spec = Spec::new(rate, field(24, 4)? as usize)?;
    let (flags, packet_bytes, packet_frames) = (field(12, 4)?, field(16, 4)?, field(20, 4)?);
    let mut texts = info
        .get(4..)
        .unwrap_or_default()
        .split(|&byte| byte == 0)
        .map(decode_text);
    metadata.add_named(std::iter::from_fn(|| Some((texts.next()?, texts.next()?))));
    let is_by_ffmpeg = memchr::memmem::find(&info, b"encoder\0Lavf").is_some();

    let codec: Box<dyn Codec> = match &description[8..12] {
        name @ (b"lpcm" | b"alaw" | b"ulaw") => {
            let (bits, slot) = (
                field(28, 4)? as usize,
                packet_bytes as usize / spec.channels,
            );
            let pcm = match name {
                b"lpcm" => Layout::linear(spec, bits, slot, flags & 1 == 1, flags & 2 == 0)?,
                _ => Layout::named(name, spec, bits)?.context("its format chunk is wrong")?,
            };
            let order = ChannelOrder::of_tagged(&layout, spec.channels, is_by_ffmpeg);
            return Ok(Pcm::new(pcm, size)
                .opened(input, "CAF", metadata)
                .in_order(order));
        }
        b"alac" => {
            // Older files wrap it in two boxes.
            let start = if cookie.get(4..8) == Some(b"frma") {
                24
            } else {
                0
            };
            let cookie = cookie.get(start..).unwrap_or_default();
            // ffmpeg's describes the channels before its encoder reordered them.
            let layout = Some(&layout[..]).filter(|_| !is_by_ffmpeg);
            Box::new(Alac::new(cookie, layout)?)
        }
        b"aac " => {
            let first = sizes(table.clone()).next().unwrap_or(0) as usize;
            Box::new(Aac::new(2, rate, spec.channels, input.peek(first)?)?)
        }
        name => {
            return Err(unsupported(format_args!(
                "it is CAF that holds {}",
                name.escape_ascii()
            )));
        }
    };
    let mut playout = Playout::new(codec);
    let frames = big_endian(&table, 8, 8).filter(|&frames| (1..1 << 62).contains(&frames));
    if let (Some(frames), Some(priming)) = (frames, big_endian(&table, 16, 4)) {
        (playout.priming, playout.padding) = (0..priming, priming + frames..u64::MAX);
    }
    ensure!(
        packet_bytes > 0 || table.len() >= 24,
        "its table of packets is missing"
    );
    if packet_frames == 0 {
        return Err(unsupported("it is CAF whose packets vary in length"));
    }
    let packets = Packets {
        sizes: match packet_bytes {
            0 => Box::new(sizes(table)),
            size => Box::new(std::iter::repeat(size.min(MAX_PACKET_BYTES))),
        },
        packet_frames,
        left: size,
        trailer: None,
    };
    Ok(compressed::opened(
        "CAF", frames, metadata, playout, packets,
    ))
}

/// The numbers in a `pakt` chunk, which have seven bits to a byte.
fn sizes(table: Vec<u8>) -> impl Iterator<Item = u64> {
    let mut bytes = table.into_iter().skip(24);
    std::iter::from_fn(move || {
        let mut size = 0;
        loop {
            let byte = bytes.next()?;
            size = (size << 7 | u64::from(byte & 0x7f)).min(MAX_PACKET_BYTES);
            if byte < 0x80 {
                return Some(size);
            }
        }
    })
}
