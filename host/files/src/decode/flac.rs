//! The FLAC container: metadata blocks, then frames that number themselves.

use std::io;

use anyhow::{Context, Result};

use super::codec::{Flac, FlacFault, FlacFormat, FlacHeader};
use super::compressed::{self, Container, End, Playout};
use super::part::Opened;
use super::search::resync;
use super::{big_endian, changes_shape};
use crate::flac_format::{APPLICATION, PICTURE, STREAM_INFO, VORBIS_COMMENT};
use crate::input::Input;
use crate::metadata::{B_FORMAT_GUID, Chunk, MAX_METADATA_BYTES, Metadata, Speakers};

/// The most that the format's header can say a frame takes.
const MAX_FRAME_BYTES: usize = 1 << 24;

/// What the metadata blocks say. Those that a render drops are never parsed.
#[derive(Default)]
pub(super) struct Blocks {
    pub(super) format: FlacFormat,
    frames: Option<u64>,
    has_varying_blocks: bool,
    /// WAV chunks, kept as by `flac --keep-foreign-metadata` and by our encoder.
    foreign: Vec<Chunk>,
    bytes: usize,
}

impl Blocks {
    /// Takes a block with its header.
    pub(super) fn add(&mut self, block: &[u8], metadata: &mut Metadata) {
        let Some(([kind, ..], body)) = block.split_first_chunk::<4>() else {
            return;
        };
        let kind = kind & 0x7f;
        if let APPLICATION | VORBIS_COMMENT | PICTURE = kind {
            self.bytes += body.len();
            if self.bytes > MAX_METADATA_BYTES {
                return metadata.warn("some metadata was dropped: there is more than 64 MiB of it");
            }
        }
        match kind {
            STREAM_INFO if self.format.channels == 0 => {
                self.format = FlacFormat::of_stream_info(body);
                self.frames = big_endian(body, 13, 5)
                    .map(|n| n % (1 << 36))
                    .filter(|&n| n > 0);
                self.has_varying_blocks = body.get(..2) != body.get(2..4);
            }
            APPLICATION => self.foreign.extend(riff_chunk(body)),
            VORBIS_COMMENT => metadata.add_comments(body),
            PICTURE => metadata.add_picture(body),
            _ => {}
        }
    }

    /// Completes `metadata` for a stream of `channels`.
    pub(super) fn finish(self, metadata: &mut Metadata, channels: usize) {
        metadata.speakers = metadata.take_flac_speakers(channels);
        let is_b_format =
            |chunk: &Chunk| &chunk.id == b"fmt " && chunk.data.ends_with(B_FORMAT_GUID);
        if self.foreign.iter().any(is_b_format) {
            metadata.speakers = Speakers::BFormat;
        }
        metadata.adopt_chunks(self.foreign);
    }

    /// Reads from just after the signature, for as long as there are blocks.
    fn read(&mut self, input: &mut Input, metadata: &mut Metadata) -> io::Result<()> {
        while let Some(header) = big_endian(input.peek(4)?, 0, 4) {
            let (is_last, kind, end) = (
                header >> 31 == 1,
                header >> 24 & 0x7f,
                4 + header as usize % (1 << 24),
            );
            // A kind that we do not know may be a frame, or the result of a wrong length.
            if kind > PICTURE.into() {
                let next = input.peek(end + 1)?.get(end);
                if kind == 0x7f || !next.is_some_and(|&next| next == 0xff || next & 0x7f <= PICTURE)
                {
                    break;
                }
            }
            let block = input.peek(end)?;
            if block.len() < end {
                break;
            }
            self.add(block, metadata);
            input.consume(end);
            if is_last {
                break;
            }
        }
        Ok(())
    }
}

fn riff_chunk(block: &[u8]) -> Option<Chunk> {
    let (&id, rest) = block.strip_prefix(b"riff")?.split_first_chunk()?;
    let (&size, rest) = rest.split_first_chunk()?;
    let data = rest.get(..u32::from_le_bytes(size) as usize)?.to_vec();
    Some(Chunk { id, data })
}

/// `input` stands at the signature, or at a frame.
pub(super) fn open(input: &mut Input, mut metadata: Metadata) -> Result<Opened> {
    let mut blocks = Blocks::default();
    if input.peek(4)? == b"fLaC" {
        input.consume(4);
        blocks.read(input, &mut metadata)?;
    }
    let mut stream = Frames {
        decoder: Flac::new(blocks.format),
        previous: None,
        counts_samples: blocks.has_varying_blocks,
        skipped: 0,
    };
    // The frames know better than the header.
    let first;
    (first, stream.skipped) = stream.find(input)?;
    let format = first.map_or(blocks.format, |(header, _)| header.format);
    let format = Some(format).filter(|format| format.channels > 0);
    let format = format.context("its FLAC header is cut short")?;
    let mut playout = Playout::new(Box::new(Flac::checked(format)?));
    let frames = blocks.frames;
    playout.declared = frames;
    blocks.finish(&mut metadata, format.channels);
    Ok(compressed::opened(
        "FLAC", frames, metadata, playout, stream,
    ))
}

/// Whether frames that need no metadata start `offset` bytes ahead. One alone may be a packet in
/// some other container.
pub(super) fn has_frames_at(input: &mut Input, offset: usize) -> io::Result<bool> {
    let decoder = &mut Flac::new(FlacFormat::default());
    let Some((_, size)) = frame_at(input, offset, decoder)? else {
        return Ok(false);
    };
    Ok(frame_at(input, offset + size, decoder)?.is_some())
}

/// A frame's header and its size.
type Frame = (FlacHeader, usize);

/// Decodes the frame that starts `offset` bytes ahead, if there is a sound one.
fn frame_at(input: &mut Input, offset: usize, decoder: &mut Flac) -> io::Result<Option<Frame>> {
    let Some(header) = input
        .peek(offset + 16)?
        .get(offset..)
        .and_then(|bytes| decoder.header(bytes))
    else {
        return Ok(None);
    };
    // Only decoding tells a frame's size. Few are larger than their samples.
    let mut window = header.plain_bytes() + 1024;
    loop {
        let bytes = &input.peek(offset + window)?[offset..];
        match decoder.unpack(&header, bytes) {
            Ok(size) => return Ok(Some((header, size))),
            Err(FlacFault::Short) if bytes.len() == window && window < MAX_FRAME_BYTES => {
                window *= 2
            }
            Err(_) => return Ok(None),
        }
    }
}

struct Frames {
    decoder: Flac,
    previous: Option<FlacHeader>,
    /// Whether frames are numbered by their first sample. Before 2007 they did not say.
    counts_samples: bool,
    /// Bytes that were passed over before the first frame.
    skipped: u64,
}

impl Frames {
    /// Goes on to the next frame and decodes it. Also says how many bytes lay before it.
    fn find(&mut self, input: &mut Input) -> io::Result<(Option<Frame>, u64)> {
        let mut frame = None;
        let gap = resync(input, |input| {
            frame = frame_at(input, 0, &mut self.decoder)?;
            Ok(frame.is_some())
        })?;
        Ok((frame, gap.bytes))
    }

    /// The frames of audio that are missing before `header`, which came after `skipped` bytes.
    fn missing_before(&mut self, header: FlacHeader, skipped: u64) -> u64 {
        let length = |header: FlacHeader| header.frames as u64;
        let (distance, unit) = match self.previous.replace(header) {
            // An excerpt may start with any number.
            None if skipped == 0 => return 0,
            None if header.counts_samples || self.counts_samples => (header.number, 1),
            None => (header.number, length(header)),
            Some(previous) => {
                let step = header.number.saturating_sub(previous.number);
                if skipped == 0 && (step == 1 || step == length(previous)) {
                    self.counts_samples = step > 1;
                }
                if header.counts_samples || self.counts_samples {
                    (step.saturating_sub(length(previous)), 1)
                } else {
                    (step.saturating_sub(1), length(previous))
                }
            }
        };
        distance * unit
    }
}

impl Container for Frames {
    fn advance(&mut self, input: &mut Input, playout: &mut Playout) -> Result<Option<End>> {
        let (frame, skipped) = self.find(input)?;
        let skipped = skipped + std::mem::take(&mut self.skipped);
        let Some((header, size)) = frame else {
            return Ok(Some(End {
                rest: skipped,
                is_whole: skipped == 0,
            }));
        };
        input.consume(size);
        if !header.format.fits(playout.shape) {
            return Err(changes_shape());
        }
        let is_first = self.previous.is_none();
        let missing = self.missing_before(header, skipped);
        // Before the first frame, bytes that cost no audio are only sloppy metadata.
        if missing > 0 || (skipped > 0 && !is_first) {
            playout.lose(missing, skipped);
        }
        self.decoder
            .append(&header, playout.shape.format, &mut playout.pcm);
        Ok(None)
    }
}
