//! What a decoder gives: a stream's description, its samples, and what turns up on the way.

use anyhow::Result;

use crate::metadata::{Chunk, Metadata};
use crate::track::Track;
use crate::{SampleFormat, Spec};

/// What is known of a stream once it is open.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StreamInfo {
    /// Its rate and channel count.
    pub spec: Spec,
    /// The format of its samples, once decoded.
    pub format: SampleFormat,
    /// The kind of file, such as `"WAV"`.
    pub container: &'static str,
    /// The coding of its samples, such as `"PCM"`.
    pub codec: &'static str,
    /// Whether a perceptual codec made it, so that it has no sample format of its own.
    pub lossy: bool,
    /// The length as declared or estimated. Only reading to the end tells for sure.
    pub frames: Option<u64>,
    /// Whether the stream cannot turn out longer than `frames`, unless another file follows it in
    /// a pipe.
    #[doc(hidden)]
    pub bounded: bool,
    #[doc(hidden)]
    pub metadata: Metadata,
    /// Every track of the file, this one too.
    #[doc(hidden)]
    pub tracks: Vec<Track>,
}

impl StreamInfo {
    /// The container of samples that are read where they lie.
    #[doc(hidden)]
    pub const MEMORY: &str = "memory";

    /// What a render of it is stored as, unless it is told otherwise.
    #[doc(hidden)]
    pub fn stored_format(&self) -> SampleFormat {
        if self.lossy {
            SampleFormat::S24
        } else {
            self.format
        }
    }

    /// For `f32` samples that come from no file, and whose length is exact if they have one.
    #[doc(hidden)]
    pub fn of_floats(
        container: &'static str,
        codec: &'static str,
        spec: Spec,
        frames: Option<u64>,
    ) -> Self {
        Self {
            spec,
            format: SampleFormat::F32,
            container,
            codec,
            lossy: false,
            frames,
            bounded: frames.is_some(),
            metadata: Metadata::default(),
            tracks: Vec::new(),
        }
    }
}

/// What is known only after reading.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Findings {
    /// Damage that was worked around, for the user.
    pub warnings: Vec<String>,
    /// Chunks that followed the audio in a pipe.
    #[doc(hidden)]
    pub late_chunks: Vec<Chunk>,
}

/// A source of interleaved little-endian PCM.
#[doc(hidden)]
pub trait Decoder: Send {
    /// Fills `out`, a whole number of frames, unless the stream ends. Returns the bytes written.
    fn read(&mut self, out: &mut [u8]) -> Result<usize>;

    /// Does the same without interleaving, if it holds planes of `f32`: gives up to `frames` frames
    /// to `take`, with the index of each channel, and counts them.
    fn lend_planes(
        &mut self,
        _frames: usize,
        _take: &mut dyn FnMut(usize, &[u8]),
    ) -> Option<usize> {
        None
    }

    /// Passes over up to `frames` frames if that is quicker than reading, and says how many.
    fn skip(&mut self, _frames: u64) -> Result<u64> {
        Ok(0)
    }

    fn findings(&mut self) -> Findings {
        Findings::default()
    }
}

/// Samples in memory.
impl Decoder for std::vec::IntoIter<f32> {
    fn read(&mut self, out: &mut [u8]) -> Result<usize> {
        let out = out.as_chunks_mut().0;
        let count = out.len().min(self.len());
        for (out, sample) in out.iter_mut().zip(self) {
            *out = sample.to_le_bytes();
        }
        Ok(4 * count)
    }
}
