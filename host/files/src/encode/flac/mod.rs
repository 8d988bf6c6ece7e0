//! FLAC, as a stream in constant memory.
//!
//! The frames are coded here too. flac-codec takes over twice as long for a larger file, and its
//! writer for pipes refuses rates such as 768 kHz. flacenc stops at 96 kHz and lacks the wide Rice
//! code, without which loud 24-bit audio grows many times over.

mod bits;
mod frame;
mod predictor;

use md5::{Digest, Md5};
use std::io::{Error, Result};

use super::wav::Header;
use super::{Encoder, comment_block};
use crate::destination::Destination;
use crate::flac_format::{APPLICATION, PICTURE, STREAM_INFO, VORBIS_COMMENT};
use crate::metadata::{Chunk, Metadata, Picture, Speakers};
use crate::{SampleFormat, Spec, WriterSettings, samples};
use frame::{BLOCK_FRAMES, FrameCoder};

pub(crate) struct Flac {
    spec: Spec,
    format: SampleFormat,
    coder: FrameCoder,
    frames: u64,
    /// The sizes of the smallest and the largest coded block.
    sizes: Option<[u32; 2]>,
    md5: Md5,
    pending: Vec<u8>,
    /// WAV chunks, laid out as `flac --keep-foreign-metadata` does.
    foreign: Option<Header>,
    tag_blocks: Vec<(u8, Vec<u8>)>,
}

impl Flac {
    pub(crate) fn start(
        settings: &WriterSettings,
        metadata: &Metadata,
        out: &mut Destination,
    ) -> Result<Self> {
        let WriterSettings { spec, format, .. } = *settings;
        let mut chunks = metadata.chunks.clone();
        chunks.retain(|chunk| !chunk.holds_tags());
        let comments = metadata.vorbis_comments(spec.channels);
        let mut tag_blocks = vec![(VORBIS_COMMENT, comment_block(&comments))];
        let pictures = metadata.pictures.iter().map(Picture::to_block);
        tag_blocks.extend(pictures.map(|block| (PICTURE, block)));
        let flac = Self {
            spec,
            format,
            coder: FrameCoder::new(spec.rate, format.bits() as u32),
            frames: 0,
            sizes: None,
            md5: Md5::new(),
            pending: Vec::new(),
            // Only WAV's format chunk can say B-format.
            foreign: (!chunks.is_empty() || metadata.speakers == Speakers::BFormat)
                .then(|| Header::new(spec, format, metadata.speakers, chunks)),
            tag_blocks,
        };
        out.write(&flac.header(false)?)?;
        Ok(flac)
    }

    /// Until the stream is `complete`, its length and checksum are marked unknown.
    fn header(&self, complete: bool) -> Result<Vec<u8>> {
        let frames = self.frames;
        let mut info = [(BLOCK_FRAMES as u16).to_be_bytes(); 2].concat();
        for size in self.sizes.unwrap_or_default() {
            info.extend(&size.to_be_bytes()[1..]);
        }
        let fields = u64::from(self.spec.rate) << 44
            | (self.spec.channels as u64 - 1) << 41
            | (self.format.bits() as u64 - 1) << 36
            | if frames < 1 << 36 { frames } else { 0 };
        info.extend(fields.to_be_bytes());
        info.extend(if complete {
            self.md5.clone().finalize().into()
        } else {
            [0; 16]
        });

        let mut blocks = vec![(STREAM_INFO, info)];
        blocks.extend(self.tag_blocks.iter().cloned());
        if let Some(foreign) = &self.foreign {
            let data_bytes = frames * (self.spec.channels * self.format.bytes()) as u64;
            let pieces = foreign.pieces(complete.then_some(data_bytes), 0)?;
            blocks.extend(
                pieces
                    .iter()
                    .map(|piece| (APPLICATION, [&b"riff"[..], piece].concat())),
            );
        }
        let mut header = b"fLaC".to_vec();
        for (index, (kind, body)) in blocks.iter().enumerate() {
            if body.len() >= 1 << 24 {
                return Err(Error::other(
                    "FLAC cannot hold a piece of metadata over 16 MiB: write WAV",
                ));
            }
            header.push(if index + 1 == blocks.len() {
                kind | 0x80
            } else {
                *kind
            });
            header.extend(&(body.len() as u32).to_be_bytes()[1..]);
            header.extend(body);
        }
        Ok(header)
    }

    fn encode_pending(&mut self, out: &mut Destination) -> Result<()> {
        let length = self.pending.len() / (self.spec.channels * self.format.bytes());
        let mut channels = vec![vec![0; length]; self.spec.channels];
        samples::decode_integers(&self.pending, self.format, &mut channels);
        if self.format == SampleFormat::U8 {
            // The checksum is of signed samples.
            self.pending.iter_mut().for_each(|sample| *sample ^= 0x80);
        }
        self.md5.update(&self.pending);
        self.pending.clear();
        let number = i32::try_from(self.frames / BLOCK_FRAMES as u64);
        let number = number.map_err(|_| Error::other("it is too long for FLAC"))?;
        let coded = self.coder.code(number as u32, channels);
        let size = coded.len() as u32;
        let [least, most] = self.sizes.unwrap_or([size; 2]);
        self.sizes = Some([least.min(size), most.max(size)]);
        self.frames += length as u64;
        out.write(coded)
    }
}

impl Encoder for Flac {
    fn write(&mut self, mut pcm: &[u8], out: &mut Destination) -> Result<()> {
        let block_bytes = BLOCK_FRAMES * self.spec.channels * self.format.bytes();
        while !pcm.is_empty() {
            let head;
            (head, pcm) = pcm.split_at(pcm.len().min(block_bytes - self.pending.len()));
            self.pending.extend_from_slice(head);
            if self.pending.len() == block_bytes {
                self.encode_pending(out)?;
            }
        }
        Ok(())
    }

    fn finish(&mut self, _: &mut Vec<Chunk>, out: &mut Destination) -> Result<()> {
        if !self.pending.is_empty() {
            self.encode_pending(out)?;
        }
        if out.can_rewrite() {
            out.rewrite_start(&self.header(true)?)?;
        }
        Ok(())
    }
}
