//! Opus, by libopus.

use anyhow::{Context, Result};
use opus::MSDecoder;

use super::vorbis::LAYOUTS;
use super::{Codec, Fault, Shape, append};
use crate::decode::channel_order::ChannelOrder;
use crate::decode::unsupported;

/// 120 ms.
const MAX_PACKET_FRAMES: usize = 5760;
const DAMAGED: &str = "its Opus header is damaged";

pub(crate) struct Opus {
    shape: Shape,
    decoder: MSDecoder,
    family: u8,
    /// The frames of the encoder's delay.
    pub(crate) pre_skip: u64,
    samples: Vec<f32>,
}

impl Opus {
    /// From an `OpusHead` (RFC 7845).
    pub(crate) fn of_head(head: &[u8]) -> Result<Self> {
        let fields = head.strip_prefix(b"OpusHead").context(DAMAGED)?;
        Self::new(fields, u16::from_le_bytes)
    }

    /// From MP4's `dOps` box: the same fields in the other byte order.
    pub(crate) fn of_box(fields: &[u8]) -> Result<Self> {
        Self::new(fields, u16::from_be_bytes)
    }

    fn new(fields: &[u8], number: fn([u8; 2]) -> u16) -> Result<Self> {
        let (fixed, table) = fields.split_first_chunk::<11>().context(DAMAGED)?;
        let (channels, family) = (usize::from(fixed[1]), fixed[10]);
        let shape = Shape::lossy("Opus", 48_000, channels)?;
        let (streams, coupled, mapping) = match (family, table) {
            (0, _) => (1, u8::from(channels == 2), &[0, 1][..]),
            (1 | 2 | 255, [streams, coupled, mapping @ ..]) => (*streams, *coupled, mapping),
            (1 | 2 | 255, _) => anyhow::bail!(DAMAGED),
            _ => {
                return Err(unsupported(format_args!(
                    "it is Opus of mapping family {family}"
                )));
            }
        };
        let mapping = mapping.get(..channels).context(DAMAGED)?;
        let mut decoder = MSDecoder::new(48_000, streams, coupled, mapping).context(DAMAGED)?;
        decoder.set_gain((number([fixed[8], fixed[9]]) as i16).into())?;
        Ok(Self {
            shape,
            decoder,
            family,
            pre_skip: number([fixed[2], fixed[3]]).into(),
            samples: vec![0.0; MAX_PACKET_FRAMES * channels],
        })
    }
}

impl Codec for Opus {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn order(&self) -> Option<ChannelOrder> {
        ChannelOrder::among(&LAYOUTS, self.shape.spec.channels).filter(|_| self.family == 1)
    }

    fn decode(&mut self, packet: &[u8], pcm: &mut Vec<u8>) -> Result<(), Fault> {
        // libopus would make up 120 ms for it.
        if packet.is_empty() {
            return Err(Fault::Damaged);
        }
        let frames = self.decoder.decode_float(packet, &mut self.samples, false);
        let count = frames.map_err(|_| Fault::Damaged)? * self.shape.spec.channels;
        append(pcm, &[&self.samples[..count]], f32::to_le_bytes);
        Ok(())
    }

    fn reset(&mut self) {
        let _ = self.decoder.reset_state();
    }
}
