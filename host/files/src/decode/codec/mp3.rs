//! MP3 and MP2, by nanomp3. symphonia gets mixed blocks wrong, and channels whose windows differ.

use anyhow::Result;
use nanomp3_core::{DecodeError, Decoder, MAX_SAMPLES_PER_FRAME};

use super::bits::Bits;
use super::{Codec, Fault, Shape, append};
use crate::decode::mpeg_header::{Coding, Header};

pub(crate) struct Mp3 {
    like: Header,
    shape: Shape,
    decoder: Box<Decoder>,
    /// The decoder learns a free-format stream's frame size only from a run of frames.
    lesson: Vec<u8>,
    frame: Vec<u8>,
    samples: Vec<f32>,
    /// Whether every frame so far has lacked its data, as when a stream is joined late.
    is_starting: bool,
}

impl Mp3 {
    /// `like` is the header of the frame that `head` starts.
    pub(crate) fn new(like: Header, head: &[u8]) -> Result<Self> {
        let mut mp3 = Self {
            like,
            shape: Shape::lossy(
                if like.coding == Coding::Mp2 {
                    "MP2"
                } else {
                    "MP3"
                },
                like.rate,
                like.channels,
            )?,
            decoder: Box::default(),
            lesson: Vec::new(),
            frame: Vec::new(),
            samples: vec![0.0; MAX_SAMPLES_PER_FRAME],
            is_starting: true,
        };
        if let Coding::Mp3 {
            free_length: Some(_),
        } = like.coding
        {
            let mut silent = head[..4].to_vec();
            silent.resize(like.length, 0);
            mp3.lesson = silent.repeat(4);
        }
        mp3.reset();
        Ok(mp3)
    }
}

impl Codec for Mp3 {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn decode(&mut self, packet: &[u8], pcm: &mut Vec<u8>) -> Result<(), Fault> {
        let header = self
            .like
            .sibling(packet)
            .filter(|header| header.length <= packet.len());
        let Some(header) = header.filter(|&header| !is_mixed_at_8_khz(header, packet)) else {
            self.reset();
            let is_other = Header::parse(packet).is_some_and(|other| !self.like.is_like(other));
            return Err(if is_other {
                Fault::Changed
            } else {
                Fault::Damaged
            });
        };
        packet[..header.length].clone_into(&mut self.frame);
        clear_unused_bits(header, &mut self.frame);
        let count = self.like.frames as usize * self.like.channels;
        match self.decoder.decode(&self.frame, &mut self.samples).1 {
            Ok(_) => self.is_starting = false,
            Err(DecodeError::ReservoirUnavailable(_)) if self.is_starting => self.samples.fill(0.0),
            Err(DecodeError::ReservoirUnavailable(_)) => return Err(Fault::Damaged),
            Err(_) => {
                self.reset();
                return Err(Fault::Damaged);
            }
        }
        append(pcm, &[&self.samples[..count]], f32::to_le_bytes);
        Ok(())
    }

    fn reset(&mut self) {
        *self.decoder = Decoder::new();
        let _ = self.decoder.decode(&self.lesson, &mut self.samples);
    }
}

/// The standard gives these bits no meaning, but nanomp3 acts on them.
fn clear_unused_bits(header: Header, frame: &mut [u8]) {
    const JOINT_STEREO: u8 = 1;
    if frame[3] >> 6 != JOINT_STEREO {
        frame[3] &= !0x30;
    }
    // MPEG-1's private bits.
    if header.frames == 1152 && header.coding != Coding::Mp2 {
        frame[header.own_length + 1] &= if header.channels == 1 { 0x83 } else { 0x8f };
    }
}

/// Whether a frame has mixed blocks at 8 kHz, where they fit no band's edge and nanomp3 panics.
fn is_mixed_at_8_khz(header: Header, frame: &[u8]) -> bool {
    /// A switched window, of the short kind, mixed.
    const MIXED: u64 = 0b1101;
    header.rate == 8000
        && (0..header.channels).any(|channel| {
            let mut bits = Bits::new(frame);
            bits.seek(8 * header.own_length + 8 + header.channels + 63 * channel + 38);
            bits.take(4) == MIXED
        })
}
