//! Four-bit ADPCM, by symphonia.

use anyhow::{Result, ensure};
use symphonia::core::audio::{Audio, Channels, GenericAudioBufferRef};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, well_known as codecs};
use symphonia::core::packet::PacketRef;
use symphonia::default::codecs::AdpcmDecoder;

use super::{Codec, Fault, Shape, append};
use crate::decode::unsupported;
use crate::{SampleFormat, Spec};

#[derive(Clone, Copy)]
pub(crate) enum AdpcmKind {
    Ima,
    Microsoft,
}

pub(crate) struct Adpcm {
    shape: Shape,
    kind: AdpcmKind,
    decoder: AdpcmDecoder,
    block_bytes: usize,
    block: Vec<u8>,
}

impl AdpcmKind {
    /// The frames in the first `bytes` of a block. Each channel has a header, which may hold some.
    pub(crate) fn frames(self, bytes: usize, channels: usize) -> usize {
        let body = |header: usize| bytes.checked_sub(header * channels);
        match self {
            Self::Ima if channels == 1 => body(4).map(|body| 1 + 2 * body),
            // The channels take turns of four bytes.
            Self::Ima => body(4).map(|body| 1 + body / (4 * channels) * 8),
            Self::Microsoft => body(7).map(|body| 2 + 2 * body / channels),
        }
        .unwrap_or(0)
    }
}

impl Adpcm {
    pub(crate) fn new(kind: AdpcmKind, spec: Spec, block_bytes: usize) -> Result<Self> {
        if spec.channels > 2 {
            return Err(unsupported("it is ADPCM of more than two channels"));
        }
        let frames = kind.frames(block_bytes, spec.channels) as u64;
        ensure!(frames > 0, "its ADPCM header is wrong");
        let (id, codec) = match kind {
            AdpcmKind::Ima => (codecs::CODEC_ID_ADPCM_IMA_WAV, "IMA ADPCM"),
            AdpcmKind::Microsoft => (codecs::CODEC_ID_ADPCM_MS, "MS ADPCM"),
        };
        let mut params = AudioCodecParameters::new();
        params
            .for_codec(id)
            .with_sample_rate(spec.rate)
            .with_channels(Channels::Discrete(spec.channels as u16))
            .with_max_frames_per_packet(frames)
            .with_frames_per_block(frames);
        let format = SampleFormat::S16;
        Ok(Self {
            shape: Shape {
                codec,
                spec,
                format,
            },
            kind,
            decoder: AdpcmDecoder::try_new(&params, &Default::default())?,
            block_bytes,
            block: Vec::new(),
        })
    }
}

impl Codec for Adpcm {
    fn shape(&self) -> Shape {
        self.shape
    }

    /// The last block may be short.
    fn decode(&mut self, packet: &[u8], pcm: &mut Vec<u8>) -> Result<(), Fault> {
        packet.clone_into(&mut self.block);
        self.block.resize(self.block_bytes, 0);
        let [frames, full] = [packet.len().min(self.block_bytes), self.block_bytes]
            .map(|bytes| self.kind.frames(bytes, self.shape.spec.channels));
        let block = PacketRef::new(0, Default::default(), (full as u64).into(), &self.block);
        let Ok(GenericAudioBufferRef::S32(audio)) = self.decoder.decode_ref(&block) else {
            return Err(Fault::Damaged);
        };
        let planes: Vec<_> = audio.iter_planes().map(|plane| &plane[..frames]).collect();
        append(pcm, &planes, |sample| ((sample >> 16) as i16).to_le_bytes());
        Ok(())
    }
}
