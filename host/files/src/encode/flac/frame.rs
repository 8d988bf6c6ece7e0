//! Codes one block of audio as a FLAC frame (RFC 9639, section 9).

use super::bits::Bits;
use super::predictor::{self, Predictor};
use crate::flac_format::{FRAME_CRC, HEADER_CRC, RATES};
use crate::simd::vectorised;

pub(super) const BLOCK_FRAMES: usize = 4096;
const MAX_PARTITION_ORDER: u32 = 6;

pub(super) struct FrameCoder {
    rate: u32,
    depth: u32,
    window: Vec<f64>,
    bits: Bits,
}

impl FrameCoder {
    /// `depth` is 8, 16 or 24.
    pub(super) fn new(rate: u32, depth: u32) -> Self {
        Self {
            rate,
            depth,
            window: Vec::new(),
            bits: Bits::default(),
        }
    }

    /// The stream's frame `number`, from 1 to 8 channels of 1 to [`BLOCK_FRAMES`] samples.
    pub(super) fn code(&mut self, number: u32, mut channels: Vec<Vec<i32>>) -> &[u8] {
        let length = channels[0].len();
        if self.window.len() != length {
            self.window = predictor::window(length);
        }
        let (layout, side) = match &mut channels[..] {
            [left, right] => decorrelate(left, right),
            _ => (channels.len() as u32 - 1, None),
        };
        self.bits.clear();
        self.header(number, length as u32, layout);
        for (index, samples) in channels.iter_mut().enumerate() {
            self.subframe(samples, self.depth + u32::from(side == Some(index)));
        }
        let checksum = FRAME_CRC.checksum(self.bits.aligned());
        self.bits.put(checksum.into(), 16);
        self.bits.aligned()
    }

    fn header(&mut self, number: u32, length: u32, layout: u32) {
        let (length_code, length_bits) = if length as usize == BLOCK_FRAMES {
            (12, 0)
        } else {
            (7, 16)
        };
        let (rate_code, rate, rate_bits) = match RATES.iter().position(|&rate| rate == self.rate) {
            Some(index) => (index as u32 + 1, 0, 0),
            None if self.rate <= 65_535 => (13, self.rate, 16),
            None if self.rate <= 655_350 && self.rate.is_multiple_of(10) => {
                (14, self.rate / 10, 16)
            }
            // Only the stream's header can say it.
            None => (0, 0, 0),
        };
        let depth_code = [1, 4, 6][self.depth as usize / 8 - 1];
        let bits = &mut self.bits;
        bits.put(
            0xfff8 << 16 | length_code << 12 | rate_code << 8 | layout << 4 | depth_code << 1,
            32,
        );
        // The number is coded as UTF-8 would.
        if number < 0x80 {
            bits.put(number, 8);
        } else {
            let more = (number.ilog2() - 1) / 5;
            bits.put(0xff80 >> more | number >> (6 * more), 8);
            (0..more)
                .rev()
                .for_each(|index| bits.put(0x80 | number >> (6 * index) & 0x3f, 8));
        }
        bits.put(length - 1, length_bits);
        bits.put(rate, rate_bits);
        let checksum = HEADER_CRC.checksum(bits.aligned());
        bits.put(checksum.into(), 8);
    }

    fn subframe(&mut self, samples: &mut [i32], depth: u32) {
        let bits = &mut self.bits;
        if samples.iter().all(|&sample| sample == samples[0]) {
            bits.put(0, 8);
            return bits.put(samples[0] as u32, depth);
        }
        // Low bits that are zero throughout, as in 16-bit audio that is stored in 24.
        let wasted = samples
            .iter()
            .fold(0, |all, sample| all | sample)
            .trailing_zeros();
        samples.iter_mut().for_each(|sample| *sample >>= wasted);
        let depth = depth - wasted;

        let floats: Vec<f64> = samples.iter().map(|&sample| sample.into()).collect();
        let predictors = [
            Some(Predictor::polynomial(samples).0),
            Predictor::fitted(&floats, &self.window, depth),
        ];
        let best = (predictors.into_iter().flatten())
            .filter_map(|predictor| Prediction::new(predictor, &floats, depth))
            .min_by_key(|prediction| prediction.size)
            .filter(|prediction| prediction.size < samples.len() as u64 * u64::from(depth));
        let (kind, verbatim) = match best.as_ref().map(|best| &best.predictor) {
            None => (1, samples.len()),
            Some(Predictor {
                weights,
                precision: None,
                ..
            }) => (8 + weights.len(), weights.len()),
            Some(Predictor { weights, .. }) => (31 + weights.len(), weights.len()),
        };
        bits.put((kind as u32) << 1 | u32::from(wasted > 0), 8);
        bits.put(1, wasted);
        samples[..verbatim]
            .iter()
            .for_each(|&sample| bits.put(sample as u32, depth));
        if let Some(best) = best {
            best.write(bits);
        }
    }
}

/// Turns a stereo pair into the cheapest of left, right, mid and side. Returns the code for that
/// layout, and which channel is the side, which needs one more bit.
fn decorrelate(left: &mut Vec<i32>, right: &mut Vec<i32>) -> (u32, Option<usize>) {
    let mid: Vec<i32> = left
        .iter()
        .zip(&*right)
        .map(|(l, r)| (l + r) >> 1)
        .collect();
    let side: Vec<i32> = left.iter().zip(&*right).map(|(l, r)| l - r).collect();
    // A channel's size goes with the logarithm of its errors, so a pair's with their product.
    let cost =
        |samples: &[i32]| u128::from(Predictor::polynomial(samples).1) + samples.len() as u128;
    let [l, r, m, s] = [&*left, &*right, &mid, &side].map(|samples| cost(samples));
    let (_, layout) = (l * r, 1).min((l * s, 8)).min((s * r, 9)).min((m * s, 10));
    match layout {
        8 => *right = side,
        9 => *left = side,
        10 => (*left, *right) = (mid, side),
        _ => return (layout, None),
    }
    (layout, Some(usize::from(layout != 9)))
}

/// A predictor, its errors, and how best to code them.
struct Prediction {
    predictor: Predictor,
    errors: Vec<u32>,
    /// For each of a power of two equal parts of the block, the Rice code's low bits.
    partitions: Vec<u32>,
    /// At most this many bits.
    size: u64,
}

impl Prediction {
    fn new(predictor: Predictor, samples: &[f64], depth: u32) -> Option<Self> {
        let (errors, order) = (predictor.errors(samples)?, predictor.weights.len());
        let finest = samples.len().trailing_zeros().min(MAX_PARTITION_ORDER);
        let finest = (0..=finest)
            .rev()
            .find(|split| samples.len() >> split > order)?;
        let mut totals = Vec::with_capacity(1 << finest);
        vectorised!(_ => for part in parts(&errors, order, 1 << finest) {
            let sum: u64 = part.iter().map(|&error| u64::from(error)).sum();
            totals.push((part.len() as u64, sum));
        });
        let mut best = (u64::MAX, Vec::new());
        while !totals.is_empty() {
            let codes = totals.iter().map(|&(count, sum)| {
                let low_bits = (sum / count).max(1).ilog2();
                (
                    5 + count * u64::from(low_bits + 1) + (sum >> low_bits),
                    low_bits,
                )
            });
            let (sizes, partitions): (Vec<u64>, Vec<u32>) = codes.unzip();
            best = best.min((sizes.iter().sum(), partitions));
            totals = totals
                .as_chunks()
                .0
                .iter()
                .map(|[a, b]| (a.0 + b.0, a.1 + b.1))
                .collect();
        }
        let preamble = 15 + order as u64 * u64::from(depth + predictor.precision.unwrap_or(0));
        Some(Self {
            predictor,
            errors,
            partitions: best.1,
            size: best.0 + preamble,
        })
    }

    fn write(&self, bits: &mut Bits) {
        let Predictor {
            weights,
            shift,
            precision,
        } = &self.predictor;
        if let &Some(precision) = precision {
            bits.put((precision - 1) << 5 | shift, 9);
            weights
                .iter()
                .for_each(|&weight| bits.put(weight as u32, precision));
        }
        let is_wide = u32::from(self.partitions.iter().any(|&low_bits| low_bits > 14));
        bits.put(is_wide << 4 | self.partitions.len().ilog2(), 6);
        let parts = parts(&self.errors, weights.len(), self.partitions.len());
        vectorised!(_ => for (part, &low_bits) in parts.zip(&self.partitions) {
            bits.put(low_bits, 4 + is_wide);
            bits.put_rice(part, low_bits);
        });
    }
}

/// The block in `count` equal parts, of which the first lacks the `order` samples with no error.
fn parts(errors: &[u32], order: usize, count: usize) -> impl Iterator<Item = &[u32]> {
    errors.rchunks((errors.len() + order) / count).rev()
}
