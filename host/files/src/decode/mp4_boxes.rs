//! What symphonia does not tell of an MP4 file: which track plays, and which part of it.

use std::io::{self, Seek, SeekFrom};

use super::big_endian;
use super::search::{Format, skip_slack};
use crate::input::Input;
use crate::metadata::MAX_METADATA_BYTES;

/// The outermost boxes.
#[derive(Default)]
pub(super) struct Outline {
    /// The body of the `moov` box, and where in the input it starts.
    pub(super) movie: Vec<u8>,
    pub(super) movie_start: u64,
    /// Whether the last box overruns the file.
    pub(super) is_cut: bool,
    /// Whether another file follows.
    pub(super) goes_on: bool,
}

impl Outline {
    /// Leaves `input` where it was.
    pub(super) fn read(input: &mut Input) -> io::Result<Self> {
        let (mut outline, start) = (Self::default(), input.position());
        while let Some((name, header, size)) = box_header(input.peek(16)?) {
            let is_other = input.position() > start && Format::at(input, 0)?.is_some();
            if is_other
                || (size > input.remaining().unwrap_or(0)
                    && !matches!(&name, b"mdat" | b"moof" | b"moov"))
            {
                break;
            }
            input.skip(header as u64)?;
            if &name == b"moov" && size <= MAX_METADATA_BYTES as u64 {
                outline.movie_start = input.position();
                outline.movie = input.read_up_to(size)?;
            } else {
                outline.is_cut = input.skip(size)? < size;
            }
        }
        // A size of zero means the rest of the file.
        if input.peek(8)? == b"\0\0\0\0mdat" {
            input.skip(u64::MAX)?;
        }
        skip_slack(input)?;
        outline.goes_on = !input.peek(1)?.is_empty();
        input.seek(SeekFrom::Start(start))?;
        Ok(outline)
    }

    /// The first sound track that is enabled, or else the first.
    pub(super) fn default_track(&self) -> Option<Track<'_>> {
        let tracks = children(&self.movie).filter(|child| &child.name == b"trak");
        let is_sound = |track: &Child| {
            find(track.body, &[b"mdia", b"hdlr"]).and_then(|body| body.get(8..12)) == Some(b"soun")
        };
        let is_disabled = |track: &Child| {
            find(track.body, &[b"tkhd"])
                .and_then(|body| body.get(3))
                .is_none_or(|flags| flags & 1 == 0)
        };
        let track = tracks.filter(is_sound).min_by_key(is_disabled)?;
        Some(Track {
            at: track.at,
            body: track.body,
            movie: &self.movie,
        })
    }
}

pub(super) struct Track<'a> {
    /// Where its box starts in the movie.
    pub(super) at: usize,
    body: &'a [u8],
    movie: &'a [u8],
}

impl Track<'_> {
    pub(super) fn id(&self) -> Option<u32> {
        after_dates(find(self.body, &[b"tkhd"])?)
    }

    /// The start and length of what is meant to be heard, in the track's ticks, if it has just one
    /// edit. Without this, AAC starts 20 to 50 ms late. `duration` is that of all its packets.
    pub(super) fn edit(&self, duration: u64) -> Option<(u64, Option<u64>)> {
        let list = find(self.body, &[b"edts", b"elst"])?;
        let width = field_width(list)?;
        // An entry that starts at -1 is a pause before the track begins.
        let mut entries = list
            .get(8..)?
            .chunks_exact(2 * width + 4)
            .filter(|entry| entry[width] < 0x80);
        let (entry, None) = (entries.next()?, entries.next()) else {
            return None;
        };
        let start = big_endian(entry, width, width)?;
        // The edit's length is in the movie's coarser ticks, so prefer the track's own if they agree.
        let timescale = |header: Option<&[u8]>| {
            after_dates(header?)
                .filter(|&ticks| ticks > 0)
                .map(f64::from)
        };
        let tick = timescale(find(self.body, &[b"mdia", b"mdhd"]))?
            / timescale(find(self.movie, &[b"mvhd"]))?;
        let (edited, rest) = (
            big_endian(entry, 0, width)? as f64 * tick,
            duration.saturating_sub(start),
        );
        let length = if rest as f64 - edited < tick {
            rest
        } else {
            edited.round() as u64
        };
        Some((start, (length > 0).then_some(length)))
    }

    /// What a box in its sample description holds, after its version. QuickTime nests some deeper.
    pub(super) fn detail(&self, name: &[u8; 4]) -> Option<&[u8]> {
        let descriptions = find(self.body, &[b"mdia", b"minf", b"stbl", b"stsd"])?;
        let entry = children(descriptions.get(8..)?).next()?.body;
        let fields = *[28, 44, 64].get(big_endian(entry, 8, 2)? as usize)?;
        let boxes = entry.get(fields..)?;
        find(boxes, &[name])
            .or_else(|| find(boxes, &[b"wave", name]))?
            .get(4..)
    }
}

/// The number that follows a header's two dates: a track's id, or a timescale.
fn after_dates(header: &[u8]) -> Option<u32> {
    Some(big_endian(header, 4 + 2 * field_width(header)?, 4)? as u32)
}

fn field_width(versioned: &[u8]) -> Option<usize> {
    Some(if *versioned.first()? == 1 { 8 } else { 4 })
}

/// A box's name, the size of its header and the size of its body.
fn box_header(bytes: &[u8]) -> Option<([u8; 4], usize, u64)> {
    let (header, size) = match big_endian(bytes, 0, 4)? {
        1 => (16, big_endian(bytes, 8, 8)?),
        size => (8, size),
    };
    let name = *bytes.get(4..)?.first_chunk()?;
    Some((name, header, size.checked_sub(header as u64)?))
}

pub(super) struct Child<'a> {
    pub(super) name: [u8; 4],
    /// Where its header starts in its parent's body.
    pub(super) at: usize,
    pub(super) body: &'a [u8],
}

pub(super) fn children(bytes: &[u8]) -> impl Iterator<Item = Child<'_>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let at = end;
        let (name, header, size) = box_header(&bytes[at..])?;
        let body = bytes[at + header..].get(..size.try_into().ok()?)?;
        end = at + header + body.len();
        Some(Child { name, at, body })
    })
}

/// The body of the box at `path`.
pub(super) fn find<'a>(bytes: &'a [u8], path: &[&[u8; 4]]) -> Option<&'a [u8]> {
    path.iter().try_fold(bytes, |bytes, &name| {
        Some(children(bytes).find(|child| &child.name == name)?.body)
    })
}
