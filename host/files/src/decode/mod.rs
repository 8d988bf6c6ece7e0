//! Tells a format by its first bytes and opens its decoder.

mod aiff;
mod chunks;
mod compressed;
mod flac;
mod mp3_sync;
mod mp4_edits;
mod pcm;
mod surround_vorbis;
mod wav;

use anyhow::{Error, Result, bail};

use crate::input::Input;
use crate::stream::{Decoder, StreamInfo};
use chunks::Dialect;

pub(super) use pcm::open_raw;

pub(super) type Opened = (StreamInfo, Box<dyn Decoder>);

pub(super) fn open(mut input: Input) -> Result<Opened> {
    let tag_bytes = id3_length(input.peek(10)?);
    let head = input.peek(tag_bytes + 12)?;
    let head = head.get(tag_bytes..).unwrap_or_default().to_vec();
    let has = |at: usize, magic: &[u8]| head.get(at..).is_some_and(|rest| rest.starts_with(magic));
    let starts_with_any = |magics: &[&str]| magics.iter().any(|magic| has(0, magic.as_bytes()));

    let dialect = if starts_with_any(&["RIFF", "RF64", "BW64"]) && has(8, b"WAVE") {
        Some(Dialect::Riff)
    } else if has(0, b"RIFX") && has(8, b"WAVE") {
        Some(Dialect::Rifx)
    } else if has(0, b"riff\x2e\x91\xcf\x11") {
        Some(Dialect::Wave64)
    } else if has(0, b"FORM") && (has(8, b"AIFF") || has(8, b"AIFC")) {
        Some(Dialect::Aiff)
    } else {
        None
    };
    if let Some(dialect) = dialect {
        input.skip(tag_bytes as u64)?;
        return match dialect {
            Dialect::Aiff => aiff::open(input),
            _ => wav::open(input, dialect),
        };
    }

    if has(0, b"fLaC") {
        flac::open(input, tag_bytes + 4)
    } else if has(0, b"OggS") {
        compressed::open(input, "Ogg", Vec::new())
    } else if has(4, b"ftyp") {
        input.make_seekable()?;
        let edits = mp4_edits::read(&mut input)?;
        compressed::open(input, "MP4", edits)
    } else if matches!(head[..], [0xff, second, ..] if second & 0xf6 == 0xf0) {
        compressed::open(input, "ADTS", Vec::new())
    } else if head.is_empty() && tag_bytes == 0 {
        bail!("it is empty")
    } else if !starts_with_any(&["RIFF", "caff", ".snd", "FORM", "\x1a", "wvpk", "MAC "])
        && (has(0, b"ID3") || mp3_sync::is_found(&mut input, tag_bytes)?)
    {
        compressed::open(input, "MP3", Vec::new())
    } else {
        Err(unsupported(
            "it is not WAV, AIFF, FLAC, MP3, Ogg Vorbis, AAC or ALAC",
        ))
    }
}

/// The size of the ID3v2 tag that `head` starts, or 0.
fn id3_length(head: &[u8]) -> usize {
    let [b'I', b'D', b'3', _, _, flags, size @ ..] = head else {
        return 0;
    };
    let body = size
        .iter()
        .fold(0, |n, &byte| n << 7 | usize::from(byte & 0x7f));
    let footer = if flags & 0x10 == 0 { 0 } else { 10 };
    10 + body + footer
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

fn unsupported(reason: impl std::fmt::Display) -> Error {
    Unsupported(reason.to_string()).into()
}
