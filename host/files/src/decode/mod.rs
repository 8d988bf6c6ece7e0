//! Tells a format by its first bytes and opens its decoder.
//!
//! An input is one file, or several joined end to end. Each is a [`part::Part`], which reads up to
//! where the next starts. A compressed part is a container, which finds packets and keeps time, and
//! a [`codec`], which turns a packet into samples.

mod aiff;
mod caf;
mod channel_order;
mod chunks;
mod codec;
mod compressed;
mod flac;
mod matroska;
mod mp4;
mod mp4_boxes;
mod mp4_pcm;
mod mpeg;
mod mpeg_frames;
mod mpeg_header;
mod ogg;
mod ogg_pages;
mod packets;
mod part;
mod pcm;
mod search;
mod wav;

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Error, Result, anyhow, bail};

use crate::input::Input;
use crate::metadata::{MAX_METADATA_BYTES, Metadata};
use crate::stream::{Decoder, StreamInfo};
use crate::track::{self, Track, TrackKind};
use crate::{SampleFormat, Spec};
use mpeg_header::Header;
use part::{Joined, Opened};
use search::{Dialect, Format};

/// How far into an input its first frame may lie.
const SEARCH_BYTES: usize = 64 << 10;

/// How files of audio or video are usually named.
pub const EXTENSIONS: &[&str] = &[
    "wav", "wave", "bwf", "rf64", "w64", "amb", "aif", "aiff", "aifc", "caf", "flac", "mp3", "mp2",
    "ogg", "oga", "opus", "m4a", "m4b", "aac", "mka", "weba", "mp4", "m4v", "mov", "mkv", "webm",
    // These need ffmpeg.
    "3gp", "ac3", "amr", "ape", "au", "avi", "dts", "eac3", "spx", "tta", "wma", "wv",
];

pub(super) type Stream = (StreamInfo, Box<dyn Decoder>);

/// `wanted` counts the audio tracks from 1.
pub(super) fn open(mut input: Input, wanted: Option<usize>) -> Result<Stream> {
    let mut metadata = Metadata::default();
    while input.peek(3)? == b"ID3"
        && let Some(length) = search::tag_length(input.peek(10)?)
    {
        if input.position() + length <= MAX_METADATA_BYTES as u64 {
            metadata.add_id3(&input.read_up_to(length)?);
        } else {
            input.skip(length)?;
            metadata.warn("some metadata was dropped: there is more than 64 MiB of it");
        }
    }
    let format = find_start(&mut input, &mut metadata)?;
    let tail = input.tail(128)?;
    let mut opened = open_part(&mut input, format, metadata, wanted)?;
    // ID3v1 repeats the other tags, cut to 30 letters.
    let metadata = &mut opened.info.metadata;
    if matches!(format, Format::Mpeg(_) | Format::Flac)
        && metadata.tags.is_empty()
        && tail.starts_with(b"TAG")
    {
        metadata.add_id3(&tail);
    }
    Ok(joined(input, opened, wanted))
}

pub(super) fn open_raw(input: Input, format: SampleFormat, spec: Spec) -> Stream {
    let opened = pcm::open_raw(&input, format, spec);
    joined(input, opened, None)
}

fn joined(input: Input, first: Opened, wanted: Option<usize>) -> Stream {
    let open = move |input: &mut _, format| open_part(input, format, Metadata::default(), wanted);
    Joined::start(input, first, Box::new(open))
}

fn open_part(
    input: &mut Input,
    format: Format,
    metadata: Metadata,
    wanted: Option<usize>,
) -> Result<Opened> {
    let mut opened = contained(|| match format {
        Format::Chunks(Dialect::Aiff) => aiff::open(input),
        Format::Chunks(dialect) => wav::open(input, dialect),
        Format::Caf => caf::open(input, metadata),
        Format::Flac => flac::open(input, metadata),
        Format::Ogg => ogg::open(input, metadata, wanted),
        Format::Mp4 => mp4::open(input, metadata, wanted),
        Format::Matroska => matroska::open(input, metadata, wanted),
        Format::Mpeg(first) => mpeg::open(input, first, metadata),
    })?;
    let StreamInfo {
        tracks,
        codec,
        spec,
        ..
    } = &mut opened.info;
    if tracks.is_empty() {
        tracks.push(Track::new(TrackKind::Audio, codec));
        track::choose(tracks, wanted)?;
    }
    // The audio knows better than the header.
    for track in tracks.iter_mut().filter(|track| track.is_read) {
        (track.codec, track.spec) = (codec.to_string(), Some(*spec));
    }
    Ok(opened)
}

/// Leaves `input` where its audio starts. A capture of a broadcast may begin in mid-frame, and a
/// tag may be followed by padding that it does not count.
fn find_start(input: &mut Input, metadata: &mut Metadata) -> Result<Format> {
    let is_tagged = input.position() > 0;
    if let Some(format) = Format::by_signature(input.peek(12)?) {
        return Ok(format);
    }
    let head = input.peek(mpeg_header::CHAIN_BYTES)?;
    if head.is_empty() && !is_tagged {
        bail!("it is empty");
    }
    if let Some(header) = Header::of_whole_stream(head) {
        return Ok(Format::Mpeg(header));
    }
    let first = Header::parse(head);
    let foreign = search::foreign(head);
    if foreign.is_none() {
        for at in 0..SEARCH_BYTES {
            let format = match Format::at(input, at)? {
                Some(format @ Format::Mpeg(header))
                    if first.is_some_and(|first| first.is_like(header)) =>
                {
                    // The damage comes after the start, and so has a length.
                    return Ok(format);
                }
                Some(format @ Format::Mpeg(_)) => format,
                Some(format) if is_tagged => format,
                // An archive, perhaps.
                Some(_) => break,
                None if flac::has_frames_at(input, at)? => Format::Flac,
                None => continue,
            };
            if input.peek(at)?.iter().any(|&byte| byte != 0) {
                metadata.warn(&format!("{at} bytes before the audio were ignored"));
            }
            input.consume(at);
            return Ok(format);
        }
    }
    Err(match foreign {
        Some(name) => unsupported(format_args!("it is {name}")),
        None => unsupported("it is in no audio format that baton knows"),
    })
}

/// Other people's decoders can panic on a damaged file.
fn contained<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err(anyhow!("it is damaged")))
}

/// The unsigned number of `width` bytes at `at`.
fn big_endian(bytes: &[u8], at: usize, width: usize) -> Option<u64> {
    let bytes = bytes.get(at..at + width)?;
    Some(bytes.iter().fold(0, |n, &byte| n << 8 | u64::from(byte)))
}

/// Why audio that may be sound is not ours to read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Unsupported(String);

pub(super) fn unsupported(reason: impl std::fmt::Display) -> Error {
    Unsupported(reason.to_string()).into()
}

fn changes_shape() -> Error {
    unsupported("its rate, depth or channel count changes part-way")
}
