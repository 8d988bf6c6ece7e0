//! What the perceptual encoders share: blocks of a fixed length, in their own channel order.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;

use super::Encoder;
use crate::WriterSettings;
use crate::destination::Destination;
use crate::error::{Error, Result};
use crate::metadata::{Chunk, Metadata, Speakers};

/// The encoders' arithmetic is not made for more than 18 dB over full scale.
const MAX_LEVEL: f32 = 8.0;

/// For 3 to 8 channels: the speakers that Vorbis and Opus assume, and where in a WAV mask's order
/// each of their channels is.
const SURROUND: [(&str, &[usize]); 6] = [
    ("left, right and centre", &[0, 2, 1]),
    ("quad", &[0, 1, 2, 3]),
    ("5.0", &[0, 2, 1, 3, 4]),
    ("5.1", &[0, 2, 1, 4, 5, 3]),
    ("6.1", &[0, 2, 1, 5, 6, 4, 3]),
    ("7.1", &[0, 2, 1, 6, 7, 4, 5, 3]),
];

/// Takes interleaved floats.
pub(super) trait BlockEncoder: Send {
    fn block_frames(&self) -> usize;

    fn encode(&mut self, block: &[f32], out: &mut Destination) -> io::Result<()>;

    /// `rest` is less than a block, and ends a stream of `frames`.
    fn finish(&mut self, rest: &[f32], frames: u64, out: &mut Destination) -> io::Result<()>;
}

/// Makes the output independent of how writes are cut.
pub(super) struct Blocks<E> {
    encoder: E,
    order: Vec<usize>,
    pending: Vec<f32>,
    frames: u64,
}

impl<E: BlockEncoder> Blocks<E> {
    pub(super) fn new(encoder: E, channels: usize) -> Self {
        let surround = channels.checked_sub(3).map(|index| SURROUND[index].1);
        Self {
            encoder,
            order: surround.map_or_else(|| (0..channels).collect(), Vec::from),
            pending: Vec::new(),
            frames: 0,
        }
    }
}

impl<E: BlockEncoder> Encoder for Blocks<E> {
    fn write(&mut self, pcm: &[u8], out: &mut Destination) -> io::Result<()> {
        let block_samples = self.encoder.block_frames() * self.order.len();
        for frame in pcm.as_chunks().0.chunks_exact(self.order.len()) {
            self.pending.extend(self.order.iter().map(|&channel| {
                match f32::from_le_bytes(frame[channel]) {
                    sample if sample.is_finite() => sample.clamp(-MAX_LEVEL, MAX_LEVEL),
                    _ => 0.0,
                }
            }));
            self.frames += 1;
            if self.pending.len() == block_samples {
                self.encoder.encode(&self.pending, out)?;
                self.pending.clear();
            }
        }
        Ok(())
    }

    fn finish(&mut self, late_chunks: &mut Vec<Chunk>, out: &mut Destination) -> io::Result<()> {
        // The others would have had no place if they had come early.
        late_chunks.retain(Chunk::holds_tags);
        self.encoder.finish(&self.pending, self.frames, out)
    }
}

/// Vorbis and Opus know a layout only by its count, so any other would reach the wrong speakers.
pub(super) fn check_layout(codec: &str, channels: usize, speakers: Speakers) -> Result<()> {
    const BACK: u32 = 0x30;
    const SIDES: u32 = 0x600;
    let usual = Speakers::usual_mask(channels);
    let fits = match speakers {
        _ if channels <= 2 => return Ok(()),
        Speakers::Unknown | Speakers::Mask(0) => true,
        // A lone pair of surrounds goes by either name.
        Speakers::Mask(mask) => {
            mask == usual || ((4..=6).contains(&channels) && mask == usual ^ BACK ^ SIDES)
        }
        _ => false,
    };
    fits.then_some(()).ok_or_else(|| {
        let layout = SURROUND[channels - 3].0;
        Error::Invalid(format!(
            "{codec} holds {channels} channels only as {layout}, which these are not: remix them, or write WAV or FLAC"
        ))
    })
}

/// Ogg streams that are joined should differ in this, yet a render must repeat bit for bit.
pub(super) fn serial_number(settings: &WriterSettings, metadata: &Metadata) -> u32 {
    let mut hasher = DefaultHasher::new();
    (settings.max_frames, settings.seed, &metadata.tags).hash(&mut hasher);
    hasher.finish() as u32
}

/// `takes` completes the sentence.
pub(super) fn wrong_bitrate(codec: &str, settings: &WriterSettings, takes: &str) -> Error {
    let kilobits = f64::from(settings.bitrate.unwrap_or(0)) / 1000.0;
    let spec = settings.spec;
    Error::Invalid(format!(
        "a bitrate of {kilobits} kbit/s: {}-channel {codec} at {} Hz takes {takes} kbit/s",
        spec.channels, spec.rate
    ))
}
