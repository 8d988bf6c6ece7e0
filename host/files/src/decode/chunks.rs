//! Walks the chunks of RIFF and its relatives, as recorders really write them.
//!
//! The outer size is ignored: it is often wrong, and the file's own length says more.

use std::io::{self, Seek, SeekFrom};
use std::ops::Range;

use anyhow::{Context, Result};

use super::search::{Dialect, Format, tag_length};
use crate::input::Input;
use crate::metadata::{Chunk, MAX_METADATA_BYTES};

const MAX_CHUNKS: usize = 4096;
/// What follows the four letters in the GUID of a Wave64 chunk that RIFF has too.
const WAVE64_SUFFIX: &[u8] = b"\xf3\xac\xd3\x11\x8c\xd1\x00\xc0\x4f\x8e\xdb\x8a";

impl Dialect {
    fn header_bytes(self) -> usize {
        if self == Self::Wave64 { 24 } else { 8 }
    }

    /// The names of the chunks that hold the format and the audio.
    fn essentials(self) -> [[u8; 4]; 2] {
        if self == Self::Aiff {
            [*b"COMM", *b"SSND"]
        } else {
            [*b"fmt ", *b"data"]
        }
    }

    /// A chunk's name and the size of its body, if `bytes` start with something like a header.
    fn header(self, bytes: &[u8]) -> Option<([u8; 4], u64)> {
        let (&id, rest) = bytes.split_first_chunk()?;
        let size = match self {
            Self::Riff => u32::from_le_bytes(*rest.first_chunk()?).into(),
            Self::Rifx | Self::Aiff => u32::from_be_bytes(*rest.first_chunk()?).into(),
            Self::Wave64 => {
                let size = u64::from_le_bytes(*rest.get(12..)?.first_chunk()?);
                let id = if rest.starts_with(WAVE64_SUFFIX) {
                    id
                } else {
                    *b"JUNK"
                };
                return (size >= 24 || &id == b"data").then_some((id, size.saturating_sub(24)));
            }
        };
        is_name(&id).then_some((id, size))
    }
}

/// Whether `input` stands at something that only looks like a chunk.
fn is_at_file_or_tag(input: &mut Input) -> io::Result<bool> {
    let next = input.peek(32)?;
    Ok(Format::by_signature(next).is_some() || tag_length(next).is_some())
}

fn is_name(id: &[u8]) -> bool {
    id[0] != b' ' && id.iter().all(|byte| (b' '..=b'~').contains(byte))
}

/// Whether `size` is what a writer puts when it cannot seek back: all ones, or close to 2 GiB
/// (sox, arecord).
fn is_placeholder(size: u64) -> bool {
    matches!(size, 0x7eff_ff00..=0x7f00_0100 | 0x7ffe_ff00..=0x8000_0000 | 0xffff_ff00..=0xffff_ffff)
        || size >= 1 << 62
}

/// A walk through one file.
pub(super) struct Walk {
    dialect: Dialect,
    pub(super) chunks: Vec<Chunk>,
    pub(super) warnings: Vec<String>,
    kept_bytes: usize,
    dropped_some: bool,
    /// Where the audio chunk's body starts and ends, if that is known.
    audio: Option<Range<u64>>,
    /// Whether more than chunks follows the audio in a file.
    pub(super) goes_on: bool,
    /// Whether the audio was seen to end where its size says.
    pub(super) ends_well: bool,
}

impl Walk {
    pub(super) fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            chunks: Vec::new(),
            warnings: Vec::new(),
            kept_bytes: 0,
            dropped_some: false,
            audio: None,
            goes_on: false,
            ends_well: false,
        }
    }

    pub(super) fn find(&self, id: &[u8; 4]) -> Option<&[u8]> {
        let chunk = self.chunks.iter().find(|chunk| &chunk.id == id)?;
        Some(&chunk.data)
    }

    /// Collects every chunk within reach and leaves `input` at the start of the audio chunk's
    /// body. Returns that body's size, or `None` if it runs to the end.
    pub(super) fn find_audio(&mut self, input: &mut Input) -> Result<Option<u64>> {
        let [format_id, audio_id] = self.dialect.essentials();
        input.skip(if self.dialect == Dialect::Wave64 {
            40
        } else {
            12
        })?;
        let mut size = loop {
            let (id, size) = self
                .next_or_resync(input)?
                .context("it has no audio chunk: its header is cut short or damaged")?;
            if id == audio_id {
                break size;
            }
            self.keep(input, id, size)?;
        };
        if self.find(&format_id).is_none() {
            input.make_seekable()?;
        }
        let wide = self
            .find(b"ds64")
            .and_then(|ds64| ds64.get(8..)?.first_chunk());
        let wide = wide
            .filter(|_| size == 0xffff_ffff)
            .map(|&s| u64::from_le_bytes(s));
        size = wide.unwrap_or(size);
        let placeholder = is_placeholder(size) && wide.is_none_or(|size| size >= 1 << 62);
        let start = input.position();
        let Some(remaining) = input.remaining() else {
            let open_ended = placeholder || (size == 0 && !self.is_at_boundary(input)?);
            self.audio = (!open_ended).then(|| start..start + size);
            return Ok((!open_ended).then_some(size));
        };

        // Writers that know no RF64 let the size wrap at 4 GiB.
        let unwrapped = size + (remaining.saturating_sub(size) >> 32 << 32);
        let mut ends_well = false;
        for candidate in [size, unwrapped] {
            if !ends_well && candidate <= remaining {
                input.seek(SeekFrom::Start(start + candidate))?;
                self.skip_padding(input, candidate)?;
                ends_well = self.is_at_boundary(input)?;
                size = if ends_well { candidate } else { size };
            }
        }
        let size = if ends_well {
            self.collect_rest(input)?;
            Some(size)
        } else if size == 0 || placeholder {
            if size == 0 && self.dialect != Dialect::Aiff && wide.is_none() {
                self.warn("its header was never finished: reading to the end of the file");
            }
            None
        } else {
            Some(size)
        };
        self.ends_well = ends_well;
        self.goes_on = size.is_some_and(|size| size < remaining) && input.remaining() != Some(0);
        self.audio = size.map(|size| start..start + size);
        input.seek(SeekFrom::Start(start))?;
        Ok(size)
    }

    /// Passes over what is left of the audio chunk, and collects those after it afresh.
    pub(super) fn finish(&mut self, input: &mut Input) -> io::Result<()> {
        (self.chunks, self.kept_bytes) = (Vec::new(), 0);
        if let Some(audio) = self.audio.take() {
            input.skip(audio.end.saturating_sub(input.position()))?;
            self.skip_padding(input, audio.end - audio.start)?;
            self.collect_rest(input)?;
        }
        Ok(())
    }

    /// Collects the chunks from here to the end of this file.
    fn collect_rest(&mut self, input: &mut Input) -> io::Result<()> {
        while !is_at_file_or_tag(input)?
            && let Some((id, size)) = self.next(input)?
        {
            self.keep(input, id, size)?;
        }
        Ok(())
    }

    /// Passes over the padding after a body of `size` bytes, which some writers leave out.
    fn skip_padding(&self, input: &mut Input, size: u64) -> io::Result<()> {
        if !size.is_multiple_of(8) && Format::by_signature(input.peek(12)?).is_some() {
            return Ok(());
        }
        if self.dialect == Dialect::Wave64 {
            input.skip(size.wrapping_neg() % 8)?;
        } else if size % 2 == 1 {
            let next = input.peek(5)?;
            let known = [&b"data"[..], b"fmt ", b"LIST", b"SSND"];
            let unpadded = next.len() == 5
                && is_name(&next[..4])
                && (!is_name(&next[1..]) || known.contains(&&next[..4]));
            input.skip(u64::from(!unpadded))?;
        }
        Ok(())
    }

    fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// Whether `input` stands where audio could end.
    fn is_at_boundary(&self, input: &mut Input) -> io::Result<bool> {
        if Format::by_signature(input.peek(12)?).is_some() {
            return Ok(true);
        }
        let room = input.remaining().unwrap_or(MAX_METADATA_BYTES as u64);
        let next = input.peek(self.dialect.header_bytes())?;
        let header = self.dialect.header(next);
        Ok(next.is_empty() || header.is_some_and(|(_, size)| size <= room))
    }

    fn next(&self, input: &mut Input) -> io::Result<Option<([u8; 4], u64)>> {
        let length = self.dialect.header_bytes();
        let header = self.dialect.header(input.peek(length)?);
        if header.is_some() {
            input.skip(length as u64)?;
        }
        Ok(header)
    }

    /// After a chunk whose size is too small, looks a little way ahead for one that matters.
    fn next_or_resync(&self, input: &mut Input) -> io::Result<Option<([u8; 4], u64)>> {
        if let Some(header) = self.next(input)? {
            return Ok(Some(header));
        }
        let essentials = self.dialect.essentials();
        let mut names = input.peek(4096)?.windows(4);
        let Some(distance) = names.position(|name| essentials.iter().any(|id| id == name)) else {
            return Ok(None);
        };
        input.skip(distance as u64)?;
        self.next(input)
    }

    fn keep(&mut self, input: &mut Input, id: [u8; 4], size: u64) -> io::Result<()> {
        let [format_id, audio_id] = self.dialect.essentials();
        let is_format = id == format_id && size < 1 << 16 && self.find(&id).is_none();
        let fits = size <= MAX_METADATA_BYTES.saturating_sub(self.kept_bytes) as u64
            && self.chunks.len() < MAX_CHUNKS;
        if id == audio_id || Chunk::is_filler(&id) {
            input.skip(size)?;
        } else if fits || is_format {
            let data = input.read_up_to(size)?;
            self.kept_bytes += data.len();
            if data.len() as u64 == size {
                self.chunks.push(Chunk { id, data });
            }
        } else if input.skip(size)? == size && !std::mem::replace(&mut self.dropped_some, true) {
            self.warn("some metadata was dropped: there is more than 64 MiB or 4,096 chunks of it");
        }
        self.skip_padding(input, size)
    }
}
