//! The frame headers of MP3, MP2 and ADTS, formats that have no signature.
//!
//! One header is eleven set bits, common in any data, and decoding such a find gives full-scale
//! noise. A chain of headers, each where the one before says, is not chance.

use super::big_endian;

/// Enough for a chain of the longest frames.
pub(super) const CHAIN_BYTES: usize = CHAIN * 8192;
const CHAIN: usize = 4;
/// Lengths that a free-format MP3 frame may have.
const FREE_LENGTHS: std::ops::Range<usize> = 24..2304;

/// The rates that AAC gives by their index.
pub(super) const AAC_RATES: [u32; 13] = [
    96_000, 88_200, 64_000, 48_000, 44_100, 32_000, 24_000, 22_050, 16_000, 12_000, 11_025, 8000,
    7350,
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Coding {
    /// `free_length` is that of a frame whose bit rate is in no table, without its padding.
    Mp3 {
        free_length: Option<usize>,
    },
    Mp2,
    Aac {
        object_type: u8,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) coding: Coding,
    pub(super) rate: u32,
    /// For AAC, its channel configuration.
    pub(super) channels: usize,
    /// The frames of audio that follow.
    pub(super) frames: u64,
    /// The bytes in the header itself, with its checksum.
    pub(super) own_length: usize,
    /// The bytes up to the next header.
    pub(super) length: usize,
}

impl Header {
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        Self::mp3(bytes, None).or_else(|| Self::adts(bytes))
    }

    fn mp3(bytes: &[u8], free_length: Option<usize>) -> Option<Self> {
        const MPEG1_KBPS: [usize; 14] = [
            32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320,
        ];
        const MPEG2_KBPS: [usize; 14] = [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
        const MP2_KBPS: [usize; 14] = [
            32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384,
        ];
        let &[0xff, kind, rates, mode, ..] = bytes else {
            return None;
        };
        let mp3 = Coding::Mp3 { free_length };
        let (coding, kbps, frames, divisor) = match kind & 0xfe {
            0xfa => (mp3, MPEG1_KBPS, 1152, 1),
            0xf2 => (mp3, MPEG2_KBPS, 576, 2),
            0xe2 => (mp3, MPEG2_KBPS, 576, 4),
            0xfc if free_length.is_none() => (Coding::Mp2, MP2_KBPS, 1152, 1),
            0xf4 if free_length.is_none() => (Coding::Mp2, MPEG2_KBPS, 1152, 2),
            _ => return None,
        };
        let rate = [44_100, 48_000, 32_000].get(usize::from(rates >> 2 & 3))? / divisor;
        let length = match (usize::from(rates >> 4), free_length) {
            (0, Some(length)) => length,
            (index @ 1.., None) => frames / 8 * kbps.get(index - 1)? * 1000 / rate,
            _ => return None,
        };
        Some(Self {
            coding,
            rate: rate as u32,
            channels: if mode >> 6 == 3 { 1 } else { 2 },
            frames: frames as u64,
            own_length: if kind & 1 == 0 { 6 } else { 4 },
            length: length + usize::from(rates >> 1 & 1),
        })
    }

    fn adts(bytes: &[u8]) -> Option<Self> {
        let &[0xff, 0xf0 | 0xf1 | 0xf8 | 0xf9, ..] = bytes else {
            return None;
        };
        let bits = big_endian(bytes, 0, 7)?;
        let field = |shift: u32, mask: u64| (bits >> shift & mask) as usize;
        let header = Self {
            coding: Coding::Aac {
                object_type: field(38, 3) as u8 + 1,
            },
            rate: *AAC_RATES.get(field(34, 15))?,
            channels: field(30, 7),
            frames: 1024 * (bits % 4 + 1),
            own_length: if field(40, 1) == 0 { 9 } else { 7 },
            length: field(13, 0x1fff),
        };
        (header.length > header.own_length).then_some(header)
    }

    /// Whether the two could be of one stream.
    pub(super) fn is_like(self, other: Self) -> bool {
        (self.coding, self.rate, self.channels) == (other.coding, other.rate, other.channels)
    }

    /// The header at the start of `bytes`, if it is like this one.
    pub(super) fn sibling(self, bytes: &[u8]) -> Option<Self> {
        let other = match self.coding {
            Coding::Mp3 { free_length } => Self::mp3(bytes, free_length),
            Coding::Mp2 => Self::mp3(bytes, None),
            Coding::Aac { .. } => Self::adts(bytes),
        };
        other.filter(|&other| self.is_like(other))
    }

    /// Whether `bytes` start with a chain of frames like this one, or with at least `least` that
    /// end the stream.
    pub(super) fn has_chain(self, mut bytes: &[u8], least: usize) -> bool {
        for count in 0..CHAIN {
            let Some(header) = self.sibling(bytes) else {
                return count >= least && (bytes.is_empty() || bytes.starts_with(b"TAG"));
            };
            let Some(rest) = bytes.get(header.length..) else {
                return count + 1 == CHAIN;
            };
            bytes = rest;
        }
        true
    }

    /// The first header of a chain.
    pub(super) fn of_chain(bytes: &[u8]) -> Option<Self> {
        Self::parse(bytes).filter(|header| header.has_chain(bytes, 2))
    }

    /// The same at the very start of an input, where chance has only one try: a single frame will
    /// do, and so will free format.
    pub(super) fn of_whole_stream(bytes: &[u8]) -> Option<Self> {
        let free = FREE_LENGTHS.filter_map(|length| Self::mp3(bytes, Some(length)));
        Self::parse(bytes)
            .into_iter()
            .chain(free)
            .find(|header| header.has_chain(bytes, 1))
    }

    /// Where the side information of an MP3 frame ends, not counting a checksum.
    pub(super) fn side_info_end(self) -> usize {
        4 + match (self.frames, self.channels) {
            (1152, 2) => 32,
            (576, 1) => 9,
            _ => 17,
        }
    }
}
