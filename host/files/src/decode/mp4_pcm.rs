//! Uncompressed tracks of MP4 and QuickTime, read a chunk at a time. To symphonia, each frame is
//! a packet.

use std::io::{Seek, SeekFrom};

use anyhow::{Context, Result};

use super::channel_order::ChannelOrder;
use super::compressed::{self, Container, End, Playout};
use super::mp4_boxes::Track;
use super::part::Opened;
use super::pcm::Layout;
use super::{big_endian, changes_shape};
use crate::input::Input;
use crate::metadata::Metadata;

const PIECE_FRAMES: u64 = 4096;

/// How the track's samples are stored, if they are uncompressed.
pub(super) fn layout(track: &Track) -> Result<Option<Layout>> {
    let (Some(entry), Some(spec)) = (track.description(), track.spec()) else {
        return Ok(None);
    };
    let field =
        |at, width| big_endian(entry.body, at, width).context("its MP4 header is cut short");
    Ok(match &entry.name {
        b"lpcm" => {
            let (bits, flags) = (field(48, 4)? as usize, field(52, 4)?);
            let slot = field(56, 4)? as usize / spec.channels;
            match (bits, flags & 4) {
                (8, 0) => Layout::named(b"raw ", spec, bits)?,
                _ => Some(Layout::linear(
                    spec,
                    bits,
                    slot,
                    flags & 1 != 0,
                    flags & 2 != 0,
                )?),
            }
        }
        name @ (b"ipcm" | b"fpcm") => match track.detail(b"pcmC") {
            Some(&[_, _, _, _, flags, bits, ..]) => {
                let bits = usize::from(bits);
                Some(Layout::linear(
                    spec,
                    bits,
                    bits / 8,
                    name == b"fpcm",
                    flags & 1 == 0,
                )?)
            }
            _ => None,
        },
        name => Layout::named(name, spec, field(18, 2)? as usize)?.map(|mut layout| {
            layout.big_endian &= track.detail(b"enda") != Some(&[0, 1]);
            layout
        }),
    })
}

/// `input` stands at the start of a file.
pub(super) fn open(
    input: &Input,
    track: &Track,
    layout: Layout,
    metadata: Metadata,
) -> Result<Opened> {
    let table = |name, width| {
        let entries = track.table(name)?.get(8..)?.chunks_exact(width);
        Some(entries.map(move |entry| (big_endian(entry, 0, width.min(8)).unwrap_or(0), entry)))
    };
    let damaged = "its MP4 index is damaged";
    let mut runs = table(b"stsc", 12).context(damaged)?.peekable();
    let offsets = table(b"stco", 4).or_else(|| table(b"co64", 8));
    let (mut chunks, mut frames, mut total) = (Vec::new(), 0, 0u64);
    for (number, (offset, _)) in (1..).zip(offsets.context(damaged)?) {
        // A run gives its first chunk, the frames in each, and the description that they follow.
        while let Some((run, entry)) = runs.next_if(|(run, _)| run >> 32 <= number) {
            frames = run % (1 << 32);
            if entry[8..] != [0, 0, 0, 1] {
                return Err(changes_shape());
            }
        }
        chunks.push((offset, frames));
        total += frames;
    }
    chunks.reverse();
    let mut playout = Playout::new(Box::new(layout));
    let frames = track
        .trim(track.duration(), None, &mut playout)
        .or(Some(total));
    let order = track.detail(b"chan").and_then(|chan| {
        ChannelOrder::of_tagged(chan.get(4..)?, layout.spec.channels, track.is_by_ffmpeg())
    });
    let stream = Chunks {
        chunks,
        frame_bytes: layout.stored_frame_bytes(),
        allowance: input.remaining().unwrap_or(0),
        is_whole: true,
    };
    Ok(compressed::opened("MP4", frames, metadata, playout, stream).in_order(order))
}

struct Chunks {
    /// The place and the frames of what is left, the next last.
    chunks: Vec<(u64, u64)>,
    frame_bytes: u64,
    /// The file's length. Chunks that overlap could otherwise make any length of a small file.
    allowance: u64,
    is_whole: bool,
}

impl Container for Chunks {
    fn advance(&mut self, input: &mut Input, playout: &mut Playout) -> Result<Option<End>> {
        let (Some((offset, frames)), true) = (self.chunks.pop(), self.is_whole) else {
            input.seek(SeekFrom::End(0))?;
            let is_whole = self.is_whole;
            return Ok(Some(End { rest: 0, is_whole }));
        };
        let taken = frames.min(PIECE_FRAMES);
        let wanted = taken * self.frame_bytes;
        let end = input.position() + input.remaining().unwrap_or(0);
        input.seek(SeekFrom::Start(offset.min(end)))?;
        let bytes = input.read_up_to(wanted.min(self.allowance))?;
        self.allowance -= bytes.len() as u64;
        self.is_whole = bytes.len() as u64 == wanted;
        if taken < frames {
            self.chunks.push((offset.min(end) + wanted, frames - taken));
        }
        playout.decode(&bytes, taken).map(|()| None)
    }
}
