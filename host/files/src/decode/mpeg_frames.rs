//! Cuts MP3 and ADTS into frames, across tags and damage.

use std::io;

use super::big_endian;
use super::mpeg_header::{CHAIN_BYTES, Coding, Header};
use super::search::{resync, tag_length};
use crate::input::Input;

/// What an MP3 encoder notes in a first frame that holds no audio.
pub(super) struct Summary {
    /// The MP3 frames that follow.
    pub(super) count: Option<u64>,
    /// The frames of audio that the encoder put before and after the true ones.
    pub(super) delay_and_padding: Option<(u64, u64)>,
}

impl Summary {
    /// Reads a Xing, LAME or VBRI header.
    pub(super) fn parse(header: Header, frame: &[u8]) -> Option<Self> {
        let Coding::Mp3 { .. } = header.coding else {
            return None;
        };
        let frame = frame.get(..header.length)?;
        if frame.get(36..40) == Some(b"VBRI") {
            return Some(Self {
                count: big_endian(frame, 50, 4),
                delay_and_padding: None,
            });
        }
        // Encoders differ on whether a checksum moves it.
        let mut places = [0, 2]
            .into_iter()
            .filter_map(|by| frame.get(header.side_info_end() + by..));
        let xing = places.find(|rest| rest.starts_with(b"Xing") || rest.starts_with(b"Info"))?;
        let flags = *xing.get(7)?;
        let sizes = [4, 4, 100, 4].into_iter().enumerate();
        let fields: usize = sizes
            .map(|(bit, size)| size * usize::from(flags >> bit & 1))
            .sum();
        let lame = xing.get(8 + fields..).filter(|lame| lame.starts_with(b"L"));
        let both = lame.and_then(|lame| big_endian(lame, 21, 3));
        Some(Self {
            count: big_endian(xing, 8, 4).filter(|&count| flags & 1 == 1 && count > 0),
            delay_and_padding: both.map(|both| (both >> 12, both & 0xfff)),
        })
    }
}

pub(super) enum Found {
    /// It is in [`Frames::frame`].
    Frame(Header),
    /// So many bytes of damage, with more frames after them.
    Damage(u64),
    /// The stream ends, after so many bytes that are no frame.
    End(u64),
}

#[derive(Clone)]
pub(super) struct Frames {
    pub(super) like: Header,
    pub(super) frame: Vec<u8>,
    /// What followed the last frame, once that is known.
    end: Option<u64>,
}

impl Frames {
    pub(super) fn new(like: Header) -> Self {
        Self {
            like,
            frame: Vec::new(),
            end: None,
        }
    }

    /// The header of a whole frame of audio at the start of `input`.
    fn peek(&self, input: &mut Input) -> io::Result<Option<Header>> {
        let Some(header) = self.like.sibling(input.peek(7)?) else {
            return Ok(None);
        };
        let frame = input.peek(header.length)?;
        // A summary starts another file.
        let is_audio = frame.len() == header.length && Summary::parse(header, frame).is_none();
        Ok(is_audio.then_some(header))
    }

    pub(super) fn next(&mut self, input: &mut Input) -> io::Result<Found> {
        while self.end.is_none() {
            let header = self.peek(input)?;
            if let Some(header) = header {
                let (frame, next) = input.peek(header.length + 32)?.split_at(header.length);
                frame.clone_into(&mut self.frame);
                if next.is_empty() || header.sibling(next).is_some() || tag_length(next).is_some() {
                    input.consume(header.length);
                    return Ok(Found::Frame(header));
                }
                input.consume(1);
            }
            // A frame that leads nowhere may hold the start of the damage, or of the next file.
            let mut gap = resync(input, |input| {
                Ok(self.peek(input)?.is_some() && self.like.has_chain(input.peek(CHAIN_BYTES)?, 1))
            })?;
            gap.bytes += u64::from(header.is_some());
            match (gap.resumes, header) {
                (true, _) if gap.bytes == 0 => {}
                (true, _) => return Ok(Found::Damage(gap.bytes)),
                (false, Some(header)) if gap.bytes >= header.length as u64 => {
                    self.end = Some(gap.bytes - header.length as u64);
                    return Ok(Found::Frame(header));
                }
                (false, _) => self.end = Some(gap.bytes),
            }
        }
        Ok(Found::End(self.end.unwrap_or(0)))
    }
}
