//! FLAC. flacenc codes the frames; the stream around them is written here, so that memory stays
//! constant and metadata can be carried.

use anyhow::{Result, anyhow, ensure};
use flacenc::bitsink::ByteSink;
use flacenc::component::{BitRepr, Frame, FrameHeader, FrameOffset, StreamInfo};
use flacenc::config;
use flacenc::error::{Verified, Verify};
use flacenc::source::{Context, Fill, FrameBuf};

use super::Encoder;
use super::wav::Header;
use crate::audio::destination::Destination;
use crate::audio::metadata::{Chunk, Metadata, Picture};
use crate::audio::{SampleFormat, Spec, WriterSettings};

const BLOCK_FRAMES: usize = 4096;
const STREAM_INFO: u8 = 0;
const APPLICATION: u8 = 2;
const VORBIS_COMMENT: u8 = 4;
const PICTURE: u8 = 6;

/// flacenc refuses a stream above 96 kHz, though FLAC does not. It is told of this rate instead,
/// which no frame header can express, so that frames defer to the stream's header.
const UNSTATED_RATE: u32 = 95_999;

pub(in crate::audio) struct Flac {
    spec: Spec,
    format: SampleFormat,
    config: Verified<config::Encoder>,
    info: StreamInfo,
    block: FrameBuf,
    /// Counts frames and sums their MD5.
    totals: Context,
    pending: Vec<u8>,
    sink: ByteSink,
    /// WAV chunks, laid out as `flac --keep-foreign-metadata` does.
    foreign: Option<Header>,
    tag_blocks: Vec<(u8, Vec<u8>)>,
}

impl Flac {
    pub(in crate::audio) fn start(
        settings: &WriterSettings,
        metadata: &Metadata,
        out: &mut Destination,
    ) -> Result<Self> {
        let WriterSettings { spec, format, .. } = *settings;
        let rate = if spec.rate > 96_000 {
            UNSTATED_RATE
        } else {
            spec.rate
        };
        let chunks: Vec<_> = metadata
            .chunks
            .iter()
            .filter(|chunk| !chunk.holds_tags())
            .cloned()
            .collect();
        let mut tag_blocks = vec![(
            VORBIS_COMMENT,
            comment_block(&metadata.vorbis_comments(spec.channels)),
        )];
        tag_blocks.extend(
            metadata
                .pictures
                .iter()
                .map(|picture| (PICTURE, picture_block(picture))),
        );
        let flac = Self {
            spec,
            format,
            config: config::Encoder::default()
                .into_verified()
                .map_err(|(_, error)| error)?,
            info: StreamInfo::new(rate as usize, spec.channels, format.bits())?,
            block: FrameBuf::with_size(spec.channels, BLOCK_FRAMES)?,
            totals: Context::new(format.bits(), spec.channels),
            pending: Vec::new(),
            sink: ByteSink::new(),
            foreign: (!chunks.is_empty())
                .then(|| Header::new(spec, format, metadata.speakers, chunks)),
            tag_blocks,
        };
        out.write(&flac.header(false)?)?;
        Ok(flac)
    }

    /// Until the stream is `complete`, its length and checksum are marked unknown.
    fn header(&self, complete: bool) -> Result<Vec<u8>> {
        let frames = self.totals.total_samples() as u64;
        let mut info = [(BLOCK_FRAMES as u16).to_be_bytes(); 2].concat();
        for size in [self.info.min_frame_size(), self.info.max_frame_size()] {
            info.extend(&(if frames > 0 { size as u32 } else { 0 }).to_be_bytes()[1..]);
        }
        let fields = u64::from(self.spec.rate) << 44
            | (self.spec.channels as u64 - 1) << 41
            | (self.format.bits() as u64 - 1) << 36
            | if frames < 1 << 36 { frames } else { 0 };
        info.extend(fields.to_be_bytes());
        info.extend(if complete {
            self.totals.md5_digest()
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
            ensure!(
                body.len() < 1 << 24,
                "FLAC cannot hold a piece of metadata over 16 MiB: write WAV"
            );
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
        let failed = |error: &dyn std::fmt::Display| anyhow!("the FLAC encoder failed: {error}");
        if self.format == SampleFormat::U8 {
            self.pending.iter_mut().for_each(|sample| *sample ^= 0x80);
        }
        let number = self.totals.total_samples() / BLOCK_FRAMES;
        (&mut self.block, &mut self.totals)
            .fill_le_bytes(&self.pending, self.format.bytes())
            .map_err(|error| failed(&error))?;
        self.pending.clear();
        let mut frame =
            flacenc::encode_fixed_size_frame(&self.config, &self.block, number, &self.info)
                .map_err(|error| failed(&error))?;
        // Players that stream want the rate in every frame, where it can be expressed.
        if self.spec.rate > 96_000
            && let Ok(header) = FrameHeader::new(
                frame.block_size(),
                frame.header().channel_assignment().clone(),
                self.format.bits(),
                self.spec.rate as usize,
                FrameOffset::Frame(number as u32),
            )
        {
            frame = Frame::new(header, frame.into_parts().1.into_iter())?;
        }
        self.info.update_frame_info(&frame);
        self.sink.clear();
        frame
            .write(&mut self.sink)
            .map_err(|error| failed(&error))?;
        Ok(out.write(self.sink.as_slice())?)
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

fn comment_block(comments: &[String]) -> Vec<u8> {
    let counted = |text: &str| [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let mut block = counted(concat!("baton ", env!("CARGO_PKG_VERSION")));
    block.extend((comments.len() as u32).to_le_bytes());
    block.extend(comments.iter().flat_map(|comment| counted(comment)));
    block
}

fn picture_block(picture: &Picture) -> Vec<u8> {
    let counted = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    let mut block = u32::from(picture.kind).to_be_bytes().to_vec();
    block.extend(counted(picture.media_type.as_bytes()));
    // No description; width, height, depth and palette size unstated.
    block.extend([0; 20]);
    block.extend(counted(&picture.data));
    block
}
