//! MP3, MP2 and ADTS. None has timestamps, so the length of damage has to be worked out.

use std::io::{self, Seek, SeekFrom};

use anyhow::Result;

use super::codec::{Aac, Codec, Mp3};
use super::compressed::{self, Container, End, Playout};
use super::mpeg_frames::{Found, Frames, Summary};
use super::mpeg_header::{CHAIN_BYTES, Coding, Header};
use super::part::Opened;
use super::unsupported;
use crate::input::Input;
use crate::metadata::Metadata;

/// The frames by which an MP3 decoder's output is late.
const DECODER_DELAY: u64 = 529;

pub(super) fn open(input: &mut Input, like: Header, metadata: Metadata) -> Result<Opened> {
    let head = input.peek(CHAIN_BYTES)?;
    let like = like.sibling(head).unwrap_or(like);
    let summary = Summary::parse(like, head);
    let (count, bytes) = run(like, head).fold((0, 0), |(count, bytes), header| {
        (count + 1, bytes + header.length)
    });
    let frame_bytes = bytes as f64 / f64::from(count);
    let (container, codec): (_, Box<dyn Codec>) = match like.coding {
        Coding::Mp3 { .. } => ("MP3", Box::new(Mp3::new(like, head)?)),
        Coding::Mp2 => ("MP2", Box::new(Mp3::new(like, head)?)),
        Coding::Aac { object_type } => {
            let first = head.get(like.own_length..like.length).unwrap_or_default();
            (
                "ADTS",
                Box::new(Aac::new(object_type, like.rate, like.channels, first)?),
            )
        }
    };
    let mut playout = Playout::new(codec);
    let count = summary.as_ref().and_then(|summary| summary.count);
    let estimate = input
        .remaining()
        .map(|bytes| (bytes as f64 / frame_bytes).round() as u64);
    let mut frames = count.or(estimate).map(|count| count * like.frames);
    if let Some(summary) = summary {
        input.consume(like.length);
        if let Some((delay, padding)) = summary.delay_and_padding {
            let start = delay + DECODER_DELAY;
            playout.priming = 0..start;
            if let Some(total) = count.map(|count| count * like.frames) {
                playout.padding = total
                    .saturating_sub(padding.saturating_sub(DECODER_DELAY))
                    .max(start)..total.max(start);
                frames = Some(playout.padding.start - start);
                playout.declared = frames;
            }
        }
    }
    let stream = Mpeg {
        frames: Frames::new(like),
        count,
        seen: 0,
        frame_bytes,
        losses: None,
    };
    Ok(compressed::opened(
        container, frames, metadata, playout, stream,
    ))
}

/// The headers of the frames that follow one another from the start of `bytes`.
fn run(like: Header, mut bytes: &[u8]) -> impl Iterator<Item = Header> {
    std::iter::from_fn(move || {
        let header = like.sibling(bytes)?;
        bytes = bytes.get(header.length..).unwrap_or_default();
        Some(header)
    })
}

/// The damage that is still ahead.
struct Losses {
    frames: u64,
    bytes: u64,
}

struct Mpeg {
    frames: Frames,
    /// The coded frames that the stream says it has, while that is believed and not yet checked.
    count: Option<u64>,
    /// Coded frames so far, lost ones too.
    seen: u64,
    /// The mean size of recent frames.
    frame_bytes: f64,
    losses: Option<Losses>,
}

impl Mpeg {
    /// How many coded frames `bytes` of damage stand for.
    fn lost_in(&mut self, input: &mut Input, bytes: u64) -> io::Result<u64> {
        if let Some(count) = self.count.take() {
            self.losses = self.survey(input, count, bytes)?;
        }
        Ok(match &mut self.losses {
            Some(left) if bytes <= left.bytes => {
                let lost = (left.frames as f64 * bytes as f64 / left.bytes as f64).round() as u64;
                (left.frames, left.bytes) = (left.frames - lost, left.bytes - bytes);
                lost
            }
            _ => (bytes as f64 / self.frame_bytes).round() as u64,
        })
    }

    /// Counts the frames ahead: what is missing from `count` was lost. Not so if the stream is
    /// also cut short.
    fn survey(&self, input: &mut Input, count: u64, mut bytes: u64) -> io::Result<Option<Losses>> {
        input.make_seekable()?;
        let (position, mut frames, mut found) = (input.position(), self.frames.clone(), self.seen);
        let is_whole = loop {
            match frames.next(input)? {
                Found::Frame(_) => found += 1,
                Found::Damage(more) => bytes += more,
                Found::End(rest) => break rest == 0,
            }
        };
        input.seek(SeekFrom::Start(position))?;
        let lost = count.checked_sub(found).filter(|_| is_whole);
        Ok(lost.map(|frames| Losses { frames, bytes }))
    }

    /// Whether the stream goes straight on `ahead` frames from here, where it was said to end.
    fn goes_on(&self, input: &mut Input, ahead: u64) -> io::Result<bool> {
        let (like, bytes) = (self.frames.like, input.peek(CHAIN_BYTES)?);
        let at: usize = run(like, bytes)
            .take(ahead as usize)
            .map(|header| header.length)
            .sum();
        let next = bytes.get(at..).unwrap_or_default();
        // The first frame of another file borrows nothing from the bit reservoir.
        Ok(like.sibling(next).is_some_and(|header| {
            let width = if header.frames == 1152 { 9 } else { 8 };
            super::big_endian(next, header.own_length, 2)
                .is_some_and(|bits| bits >> (16 - width) > 0)
        }))
    }
}

impl Container for Mpeg {
    fn advance(&mut self, input: &mut Input, playout: &mut Playout) -> Result<Option<End>> {
        let like = self.frames.like;
        let (start, padding) = (self.seen * like.frames, &playout.padding);
        if (start..start + like.frames).contains(&padding.start)
            && self.goes_on(input, (padding.end - start) / like.frames)?
        {
            playout.padding = 0..0;
        }
        match self.frames.next(input)? {
            Found::Frame(header) => {
                self.seen += 1;
                self.frame_bytes += (header.length as f64 - self.frame_bytes) / 8.0;
                let start = match header.coding {
                    Coding::Mp3 { .. } | Coding::Mp2 => 0,
                    Coding::Aac { .. } if header.frames > 1024 && like.frames > 1024 => {
                        return Err(unsupported(
                            "baton decodes only ADTS of one block to a frame",
                        ));
                    }
                    Coding::Aac { .. } => header.own_length,
                };
                playout.decode(&self.frames.frame[start..], like.frames)?;
            }
            Found::Damage(bytes) => {
                let lost = self.lost_in(input, bytes)?;
                self.seen += lost;
                playout.codec.reset();
                playout.lose(lost * like.frames, bytes);
            }
            Found::End(rest) => {
                return Ok(Some(End {
                    rest,
                    is_whole: rest == 0,
                }));
            }
        }
        Ok(None)
    }
}
