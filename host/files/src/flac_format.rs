//! The constants of RFC 9639 that both the encoder and the decoder need.

use crc::{CRC_8_SMBUS, CRC_16_UMTS, Crc, Table};

// The kinds of metadata block.
pub(crate) const STREAM_INFO: u8 = 0;
pub(crate) const APPLICATION: u8 = 2;
pub(crate) const VORBIS_COMMENT: u8 = 4;
pub(crate) const PICTURE: u8 = 6;

/// The rates that a frame's header gives as 1 to 11.
pub(crate) const RATES: [u32; 11] = [
    88_200, 176_400, 192_000, 8000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000, 96_000,
];

pub(crate) static HEADER_CRC: Crc<u8> = Crc::<u8>::new(&CRC_8_SMBUS);
pub(crate) static FRAME_CRC: Crc<u16, Table<16>> = Crc::<u16, Table<16>>::new(&CRC_16_UMTS);
