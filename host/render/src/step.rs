//! What every edit of a stream shares: a reader that is made from another, a piece at a time.

use baton_files::anyhow::Result;
use baton_files::{Decoder, Findings, Reader, SampleFormat, StreamInfo, samples};

/// The frames that a step takes at once.
pub(crate) const PIECE: usize = 4096;

/// A stream of `info`'s kind. Each call of `next` fills an empty buffer with whole frames, or with
/// none, and says whether more may follow.
pub(crate) fn step(
    source: Reader,
    info: StreamInfo,
    next: impl FnMut(&mut Reader, &mut Vec<u8>) -> Result<bool> + Send + 'static,
) -> Reader {
    let name = source.name().into();
    let step = Step {
        source,
        next,
        pieces: Pieces::default(),
    };
    Reader::new(name, info, Box::new(step))
}

struct Step<F> {
    source: Reader,
    next: F,
    pieces: Pieces,
}

impl<F: FnMut(&mut Reader, &mut Vec<u8>) -> Result<bool> + Send> Decoder for Step<F> {
    fn read(&mut self, out: &mut [u8]) -> Result<usize> {
        (self.pieces).fill(out, |piece| (self.next)(&mut self.source, piece))
    }

    fn findings(&mut self) -> Findings {
        self.source.findings()
    }
}

/// Serves pieces of any size in the sizes that are asked for.
#[derive(Default)]
pub(crate) struct Pieces {
    piece: Vec<u8>,
    served: usize,
    is_last: bool,
}

impl Pieces {
    pub(crate) fn fill(
        &mut self,
        out: &mut [u8],
        mut next: impl FnMut(&mut Vec<u8>) -> Result<bool>,
    ) -> Result<usize> {
        let mut filled = 0;
        loop {
            let count = (self.piece.len() - self.served).min(out.len() - filled);
            out[filled..][..count].copy_from_slice(&self.piece[self.served..][..count]);
            (filled, self.served) = (filled + count, self.served + count);
            if filled == out.len() || self.is_last {
                return Ok(filled);
            }
            self.piece.clear();
            self.served = 0;
            self.is_last = !next(&mut self.piece)?;
        }
    }
}

/// Reads the next piece into `planes`, and says whether more may follow.
pub(crate) fn read_planes(source: &mut Reader, planes: &mut Vec<Vec<f32>>) -> Result<bool> {
    planes.resize(source.spec().channels, Vec::new());
    planes.iter_mut().for_each(|plane| plane.resize(PIECE, 0.0));
    let frames = source.read(planes)?;
    planes.iter_mut().for_each(|plane| plane.truncate(frames));
    Ok(frames == PIECE)
}

/// Replaces `pcm` with `planes` as interleaved `f32`.
pub(crate) fn floats(planes: &[impl AsRef<[f32]>], pcm: &mut Vec<u8>) {
    pcm.resize(4 * planes.len() * planes[0].as_ref().len(), 0);
    samples::interleave(planes, pcm.as_chunks_mut().0, f32::to_le_bytes);
}

/// The byte that silence is made of.
pub(crate) fn silent_byte(format: SampleFormat) -> u8 {
    if format == SampleFormat::U8 { 0x80 } else { 0 }
}
