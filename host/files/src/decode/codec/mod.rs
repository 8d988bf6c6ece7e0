//! Turns packets into samples, whatever container they came in.

mod aac;
mod adpcm;
mod alac;
mod bits;
mod flac;
mod mp3;
mod opus;
mod vorbis;

use symphonia::core::audio::{Audio, GenericAudioBufferRef};
use symphonia::core::packet::PacketRef;

use super::channel_order::ChannelOrder;
use crate::samples::interleave;
use crate::{SampleFormat, Spec};

pub(super) use aac::Aac;
pub(super) use adpcm::{Adpcm, AdpcmKind};
pub(super) use alac::Alac;
pub(super) use flac::{Flac, FlacFault, FlacFormat, FlacHeader};
pub(super) use mp3::Mp3;
pub(super) use opus::Opus;
pub(super) use vorbis::vorbis;

/// What a codec delivers. Floats are lossy, unless they are PCM.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) codec: &'static str,
    pub(super) spec: Spec,
    pub(super) format: SampleFormat,
}

impl Shape {
    fn lossy(codec: &'static str, rate: u32, channels: usize) -> anyhow::Result<Self> {
        Ok(Self {
            codec,
            spec: Spec::new(rate, channels)?,
            format: SampleFormat::F32,
        })
    }

    pub(super) fn frame_bytes(self) -> usize {
        self.format.bytes() * self.spec.channels
    }
}

/// Why a packet gave no samples.
pub(super) enum Fault {
    Damaged,
    /// It looks sound, but has another shape.
    Changed,
    /// It shows that the whole stream is not ours to decode.
    Refused(anyhow::Error),
}

pub(super) trait Codec: Send {
    fn shape(&self) -> Shape;

    /// The order of its channels, if the codec fixes one.
    fn order(&self) -> Option<ChannelOrder> {
        None
    }

    /// Adds the packet's samples to `pcm`, interleaved and little-endian, or else nothing.
    fn decode(&mut self, packet: &[u8], pcm: &mut Vec<u8>) -> Result<(), Fault>;

    /// Forgets the packets so far, because some were lost.
    fn reset(&mut self) {}
}

fn append<T: Copy, const N: usize>(
    pcm: &mut Vec<u8>,
    planes: &[impl AsRef<[T]>],
    convert: impl Fn(T) -> [u8; N],
) {
    let start = pcm.len();
    pcm.resize(start + N * planes.len() * planes[0].as_ref().len(), 0);
    interleave(planes, pcm[start..].as_chunks_mut().0, convert);
}

/// Adds integers of `bits` bits, which fit in `format`, at its full scale.
fn append_integers<T: Copy + Into<i64>>(
    pcm: &mut Vec<u8>,
    planes: &[Vec<T>],
    bits: u32,
    format: SampleFormat,
) {
    let shift = format.bits() as u32 - bits;
    let scaled = |sample: T| (sample.into() as u32) << shift;
    match format {
        SampleFormat::U8 => append(pcm, planes, |sample| [scaled(sample) as u8 ^ 0x80]),
        SampleFormat::S16 => append(pcm, planes, |sample| (scaled(sample) as u16).to_le_bytes()),
        SampleFormat::S24 => append(pcm, planes, |sample| {
            let [low @ .., _] = scaled(sample).to_le_bytes();
            low
        }),
        _ => append(pcm, planes, |sample| scaled(sample).to_le_bytes()),
    }
}

/// Adds what one of symphonia's lossy decoders gave.
fn append_floats(pcm: &mut Vec<u8>, audio: GenericAudioBufferRef) {
    if let GenericAudioBufferRef::F32(audio) = audio {
        append(
            pcm,
            &audio.iter_planes().collect::<Vec<_>>(),
            f32::to_le_bytes,
        );
    }
}

/// A packet for symphonia, which need not know when it is due.
fn bare(data: &[u8]) -> PacketRef<'_> {
    PacketRef::new(0, Default::default(), Default::default(), data)
}
