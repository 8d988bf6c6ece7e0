//! Decodes FLAC frames (RFC 9639, section 9).
//!
//! symphonia garbles the 33-bit side channel of 32-bit stereo, and claxon stops at 24 bits.
//! flac-codec gives no frame's number, without which damage has no length.

use anyhow::{Context, Result};

use super::bits::Bits;
use super::{Codec, Fault, Shape, append_integers};
use crate::decode::big_endian;
use crate::flac_format::{FRAME_CRC, HEADER_CRC, RATES};
use crate::simd::vectorised;
use crate::{SampleFormat, Spec};

// How a frame's two channels are stored, if not as they are.
const LEFT_SIDE: u64 = 8;
const SIDE_RIGHT: u64 = 9;
const MID_SIDE: u64 = 10;

/// All zero if unknown.
#[derive(Clone, Copy, Default)]
pub(crate) struct FlacFormat {
    rate: u32,
    pub(crate) channels: usize,
    bits: u32,
}

impl FlacFormat {
    pub(crate) fn of_stream_info(block: &[u8]) -> Self {
        big_endian(block, 10, 4).map_or_else(Self::default, |fields| Self {
            rate: (fields >> 12) as u32,
            channels: (fields >> 9 & 7) as usize + 1,
            bits: (fields >> 4 & 31) as u32 + 1,
        })
    }

    /// Whether its samples can be delivered as `shape` without loss.
    pub(crate) fn fits(self, shape: Shape) -> bool {
        (self.rate, self.channels) == (shape.spec.rate, shape.spec.channels)
            && self.bits as usize <= shape.format.bits()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct FlacHeader {
    pub(crate) format: FlacFormat,
    pub(crate) frames: usize,
    /// That of the frame, or of its first sample.
    pub(crate) number: u64,
    pub(crate) counts_samples: bool,
    coupling: u64,
    length: usize,
}

impl FlacHeader {
    /// The size of its samples without compression.
    pub(crate) fn plain_bytes(&self) -> usize {
        self.frames * self.format.channels * (self.format.bits as usize + 1) / 8
    }
}

pub(crate) enum FlacFault {
    /// The frame runs past the bytes given.
    Short,
    Damaged,
}

pub(crate) struct Flac {
    /// What a header may leave unsaid.
    format: FlacFormat,
    /// Wide enough for a side channel and for any prediction.
    planes: Vec<Vec<i64>>,
}

impl Flac {
    /// For [`Self::unpack`]. Only a [`Self::checked`] one has a shape.
    pub(crate) fn new(format: FlacFormat) -> Self {
        Self {
            format,
            planes: Vec::new(),
        }
    }

    pub(crate) fn checked(format: FlacFormat) -> Result<Self> {
        Spec::new(format.rate, format.channels).context("its FLAC header is wrong")?;
        Ok(Self::new(format))
    }

    /// For a stream whose header says `format`, though its `first` frame knows better.
    pub(crate) fn starting_with(format: FlacFormat, first: &[u8]) -> Result<Self> {
        Self::checked(
            Self::new(format)
                .header(first)
                .map_or(format, |header| header.format),
        )
    }

    /// The header that `bytes` start, if its checksum holds.
    pub(crate) fn header(&self, bytes: &[u8]) -> Option<FlacHeader> {
        let &[0xff, sync @ (0xf8 | 0xf9), ..] = bytes else {
            return None;
        };
        let mut bits = Bits::new(bytes);
        bits.take(16);
        let [frames, rate, coupling, depth] = [4, 4, 4, 4].map(|width| bits.take(width));
        // The number is coded as UTF-8 would.
        let first = bits.take(8) as u8;
        let mut number = u64::from(first) & 0x7f >> first.leading_ones();
        for _ in 1..first.leading_ones() {
            number = number << 6 | bits.take(8) & 0x3f;
        }
        let frames = match frames {
            0 => return None,
            1 => 192,
            2..=5 => 144 << frames,
            6 => bits.take(8) + 1,
            7 => bits.take(16) + 1,
            _ => 1 << frames,
        };
        let format = FlacFormat {
            rate: match rate {
                0 => self.format.rate,
                12 => bits.take(8) as u32 * 1000,
                13 => bits.take(16) as u32,
                14 => bits.take(16) as u32 * 10,
                _ => *RATES.get(rate as usize - 1)?,
            },
            channels: match coupling {
                0..LEFT_SIDE => coupling as usize + 1,
                LEFT_SIDE..=MID_SIDE => 2,
                _ => return None,
            },
            bits: [self.format.bits, 8, 12, 0, 16, 20, 24, 32][depth as usize / 2],
        };
        let length = bits.position() / 8 + 1;
        let is_sound =
            HEADER_CRC.checksum(bytes.get(..length)?) == 0 && first != 0xff && depth % 2 == 0;
        (is_sound && format.rate > 0 && format.bits > 0).then_some(FlacHeader {
            format,
            frames: frames as usize,
            number,
            counts_samples: sync == 0xf9,
            coupling,
            length,
        })
    }

    /// Decodes the frame that `bytes` start, for [`Self::append`], and says how many it takes.
    pub(crate) fn unpack(&mut self, header: &FlacHeader, bytes: &[u8]) -> Result<usize, FlacFault> {
        let mut bits = Bits::new(bytes);
        bits.seek(8 * header.length);
        self.planes.resize(header.format.channels, Vec::new());
        for (index, plane) in self.planes.iter_mut().enumerate() {
            let is_side = matches!(
                (header.coupling, index),
                (LEFT_SIDE | MID_SIDE, 1) | (SIDE_RIGHT, 0)
            );
            plane.resize(header.frames, 0);
            let is_legal =
                subframe(&mut bits, header.format.bits + u32::from(is_side), plane).is_some();
            if bits.is_overrun() {
                return Err(FlacFault::Short);
            } else if !is_legal {
                return Err(FlacFault::Damaged);
            }
        }
        let frame = bytes
            .get(..bits.position().div_ceil(8) + 2)
            .ok_or(FlacFault::Short)?;
        if FRAME_CRC.checksum(frame) != 0 {
            return Err(FlacFault::Damaged);
        }
        if let [first, second] = &mut self.planes[..] {
            let pairs = first.iter_mut().zip(second);
            match header.coupling {
                LEFT_SIDE => pairs.for_each(|(left, side)| *side = left.wrapping_sub(*side)),
                SIDE_RIGHT => pairs.for_each(|(side, right)| *side = side.wrapping_add(*right)),
                MID_SIDE => pairs.for_each(|(mid, side)| {
                    let right = mid.wrapping_sub(*side >> 1);
                    (*mid, *side) = (right.wrapping_add(*side), right);
                }),
                _ => {}
            }
        }
        Ok(frame.len())
    }

    /// Adds the frame that was last unpacked to `pcm`.
    pub(crate) fn append(&self, header: &FlacHeader, format: SampleFormat, pcm: &mut Vec<u8>) {
        append_integers(pcm, &self.planes, header.format.bits, format);
    }
}

impl Codec for Flac {
    fn shape(&self) -> Shape {
        let FlacFormat {
            rate,
            channels,
            bits,
        } = self.format;
        let format = SampleFormat::integer(bits as usize).unwrap_or(SampleFormat::S32);
        Shape {
            codec: "FLAC",
            spec: Spec { rate, channels },
            format,
        }
    }

    fn decode(&mut self, packet: &[u8], pcm: &mut Vec<u8>) -> Result<(), Fault> {
        let header = self.header(packet).ok_or(Fault::Damaged)?;
        self.unpack(&header, packet).map_err(|_| Fault::Damaged)?;
        if !header.format.fits(self.shape()) {
            return Err(Fault::Refused(crate::decode::changes_shape()));
        }
        self.append(&header, self.shape().format, pcm);
        Ok(())
    }
}

fn subframe(bits: &mut Bits, depth: u32, samples: &mut [i64]) -> Option<()> {
    const FIXED: [&[i64]; 5] = [&[], &[1], &[-1, 2], &[1, -3, 3], &[-1, 4, -6, 4]];
    let kind = bits.take(7) as usize;
    let wasted = if bits.take(1) == 1 {
        bits.take_unary() + 1
    } else {
        0
    };
    let depth = u64::from(depth)
        .checked_sub(wasted)
        .filter(|&depth| depth > 0)? as u32;
    match kind {
        0 => samples.fill(bits.take_signed(depth)),
        1 => samples.fill_with(|| bits.take_signed(depth)),
        8..=12 | 32..=63 => {
            let order = if kind < 32 { kind - 8 } else { kind - 31 };
            samples
                .get_mut(..order)?
                .fill_with(|| bits.take_signed(depth));
            // The oldest sample's weight comes first.
            let (weights, mut shift) = (&mut [0; 32][..order], 0);
            if kind < 32 {
                weights.copy_from_slice(FIXED[order]);
            } else {
                let precision = bits.take(4) as u32 + 1;
                shift = u32::try_from(bits.take_signed(5)).ok()?;
                weights
                    .iter_mut()
                    .rev()
                    .for_each(|weight| *weight = bits.take_signed(precision));
            }
            // The gain here is from the newer scalar instructions: shifts, and counting zeros.
            vectorised!(_ => residual(bits, order, samples))?;
            predict(weights, shift, samples);
        }
        _ => return None,
    }
    if wasted > 0 {
        samples.iter_mut().for_each(|sample| *sample <<= wasted);
    }
    Some(())
}

/// Fills all but the first `order` of `samples`.
#[inline(always)]
fn residual(reader: &mut Bits, order: usize, samples: &mut [i64]) -> Option<()> {
    // A copy can live in registers.
    let mut bits = *reader;
    let width = *[4, 5].get(bits.take(2) as usize)?;
    let partitions = 1 << bits.take(4);
    let length = samples.len() / partitions;
    if length < order.max(1) || length * partitions != samples.len() {
        return None;
    }
    for (index, partition) in samples.chunks_exact_mut(length).enumerate() {
        let partition = &mut partition[if index == 0 { order } else { 0 }..];
        let low_bits = bits.take(width) as u32;
        if low_bits == (1 << width) - 1 {
            let depth = bits.take(5) as u32;
            partition.fill_with(|| bits.take_signed(depth));
            continue;
        }
        for sample in partition {
            let coming = bits.peek();
            let zeros = coming.leading_zeros();
            let taken = zeros + 1 + low_bits;
            let folded = if taken <= Bits::WIDEST {
                bits.consume(taken);
                // The one that ends the zeros is counted with the low bits.
                (coming >> (64 - taken)).wrapping_add(u64::from(zeros).wrapping_sub(1) << low_bits)
            } else {
                bits.take_unary() << low_bits | bits.take(low_bits)
            };
            *sample = (folded >> 1) as i64 ^ -((folded & 1) as i64);
        }
    }
    *reader = bits;
    Some(())
}

/// The usual orders each get a loop that the compiler unrolls.
fn predict(weights: &[i64], shift: u32, samples: &mut [i64]) {
    macro_rules! unrolled {
        ($($order:literal)*) => {
            match weights.len() {
                0 => {}
                $($order => add_prediction(&weights[..$order], shift, samples),)*
                _ => add_prediction(weights, shift, samples),
            }
        };
    }
    unrolled!(1 2 3 4 5 6 7 8 9 10 11 12);
}

#[inline(always)]
fn add_prediction(weights: &[i64], shift: u32, samples: &mut [i64]) {
    let order = weights.len();
    // Each sample waits for the one before, so that one is kept out of memory and added last.
    let mut latest = samples[order - 1];
    for at in order..samples.len() {
        let window = &mut samples[at - order..=at];
        let terms = window[..order - 1].iter().zip(weights);
        let sum = terms.fold(0i64, |sum, (sample, weight)| {
            sum.wrapping_add(sample.wrapping_mul(*weight))
        });
        let sum = sum.wrapping_add(latest.wrapping_mul(weights[order - 1]));
        latest = window[order].wrapping_add(sum >> shift);
        window[order] = latest;
    }
}
