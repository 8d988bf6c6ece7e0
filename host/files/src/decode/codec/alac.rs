//! Decodes Apple Lossless.
//!
//! The format has no checksum: damage shows only in that a packet does not end where it should.
//! symphonia does not look, and plays it as loud noise.

use anyhow::{Context, Result, ensure};

use super::bits::{Bits, DATA, END, FILL, LFE, PAIR, SINGLE};
use super::{Codec, Fault, Shape, append_integers};
use crate::decode::big_endian;
use crate::decode::channel_order::ChannelOrder;
use crate::{SampleFormat, Spec};

const LAYOUTS: [&str; 6] = [
    "C L R",
    "C L R BC",
    "C L R BL BR",
    "C L R BL BR LFE",
    "C L R BL BR BC LFE",
    "C Lc Rc L R BL BR LFE",
];
/// The Core Audio tags by which encoders mean those, and a mask, which gives no order.
const USUAL_TAGS: [u64; 8] = [113, 114, 116, 120, 124, 142, 127, 1];
const MAX_PACKET_FRAMES: usize = 1 << 16;

pub(crate) struct Alac {
    shape: Shape,
    order: Option<ChannelOrder>,
    packet_frames: usize,
    depth: u32,
    rice: Rice,
    planes: Vec<Vec<i32>>,
}

impl Alac {
    /// `cookie` is the stream's configuration, and `layout` what the container says of its channels.
    pub(crate) fn new(cookie: &[u8], layout: Option<&[u8]>) -> Result<Self> {
        let field =
            |at, width| big_endian(cookie, at, width).context("its ALAC header is cut short");
        let spec = Spec::new(field(20, 4)? as u32, field(9, 1)? as usize)?;
        let (packet_frames, depth) = (field(0, 4)? as usize, field(5, 1)? as u32);
        let rice = Rice {
            speed: field(6, 1)? as u32,
            mean: field(7, 1)? as u32,
            widest: field(8, 1)?.max(1) as u32,
        };
        let format = SampleFormat::integer(depth as usize).context("its ALAC header is wrong")?;
        ensure!(
            packet_frames <= MAX_PACKET_FRAMES,
            "its ALAC header is wrong"
        );
        let is_unusual =
            |layout: &&[u8]| big_endian(layout, 0, 2).is_some_and(|tag| !USUAL_TAGS.contains(&tag));
        let order = (cookie.get(36..).or(layout).filter(is_unusual))
            .and_then(|layout| ChannelOrder::of_core_audio(layout, spec.channels))
            .or_else(|| ChannelOrder::among(&LAYOUTS, spec.channels));
        Ok(Self {
            shape: Shape {
                codec: "ALAC",
                spec,
                format,
            },
            order,
            packet_frames,
            depth,
            rice,
            planes: Vec::new(),
        })
    }

    /// Decodes a packet into `planes`, and says how many channels it has.
    fn unpack(&mut self, packet: &[u8]) -> Option<usize> {
        let (mut bits, mut channels) = (Bits::new(packet), 0);
        while channels <= self.shape.spec.channels + 8 {
            match bits.take(3) {
                id @ (SINGLE | PAIR | LFE) => {
                    let end = channels + if id == PAIR { 2 } else { 1 };
                    self.element(&mut bits, channels, end)?;
                    channels = end;
                }
                id @ (DATA | FILL) => bits.skip_element(id),
                END => {
                    // Some encoders pad a packet, and early ones left out the marker.
                    let rest = packet
                        .get(bits.position().div_ceil(8)..)
                        .unwrap_or_default();
                    let is_whole = bits.position() <= 8 * packet.len() + 3
                        && rest.iter().all(|&byte| byte == 0);
                    return is_whole.then_some(channels);
                }
                _ => break,
            }
        }
        None
    }

    /// Decodes the channels from `first` up to `end`.
    fn element(&mut self, bits: &mut Bits, first: usize, end: usize) -> Option<()> {
        let [_instance, reserved, is_partial, low_bytes, is_plain] =
            [4, 12, 1, 2, 1].map(|width| bits.take(width) as u32);
        let frames = if is_partial == 1 {
            bits.take(32) as usize
        } else {
            self.packet_frames
        };
        self.planes.resize(end.max(self.planes.len()), Vec::new());
        if reserved != 0
            || !(1..=self.packet_frames).contains(&frames)
            || (first > 0 && frames != self.planes[0].len())
        {
            return None;
        }
        let planes = &mut self.planes[first..end];
        planes.iter_mut().for_each(|plane| plane.resize(frames, 0));
        if is_plain == 1 {
            for frame in 0..frames {
                planes
                    .iter_mut()
                    .for_each(|plane| plane[frame] = bits.take_signed(self.depth) as i32);
            }
            return Some(());
        }
        // The lowest bytes are noise, and are stored as they are.
        let low_bits = 8 * low_bytes;
        let depth = (self.depth + planes.len() as u32 - 1)
            .checked_sub(low_bits)
            .filter(|depth| (1..=32).contains(depth))?;
        let (mix_shift, mix) = (bits.take(8) as u32, bits.take_signed(8) as i32);
        let predictors: Vec<_> = planes.iter().map(|_| Predictor::read(bits)).collect();
        let mut lows = *bits;
        bits.seek(bits.position() + low_bits as usize * frames * planes.len());
        for (plane, mut predictor) in planes.iter_mut().zip(predictors) {
            let rice = Rice {
                speed: self.rice.speed * predictor.speed / 4,
                ..self.rice
            };
            rice.read(bits, depth, plane)?;
            predictor.apply(depth, plane);
        }
        if let [left, right] = planes
            && mix != 0
        {
            for (left, right) in left.iter_mut().zip(right) {
                let below = left.wrapping_sub(mix.wrapping_mul(*right).wrapping_shr(mix_shift));
                (*left, *right) = (below.wrapping_add(*right), below);
            }
        }
        for frame in 0..if low_bits > 0 { frames } else { 0 } {
            for plane in planes.iter_mut() {
                plane[frame] = plane[frame] << low_bits | lows.take(low_bits) as i32;
            }
        }
        Some(())
    }
}

impl Codec for Alac {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn order(&self) -> Option<ChannelOrder> {
        self.order.clone()
    }

    fn decode(&mut self, packet: &[u8], pcm: &mut Vec<u8>) -> Result<(), Fault> {
        match self.unpack(packet) {
            Some(channels) if channels == self.shape.spec.channels => {
                append_integers(pcm, &self.planes[..channels], self.depth, self.shape.format);
                Ok(())
            }
            Some(1..) => Err(Fault::Changed),
            _ => Err(Fault::Damaged),
        }
    }
}

/// A Golomb code that follows the mean of the residual.
#[derive(Clone, Copy)]
struct Rice {
    /// How quickly the mean follows, in 512ths.
    speed: u32,
    /// In 512ths.
    mean: u32,
    widest: u32,
}

impl Rice {
    fn read(mut self, reader: &mut Bits, depth: u32, samples: &mut [i32]) -> Option<()> {
        // A copy can live in registers.
        let mut bits = *reader;
        let (mut at, mut after_run) = (0, 0);
        while at < samples.len() {
            let code = self.number(&mut bits, ((self.mean >> 9) + 3).ilog2(), depth);
            let folded = code.wrapping_add(std::mem::take(&mut after_run));
            samples[at] = (folded >> 1) as i32 ^ -((folded & 1) as i32);
            at += 1;
            self.mean = match code {
                0..=0xffff => (self.mean + self.speed * folded)
                    .wrapping_sub(self.speed.wrapping_mul(self.mean) >> 9),
                _ => 0xffff,
            }
            .min(1 << 30);
            // Near silence, a run of zeros is coded by its length.
            if self.mean < 128 && at < samples.len() {
                let width = self.mean.leading_zeros() - 24 + ((self.mean + 16) >> 6);
                let run = self.number(&mut bits, width, 16) as usize;
                samples.get_mut(at..at + run)?.fill(0);
                (at, after_run, self.mean) = (at + run, (run < 0xffff).into(), 0);
            }
        }
        *reader = bits;
        Some(())
    }

    /// Ones that count multiples of 2^`width` − 1, then the remainder; or nine, then `plain` bits.
    #[inline(always)]
    fn number(self, bits: &mut Bits, width: u32, plain: u32) -> u32 {
        let (coming, width) = (bits.peek(), width.min(self.widest));
        let ones = coming.leading_ones();
        if ones >= 9 {
            bits.consume(9);
            return bits.take(plain) as u32;
        }
        // A remainder of zero is a bit shorter, and the others are one too high.
        let remainder = (coming << (ones + 1) >> (64 - width)) as u32;
        bits.consume(ones + width + u32::from(remainder > 1));
        (ones << width) - ones + remainder.saturating_sub(1)
    }
}

/// A filter that adapts its weights by the sign of its error.
struct Predictor {
    is_differenced: bool,
    shift: u32,
    speed: u32,
    /// The oldest sample's comes first.
    weights: Vec<i32>,
}

impl Predictor {
    /// This order stands for a plain difference.
    const DIFFERENCE: usize = 31;

    fn read(bits: &mut Bits) -> Self {
        let [mode, shift, speed, order] = [4, 4, 3, 5].map(|width| bits.take(width) as u32);
        let mut weights: Vec<_> = (0..order).map(|_| bits.take_signed(16) as i32).collect();
        weights.reverse();
        Self {
            is_differenced: mode != 0,
            shift,
            speed,
            weights,
        }
    }

    /// Turns the residual into samples of `depth` bits.
    fn apply(&mut self, depth: u32, samples: &mut [i32]) {
        let wrapped = |sample: i32| sample << (32 - depth) >> (32 - depth);
        let accumulate = |samples: &mut [i32]| {
            for at in 1..samples.len() {
                samples[at] = wrapped(samples[at].wrapping_add(samples[at - 1]));
            }
        };
        if self.is_differenced {
            accumulate(samples);
        }
        let (order, shift) = (self.weights.len(), self.shift);
        match order {
            0 => return,
            _ if order == Self::DIFFERENCE || samples.len() <= order => return accumulate(samples),
            _ => accumulate(&mut samples[..=order]),
        }
        for at in order + 1..samples.len() {
            let (base, past, mut error) = (
                samples[at - order - 1],
                &samples[at - order..at],
                samples[at],
            );
            let terms = past.iter().zip(&self.weights);
            let sum = terms.fold(1i32 << shift >> 1, |sum, (sample, weight)| {
                sum.wrapping_add(sample.wrapping_sub(base).wrapping_mul(*weight))
            });
            let sample = wrapped((sum >> shift).wrapping_add(base).wrapping_add(error));
            let sign = error.signum();
            for ((sample, weight), age) in past.iter().zip(&mut self.weights).zip(1..) {
                if error.wrapping_mul(sign) <= 0 {
                    break;
                }
                let distance = base.wrapping_sub(*sample);
                let step = distance.signum() * sign;
                *weight -= step;
                error =
                    error.wrapping_sub((distance.wrapping_mul(step) >> shift).wrapping_mul(age));
            }
            samples[at] = sample;
        }
    }
}
