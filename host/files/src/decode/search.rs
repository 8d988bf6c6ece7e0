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
    Matroska,
    Caf,
    /// MP3, MP2 or ADTS, whose frames are like this one.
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
            (b"caff", [0, 1, 0, 0], b"desc") => Self::Caf,
            // A small size follows, in one of the widths that writers use.
            (
                b"\x1a\x45\xdf\xa3",
                [0x80..=0xff, 0x42, ..] | [1, 0, 0, 0] | [0x40, _, 0x42, _] | [0x10, 0, 0, _],
                _,
            ) => Self::Matroska,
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

/// What `head` starts, if it is a format that we do not read. A search could find frames in it.
pub(super) fn foreign(head: &[u8]) -> Option<&'static str> {
    const SIGNATURES: &[(usize, &[u8], &str)] = &[
        (8, b"AVI ", "AVI"),
        (0, b"RIFF", "RIFF, but not WAV"),
        (0, b"FORM", "IFF, but not AIFF"),
        (0, b"caff", "an unusual CAF file"),
        (0, b"\x1aE", "an unusual Matroska file"),
        (0, b"OggS", "Ogg without its header"),
        (4, b"moov", "an old QuickTime file"),
        (4, b"mdat", "an old QuickTime file"),
        (4, b"wide", "an old QuickTime file"),
        (0, b".snd", "Sun AU"),
        (0, b"wvpk", "WavPack"),
        (0, b"MAC ", "Monkey's Audio"),
        (0, b"TTA1", "True Audio"),
        (0, b"MPCK", "Musepack"),
        (0, b"DSD ", "DSD"),
        (0, b"FRM8", "DSD"),
        (0, b"#!AMR", "AMR"),
        (0, b"NIST_1A", "NIST SPHERE"),
        (0, b"\x0b\x77", "AC-3"),
        (0, b"\x7f\xfe\x80\x01", "DTS"),
        (0, b"FLV", "Flash video"),
        (0, b".RMF", "RealMedia"),
        (0, b"nut/mult", "NUT"),
        (0, b"\x06\x0e\x2b\x34", "MXF"),
        (0, b"0&\xb2u", "Windows Media"),
        (0, b"\0\0\x01\xba", "an MPEG program stream"),
    ];
    let has = |at: usize, magic: &[u8]| head.get(at..).is_some_and(|rest| rest.starts_with(magic));
    // Camcorders put four bytes before each packet.
    if [[0, 188, 376], [4, 196, 388]]
        .iter()
        .any(|places| places.iter().all(|&at| has(at, b"G")))
    {
        return Some("an MPEG transport stream");
    }
    let known = SIGNATURES.iter().find(|(at, magic, _)| has(*at, magic));
    known.map(|(.., name)| *name)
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
