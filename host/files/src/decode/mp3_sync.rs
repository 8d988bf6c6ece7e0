//! Recognises MP3, which has no signature and may start in mid-frame.
//!
//! One frame header is eleven set bits, common in any data, and decoding such a find gives
//! full-scale noise. A chain of headers, each where the one before says, is not chance.

use std::io;

use crate::input::Input;

const SEARCH_BYTES: usize = 16 * 1024;
const CHAIN: usize = 4;

/// Whether frames start soon after `offset`.
pub(super) fn is_found(input: &mut Input, offset: usize) -> io::Result<bool> {
    let bytes = input.peek(offset + SEARCH_BYTES)?;
    let bytes = bytes.get(offset..).unwrap_or_default();
    Ok((0..bytes.len()).any(|start| {
        let mut at = start;
        for _ in 0..CHAIN {
            match bytes.get(at..).and_then(frame_length) {
                Some(length) => at += length,
                // A file of very few frames.
                None => return start == 0 && at == bytes.len(),
            }
        }
        true
    }))
}

fn frame_length(header: &[u8]) -> Option<usize> {
    const MPEG1_KBPS: [usize; 14] = [
        32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320,
    ];
    const MPEG2_KBPS: [usize; 14] = [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
    let &[0xff, kind, rates, _, ..] = header else {
        return None;
    };
    let (kbps, frames, divisor) = match kind & 0xfe {
        0xfa => (MPEG1_KBPS, 1152, 1),
        0xf2 => (MPEG2_KBPS, 576, 2),
        0xe2 => (MPEG2_KBPS, 576, 4),
        _ => return None,
    };
    let kbps = kbps.get(usize::from(rates >> 4).checked_sub(1)?)?;
    let rate = [44_100, 48_000, 32_000].get(usize::from(rates >> 2 & 3))? / divisor;
    Some(frames / 8 * kbps * 1000 / rate + usize::from(rates >> 1 & 1))
}
