//! MP3, by nanomp3. symphonia gets mixed blocks wrong, and channels whose windows differ.

use anyhow::Result;
use nanomp3_core::{DecodeError, Decoder, MAX_SAMPLES_PER_FRAME};

use super::{Codec, Fault, Shape, append};
use crate::decode::mpeg_header::{Coding, Header};

pub(crate) struct Mp3 {
    like: Header,
    shape: Shape,
    decoder: Box<Decoder>,
    /// The decoder learns a free-format stream's frame size only from a run of frames.
    lesson: Vec<u8>,
    samples: Vec<f32>,
    /// Whether every frame so far has lacked its data, as when a stream is joined late.
    is_starting: bool,
}

impl Mp3 {
    /// `like` is the header of the frame that `head` starts.
    pub(crate) fn new(like: Header, head: &[u8]) -> Result<Self> {
        let mut mp3 = Self {
            like,
            shape: Shape::lossy("MP3", like.rate, like.channels)?,
            decoder: Box::default(),
            lesson: Vec::new(),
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
        if self.like.sibling(packet).is_none() {
            self.reset();
            return Err(Header::parse(packet).map_or(Fault::Damaged, |_| Fault::Changed));
        }
        let count = self.like.frames as usize * self.like.channels;
        match self.decoder.decode(packet, &mut self.samples).1 {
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
