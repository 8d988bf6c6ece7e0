//! Finds where a file starts, and where audio goes on after a tag or damage.

use std::io;

use super::big_endian;
use super::mpeg_header::{CHAIN_BYTES, Header};
use crate::input::Input;

/// So much after the audio is taken for padding or a scrap of metadata, and gets no warning.
const SLACK_BYTES: u64 = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    /// RF64 and BW64 too.
    Riff,
    Rifx,
    Wave64,
    Aiff,
}

#[derive(Clone, Copy)]
pub(super) enum Format {
    Chunks(Dialect),
    Flac,
    Ogg,
    Mp4,
    /// MP3 or ADTS, whose frames are like this one.
    Mpeg(Header),
}

impl Format {
    /// Each is long enough not to turn up by chance in other audio. Needs twelve bytes.
    pub(super) fn by_signature(bytes: &[u8]) -> Option<Self> {
        let &[first, second, third] = bytes.first_chunk::<12>()?.as_chunks::<4>().0 else {
            return None;
        };
        Some(match (&first, &second, &third) {
            (b"RIFF" | b"RF64" | b"BW64", _, b"WAVE") => Self::Chunks(Dialect::Riff),
            (b"RIFX", _, b"WAVE") => Self::Chunks(Dialect::Rifx),
            (b"riff", b"\x2e\x91\xcf\x11", _) => Self::Chunks(Dialect::Wave64),
            (b"FORM", _, b"AIFF" | b"AIFC") => Self::Chunks(Dialect::Aiff),
            (b"fLaC", [kind, ..], _) if kind & 0x7f <= 6 => Self::Flac,
            (b"OggS", [0, flags, ..], _) if flags & 2 != 0 => Self::Ogg,
            ([0, 0, ..], b"ftyp", _) => Self::Mp4,
            _ => return None,
        })
    }

    /// What starts `offset` bytes ahead.
    pub(super) fn at(input: &mut Input, offset: usize) -> io::Result<Option<Self>> {
        let bytes = input.peek(offset + 12)?.get(offset..).unwrap_or_default();
        if Header::parse(bytes).is_none() {
            return Ok(Self::by_signature(bytes));
        }
        Ok(Header::of_chain(&input.peek(offset + CHAIN_BYTES)?[offset..]).map(Self::Mpeg))
    }
}

/// Whether `head` starts a container that we do not read, whose frames a search would find.
pub(super) fn is_foreign(head: &[u8]) -> bool {
    const SIGNATURES: [&[u8]; 11] = [
        b"RIFF",
        b"caff",
        b".snd",
        b"FORM",
        b"\x1aE",
        b"wvpk",
        b"MAC ",
        b"OggS",
        b"FLV",
        b"0&\xb2u",
        b"\0\0\x01\xba",
    ];
    let is_transport_stream = [0, 188, 376].iter().all(|&at| head.get(at) == Some(&b'G'));
    is_transport_stream || SIGNATURES.iter().any(|magic| head.starts_with(magic))
}

/// The size of the ID3 or APE tag that `bytes` start. Needs 32 bytes.
pub(super) fn tag_length(bytes: &[u8]) -> Option<u64> {
    match bytes {
        [b'I', b'D', b'3', 2..=4, _, flags, rest @ ..] => {
            let size = rest
                .get(..4)?
                .iter()
                .fold(0, |n, &byte| n << 7 | u64::from(byte & 0x7f));
            Some(size + if flags & 0x10 == 0 { 10 } else { 20 })
        }
        [b'T', b'A', b'G', ..] => Some(128),
        _ if bytes.starts_with(b"APETAGEX") => {
            let size = (big_endian(bytes, 12, 4)? as u32).swap_bytes();
            let is_header = bytes.get(23)? & 0x20 != 0;
            Some(32 + if is_header { size.into() } else { 0 })
        }
        _ => None,
    }
}

/// What was passed over in search of audio.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    /// Not counting tags.
    pub(super) bytes: u64,
    /// If not, the input ends or another file starts.
    pub(super) resumes: bool,
}

/// Goes on to the first place where the stream `resumes`, another file starts or the input ends.
pub(super) fn resync(
    input: &mut Input,
    mut resumes: impl FnMut(&mut Input) -> io::Result<bool>,
) -> io::Result<Gap> {
    let mut bytes = 0;
    loop {
        let resumes = resumes(input)?;
        if resumes || input.peek(1)?.is_empty() || Format::at(input, 0)?.is_some() {
            return Ok(Gap { bytes, resumes });
        }
        match tag_length(input.peek(32)?) {
            Some(length) => drop(input.skip(length)?),
            None => bytes += input.skip(1)?,
        }
    }
}

/// Goes on to a file that starts soon, or else to the end. Says how many bytes lay between.
pub(super) fn skip_slack(input: &mut Input) -> io::Result<u64> {
    let mut steps = 0;
    let gap = resync(input, |_| {
        steps += 1;
        Ok(steps > SLACK_BYTES)
    })?;
    Ok(gap.bytes
        + if gap.resumes {
            input.skip(u64::MAX)?
        } else {
            0
        })
}

pub(super) fn slack_warning(bytes: u64) -> Option<String> {
    (bytes > SLACK_BYTES).then(|| format!("{bytes} bytes after the declared audio were ignored"))
}
