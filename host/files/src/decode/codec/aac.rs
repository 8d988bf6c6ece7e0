//! AAC-LC, by symphonia, which would also take HE-AAC and play its lower half.

use anyhow::Result;
use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::well_known::CODEC_ID_AAC;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder};
use symphonia::core::errors::Error;
use symphonia::default::codecs::AacDecoder;

use super::bits::{Bits, DATA, END, FILL, PAIR, SINGLE};
use super::{Codec, Fault, Shape, append_floats, bare};
use crate::decode::mpeg_header::AAC_RATES;
use crate::decode::unsupported;

// Object types.
const LOW_COMPLEXITY: u8 = 2;
const HIGH_EFFICIENCY: [u8; 2] = [5, 29];

/// Every packet of HE-AAC shows it, so after the first few, one in so many is searched.
const CHECK_EVERY: u64 = 8;

const HE_AAC: &str = "it is HE-AAC";
const TOO_COMPLEX: &str = "it is AAC other than mono or stereo AAC-LC";

pub(crate) struct Aac {
    shape: Shape,
    decoder: AacDecoder,
    /// The element that each packet's audio starts with.
    element: u64,
    /// Answers questions about packets, without disturbing `decoder`.
    probe: AacDecoder,
    packets: u64,
}

impl Aac {
    /// From an `AudioSpecificConfig`.
    pub(crate) fn of_config(config: &[u8], first: &[u8]) -> Result<Self> {
        let mut bits = Bits::new(config);
        let object_type = bits.take(5) as u8;
        let rate = AAC_RATES.get(bits.take(4) as usize).copied();
        let rate = rate.unwrap_or_else(|| bits.take(24) as u32);
        let channels = bits.take(4) as usize;
        if object_type == LOW_COMPLEXITY && bits.take(1) == 1 {
            return Err(unsupported("it is AAC in blocks of 960 frames"));
        }
        Self::new(object_type, rate, channels, first)
    }

    /// Whether it is mono or stereo, the `first` packet knows better than `channels`.
    pub(crate) fn new(object_type: u8, rate: u32, channels: usize, first: &[u8]) -> Result<Self> {
        if HIGH_EFFICIENCY.contains(&object_type) {
            return Err(unsupported(HE_AAC));
        } else if object_type != LOW_COMPLEXITY || !(1..=2).contains(&channels) {
            return Err(unsupported(TOO_COMPLEX));
        }
        let decodes_as = |&channels: &usize| {
            decoder(rate, channels).is_ok_and(|mut it| it.decode_ref(&bare(first)).is_ok())
        };
        let found = first_element(first)
            .and_then(|element| Some(([1, 2].into_iter().find(decodes_as)?, element)));
        let (channels, element) =
            found.unwrap_or((channels, if channels == 1 { SINGLE } else { PAIR }));
        let mut aac = Self {
            shape: Shape::lossy("AAC", rate, channels)?,
            decoder: decoder(rate, channels)?,
            element,
            probe: decoder(rate, channels)?,
            packets: 0,
        };
        if found.is_some() && aac.has_band_replication(first) {
            return Err(unsupported(HE_AAC));
        }
        Ok(aac)
    }

    /// HE-AAC is AAC-LC with a fill element of a certain kind after the audio, and nothing else
    /// need say so.
    ///
    /// Only a decoder can tell where the audio ends, so this walks back from the end marker over
    /// whatever reads as elements, and has the probe confirm a find.
    fn has_band_replication(&mut self, packet: &[u8]) -> bool {
        /// How many elements may follow it.
        const DEPTH: usize = 8;
        // The first bits of an element, of which at least 25 count.
        let head = |start: usize| {
            let bytes = match packet[start / 8..] {
                [a, b, c, d, ..] => [a, b, c, d],
                ref rest => std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)),
            };
            u64::from(u32::from_be_bytes(bytes) << (start % 8))
        };
        let mut ends = Vec::from_iter(end_marker(packet));
        for index in 0..DEPTH {
            let Some(&end) = ends.get(index) else { break };
            for bytes in 0..=269.min(end as u64 / 8) {
                let body = end - 8 * bytes as usize;
                let (width, fill) = match bytes {
                    0..15 => (7, FILL << 4 | bytes),
                    _ => (15, FILL << 12 | 15 << 8 | (bytes - 14)),
                };
                if let Some(start) = body.checked_sub(width)
                    && head(start) >> (32 - width) == fill
                {
                    if bytes > 0
                        && matches!(head(body) >> 28, 13 | 14)
                        && self.is_element_at(packet, start)
                    {
                        return true;
                    }
                    ends.push(start);
                }
                // A data element has five bits that may be anything, before its length.
                let data = body.checked_sub(16);
                ends.extend(data.filter(|&start| head(start) >> 16 & 0xe0ff == DATA << 13 | bytes));
            }
        }
        false
    }

    /// Whether the bits at `start`, which read as a fill element, truly begin one. With the first
    /// cleared they would begin a coupling channel, which the decoder refuses by name.
    fn is_element_at(&mut self, packet: &[u8], start: usize) -> bool {
        let mut altered = packet[..=(start + 3) / 8].to_vec();
        altered[start / 8] &= !(0x80 >> (start % 8));
        matches!(self.probe.decode_ref(&bare(&altered)), Err(Error::Unsupported(what)) if what.contains("coupling"))
    }
}

impl Codec for Aac {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn decode(&mut self, packet: &[u8], pcm: &mut Vec<u8>) -> Result<(), Fault> {
        let fault = match first_element(packet) {
            Some(element) if element != self.element && end_marker(packet).is_some() => {
                Fault::Changed
            }
            Some(element)
                if element == self.element && self.decoder.decode_ref(&bare(packet)).is_ok() =>
            {
                self.packets += 1;
                let is_checked =
                    self.packets < CHECK_EVERY || self.packets.is_multiple_of(CHECK_EVERY);
                if is_checked && self.has_band_replication(packet) {
                    return Err(Fault::Refused(unsupported(HE_AAC)));
                }
                append_floats(pcm, self.decoder.last_decoded());
                return Ok(());
            }
            _ => Fault::Damaged,
        };
        self.reset();
        Err(fault)
    }

    fn reset(&mut self) {
        self.decoder.reset();
    }
}

fn decoder(rate: u32, channels: usize) -> Result<AacDecoder, Error> {
    let mut params = AudioCodecParameters::new();
    params
        .for_codec(CODEC_ID_AAC)
        .with_sample_rate(rate)
        .with_channels(Channels::Discrete(channels as u16));
    AacDecoder::try_new(&params, &Default::default())
}

/// Which element the packet's audio starts with. The decoder takes a packet without any for sound.
fn first_element(packet: &[u8]) -> Option<u64> {
    let mut bits = Bits::new(packet);
    loop {
        match bits.take(3) {
            id @ (SINGLE | PAIR) => return Some(id),
            id @ (DATA | FILL) => bits.skip_element(id),
            _ => return None,
        }
    }
}

/// Where the element that ends the packet starts. Only zeros follow it.
fn end_marker(packet: &[u8]) -> Option<usize> {
    let last = packet.iter().rposition(|&byte| byte != 0)?;
    let start = (8 * last + 5).checked_sub(packet[last].trailing_zeros() as usize)?;
    let mut bits = Bits::new(packet);
    bits.seek(start);
    (bits.take(3) == END).then_some(start)
}
