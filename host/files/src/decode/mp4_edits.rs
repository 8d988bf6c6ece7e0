//! MP4 edit lists, which symphonia does not apply. They say how much of an AAC track is the
//! encoder's priming: without them the audio starts 20 to 50 ms late.

use std::io::{self, Seek, SeekFrom};

use super::big_endian;
use crate::input::Input;
use crate::metadata::MAX_METADATA_BYTES;

/// The part of a track that is meant to be heard.
pub(super) struct Edit {
    pub(super) track: u32,
    /// Ticks a second, for `start` and `length`.
    pub(super) timescale: u32,
    pub(super) start: u64,
    pub(super) length: Option<u64>,
}

/// The edit of each track that has just one. Leaves `input` at its start.
pub(super) fn read(input: &mut Input) -> io::Result<Vec<Edit>> {
    let (mut movie, mut is_cut) = (Vec::new(), false);
    while let Some((name, header, size)) = box_header(input.peek(16)?) {
        input.skip(header as u64)?;
        if &name == b"moov" && size <= MAX_METADATA_BYTES as u64 {
            movie = input.read_up_to(size)?;
        } else {
            is_cut = input.skip(size)? < size;
        }
    }
    input.seek(SeekFrom::Start(0))?;
    if is_cut {
        // symphonia reads nothing of a box that overruns a file, but all there is of one in a pipe.
        input.treat_as_pipe();
    }
    let tracks = children(&movie).filter(|(name, _)| name == b"trak");
    let Some((timescale, _)) = child(&movie, b"mvhd").and_then(timing) else {
        return Ok(Vec::new());
    };
    Ok(tracks
        .filter_map(|(_, track)| edit(track, timescale))
        .collect())
}

fn edit(track: &[u8], movie_timescale: u32) -> Option<Edit> {
    let (timescale, duration) = timing(child(child(track, b"mdia")?, b"mdhd")?)?;
    let list = child(child(track, b"edts")?, b"elst")?;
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
    let tick = f64::from(timescale) / f64::from(movie_timescale);
    let (edited, rest) = (
        big_endian(entry, 0, width)? as f64 * tick,
        duration.saturating_sub(start),
    );
    let length = if rest as f64 - edited < tick {
        rest
    } else {
        edited.round() as u64
    };
    let header = child(track, b"tkhd")?;
    Some(Edit {
        track: big_endian(header, 4 + 2 * field_width(header)?, 4)? as u32,
        timescale,
        start,
        length: (length > 0).then_some(length),
    })
}

/// The timescale and duration in a movie or media header.
fn timing(header: &[u8]) -> Option<(u32, u64)> {
    let width = field_width(header)?;
    let timescale = big_endian(header, 4 + 2 * width, 4).filter(|&ticks| ticks > 0)?;
    Some((timescale as u32, big_endian(header, 8 + 2 * width, width)?))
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

fn children(mut bytes: &[u8]) -> impl Iterator<Item = ([u8; 4], &[u8])> {
    std::iter::from_fn(move || {
        let (name, header, size) = box_header(bytes)?;
        let body;
        (body, bytes) = bytes[header..].split_at_checked(size.try_into().ok()?)?;
        Some((name, body))
    })
}

fn child<'a>(bytes: &'a [u8], wanted: &[u8; 4]) -> Option<&'a [u8]> {
    children(bytes).find_map(|(name, body)| (&name == wanted).then_some(body))
}
