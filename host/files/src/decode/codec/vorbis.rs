//! Vorbis: mono and stereo by symphonia, and the rest by lewton, which is slower.
//!
//! symphonia 0.6 undoes channel coupling in the wrong order, which garbles 5.1.

use anyhow::{Context, Result};
use lewton::audio::{PreviousWindowRight, get_decoded_sample_count, read_audio_packet_generic};
use lewton::header::{IdentHeader, SetupHeader, read_header_ident, read_header_setup};
use symphonia::core::codecs::audio::well_known::CODEC_ID_VORBIS;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::default::codecs::VorbisDecoder;

use super::{Codec, Fault, Shape, append, append_floats, bare};
use crate::decode::channel_order::ChannelOrder;

pub(super) const LAYOUTS: [&str; 6] = [
    "L C R",
    "L R BL BR",
    "L C R BL BR",
    "L C R BL BR LFE",
    "L C R SL SR BC LFE",
    "L C R SL SR BL BR LFE",
];
const IDENTIFICATION_BYTES: usize = 30;
const DAMAGED: &str = "its Vorbis header is damaged";

/// From the first and the third header packet.
pub(crate) fn vorbis(first: &[u8], setup: &[u8]) -> Result<Box<dyn Codec>> {
    let first = first.get(..IDENTIFICATION_BYTES).context(DAMAGED)?;
    let identification = read_header_ident(first).context(DAMAGED)?;
    let channels = identification.audio_channels;
    let shape = Shape::lossy("Vorbis", identification.audio_sample_rate, channels.into())?;
    if channels > 2 {
        let blocks = (identification.blocksize_0, identification.blocksize_1);
        return Ok(Box::new(Surround {
            shape,
            setup: read_header_setup(setup, channels, blocks).context(DAMAGED)?,
            identification,
            overlap: PreviousWindowRight::new(),
            last_block: None,
            held: Vec::new(),
        }));
    }
    let mut params = AudioCodecParameters::new();
    params
        .for_codec(CODEC_ID_VORBIS)
        .with_extra_data([first, setup].concat().into());
    // Being gapless, it gives nothing for a packet that has none before it to overlap.
    let options = AudioDecoderOptions::default().gapless(true);
    let decoder = VorbisDecoder::try_new(&params, &options).context(DAMAGED)?;
    Ok(Box::new(Plain { shape, decoder }))
}

struct Plain {
    shape: Shape,
    decoder: VorbisDecoder,
}

impl Codec for Plain {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn decode(&mut self, packet: &[u8], pcm: &mut Vec<u8>) -> Result<(), Fault> {
        append_floats(
            pcm,
            self.decoder
                .decode_ref(&bare(packet))
                .map_err(|_| Fault::Damaged)?,
        );
        Ok(())
    }

    fn reset(&mut self) {
        self.decoder.reset();
    }
}

struct Surround {
    shape: Shape,
    identification: IdentHeader,
    setup: SetupHeader,
    overlap: PreviousWindowRight,
    last_block: Option<usize>,
    /// A packet ends at its block's centre, and pages are timed by that. Before a short block,
    /// lewton gives some audio beyond it.
    held: Vec<u8>,
}

impl Codec for Surround {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn order(&self) -> Option<ChannelOrder> {
        ChannelOrder::among(&LAYOUTS, self.shape.spec.channels)
    }

    fn decode(&mut self, packet: &[u8], pcm: &mut Vec<u8>) -> Result<(), Fault> {
        let planes =
            read_audio_packet_generic(&self.identification, &self.setup, packet, &mut self.overlap);
        let planes: Vec<Vec<f32>> = planes.map_err(|_| Fault::Damaged)?;
        append(&mut self.held, &planes, f32::to_le_bytes);
        let [short, long] = [
            self.identification.blocksize_0,
            self.identification.blocksize_1,
        ]
        .map(|bits| 1 << bits);
        let span = get_decoded_sample_count(&self.identification, &self.setup, packet);
        let block = if span.is_ok_and(|span| span > short / 2) {
            long
        } else {
            short
        };
        let frames = self
            .last_block
            .replace(block)
            .map_or(0, |last| (last + block) / 4);
        let due = frames * self.shape.frame_bytes();
        // It drops that audio from a packet that has none before it.
        pcm.resize(pcm.len() + due.saturating_sub(self.held.len()), 0);
        pcm.extend(self.held.drain(..due.min(self.held.len())));
        Ok(())
    }

    fn reset(&mut self) {
        (self.overlap, self.last_block) = (PreviousWindowRight::new(), None);
        self.held.clear();
    }
}
