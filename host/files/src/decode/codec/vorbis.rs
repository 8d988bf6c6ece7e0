//! Vorbis: mono and stereo by symphonia, and the rest by lewton, which is slower.
//!
//! symphonia 0.6 undoes channel coupling in the wrong order, which garbles 5.1.

use anyhow::{Context, Result};
use lewton::audio::{PreviousWindowRight, read_audio_packet_generic};
use lewton::header::{IdentHeader, SetupHeader, read_header_ident, read_header_setup};
use symphonia::core::codecs::audio::well_known::CODEC_ID_VORBIS;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::default::codecs::VorbisDecoder;

use super::{Codec, Fault, Shape, append, append_floats, bare};
use crate::decode::channel_order::ChannelOrder;

const LAYOUTS: [&str; 6] = [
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
        append(pcm, &planes, f32::to_le_bytes);
        Ok(())
    }

    fn reset(&mut self) {
        self.overlap = PreviousWindowRight::new();
    }
}
