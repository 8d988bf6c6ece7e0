//! Vorbis of more than two channels, by lewton.
//!
//! symphonia 0.6 undoes channel coupling in the wrong order, which garbles 5.1.

use anyhow::{Context, Result};
use lewton::audio::{PreviousWindowRight, read_audio_packet_generic};
use lewton::header::{IdentHeader, SetupHeader, read_header_ident, read_header_setup};
use symphonia::core::audio::{
    AsGenericAudioBufferRef, AudioBuffer, AudioMut, GenericAudioBufferRef,
};
use symphonia::core::codecs::CodecInfo;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, FinalizeResult};
use symphonia::core::errors::{self, Error};
use symphonia::core::packet::PacketRef;

const IDENTIFICATION_BYTES: usize = 30;
const LONGEST_PACKET_FRAMES: usize = 4096;

/// For 3 to 8 channels: which of Vorbis's channels each of WAV's is.
const ORDERS: [&[usize]; 6] = [
    &[0, 2, 1],
    &[0, 1, 2, 3],
    &[0, 2, 1, 3, 4],
    &[0, 2, 1, 5, 3, 4],
    &[0, 2, 1, 6, 5, 3, 4],
    &[0, 2, 1, 7, 5, 6, 3, 4],
];

pub(super) struct SurroundVorbis {
    /// Describes the stream, but decodes nothing.
    original: Box<dyn AudioDecoder>,
    identification: IdentHeader,
    setup: SetupHeader,
    overlap: PreviousWindowRight,
    output: AudioBuffer<f32>,
}

impl SurroundVorbis {
    pub(super) fn replace(original: Box<dyn AudioDecoder>) -> Result<Self> {
        let headers = original.codec_params().extra_data.as_deref();
        let headers = headers.and_then(|bytes| bytes.split_at_checked(IDENTIFICATION_BYTES));
        let (first, second) = headers.context("its Vorbis header is cut short")?;
        let identification = read_header_ident(first)?;
        let blocks = (identification.blocksize_0, identification.blocksize_1);
        Ok(Self {
            setup: read_header_setup(second, identification.audio_channels, blocks)?,
            identification,
            overlap: PreviousWindowRight::new(),
            output: AudioBuffer::new(
                original.last_decoded().spec().clone(),
                LONGEST_PACKET_FRAMES,
            ),
            original,
        })
    }
}

impl AudioDecoder for SurroundVorbis {
    fn decode_ref(&mut self, packet: &PacketRef<'_>) -> errors::Result<GenericAudioBufferRef<'_>> {
        self.output.clear();
        let planes: Vec<Vec<f32>> = read_audio_packet_generic(
            &self.identification,
            &self.setup,
            packet.data,
            &mut self.overlap,
        )
        .map_err(|_| Error::DecodeError("vorbis: invalid packet"))?;
        self.output.grow_capacity(planes[0].len());
        self.output.render_uninit(Some(planes[0].len()));
        let order = ORDERS.get(planes.len() - 3);
        for (index, plane) in self.output.iter_planes_mut().enumerate() {
            plane.copy_from_slice(&planes[order.map_or(index, |order| order[index])]);
        }
        self.output.trim(
            packet.trim_start.get() as usize,
            packet.trim_end.get() as usize,
        );
        Ok(self.last_decoded())
    }

    fn last_decoded(&self) -> GenericAudioBufferRef<'_> {
        self.output.as_generic_audio_buffer_ref()
    }

    fn reset(&mut self) {
        self.overlap = PreviousWindowRight::new();
    }

    fn codec_info(&self) -> &CodecInfo {
        self.original.codec_info()
    }

    fn codec_params(&self) -> &AudioCodecParameters {
        self.original.codec_params()
    }

    fn finalize(&mut self) -> FinalizeResult {
        FinalizeResult::default()
    }
}
