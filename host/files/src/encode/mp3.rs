//! MP3 of constant bitrate, by rusty_mp3, with an ID3 tag and a gapless header.
//!
//! That crate's own stream holds every frame until the end and pads none, so this drives its
//! frame coder.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};

use rusty_mp3::encode::{Mp3Encode, lametag};
use rusty_mp3::header::{FrameHeader, MpegVersion};
use rusty_mp3::tables::{BITRATE_V1_L3, BITRATE_V2_L3};

use super::lossy::{BlockEncoder, wrong_bitrate};
use crate::WriterSettings;
use crate::destination::Destination;
use crate::error::{Error, Result};
use crate::metadata::Metadata;

/// So many coded frames share a bit reservoir, and are written together.
const RUN_FRAMES: usize = 256;
/// How readily a hard frame draws on the reservoir: the crate's own choice.
const RESERVOIR_GAIN: f32 = 0.2;

pub(super) struct Mp3 {
    encoder: Box<Mp3Encode>,
    header: FrameHeader,
    id3: Vec<u8>,
    totals: lametag::TagStats,
    /// The part of a byte that the frames so far have fallen short, times the rate.
    shortfall: u32,
    /// The sizes of the coded frames that are not yet written.
    sizes: Vec<usize>,
    run: Vec<u8>,
    /// The header holds the length, so a pipe gets nothing until the end.
    spool: Option<BufWriter<File>>,
}

impl Mp3 {
    pub(super) fn new(settings: &WriterSettings, metadata: &Metadata) -> Result<Self> {
        let (rate, channels) = (settings.spec.rate, settings.spec.channels);
        let (table, defaults) = match rate {
            32_000.. => (&BITRATE_V1_L3[1..15], [128, 192]),
            16_000.. => (&BITRATE_V2_L3[1..15], [64, 96]),
            _ => (&BITRATE_V2_L3[1..9], [32, 48]),
        };
        let bitrate = settings.bitrate.unwrap_or(1000 * defaults[channels - 1]);
        if !table.iter().any(|kilobits| 1000 * kilobits == bitrate) {
            let mut takes: Vec<_> = table.iter().map(u32::to_string).collect();
            let last = takes.pop().unwrap_or_default();
            let takes = format!("{} or {last}", takes.join(", "));
            return Err(wrong_bitrate("MP3", settings, &takes));
        }
        let header = rusty_mp3::encoder_header(rate, channels as u16, bitrate / 1000)
            .map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(Self {
            encoder: Box::default(),
            id3: metadata.id3().unwrap_or_default(),
            totals: lametag::TagStats::new(lametag::tag_header(&header).frame_size()),
            header,
            shortfall: 0,
            sizes: Vec::new(),
            run: Vec::new(),
            spool: None,
        })
    }

    /// Everything before the audio. Its length is always the same.
    fn preamble(&self, delay: usize, padding: usize) -> Vec<u8> {
        let info = lametag::TagInfo {
            vbr: false,
            delay,
            padding,
        };
        let summary = lametag::tag_frame(&lametag::tag_header(&self.header), &self.totals, &info);
        [&self.id3[..], &summary].concat()
    }

    /// The crate's reservoir is sound only for these.
    fn has_reservoir(&self) -> bool {
        self.header.version == MpegVersion::V1 && self.header.bitrate_kbps <= 256
    }

    fn write_run(&mut self, out: &mut Destination) -> io::Result<()> {
        if self.totals.frames() == 0 {
            if out.can_rewrite() {
                out.write(&self.preamble(0, 0))?;
            } else {
                self.spool = Some(BufWriter::new(tempfile::tempfile()?));
            }
        }
        self.run.extend(self.encoder.finish_reservoir());
        let mut start = 0;
        for size in self.sizes.drain(..) {
            self.totals.add_frame(&self.run[start..][..size]);
            start += size;
        }
        let run = std::mem::take(&mut self.run);
        match &mut self.spool {
            Some(spool) => spool.write_all(&run),
            None => out.write(&run),
        }
    }
}

impl BlockEncoder for Mp3 {
    fn block_frames(&self) -> usize {
        self.header.version.samples_per_frame()
    }

    fn encode(&mut self, block: &[f32], out: &mut Destination) -> io::Result<()> {
        let channels = self.header.channel_mode.channels();
        let planes: Vec<Vec<f32>> = (0..channels)
            .map(|channel| block[channel..].iter().step_by(channels).copied().collect())
            .collect();
        // Players seek by the bitrate, so it has to be exact.
        let (mut header, rate) = (self.header.clone(), self.header.sample_rate);
        self.shortfall += self.block_frames() as u32 * 125 * header.bitrate_kbps % rate;
        header.padding = self.shortfall >= rate;
        self.shortfall %= rate;
        if self.has_reservoir() {
            (self.encoder).encode_frame_reservoir(&header, &planes, RESERVOIR_GAIN);
        } else {
            let frame = self.encoder.encode_frame(&header, &planes, None);
            self.run.extend(frame.map_err(io::Error::other)?);
        }
        self.sizes.push(header.frame_size());
        if self.sizes.len() == RUN_FRAMES {
            self.write_run(out)?;
        }
        Ok(())
    }

    fn finish(&mut self, rest: &[f32], frames: u64, out: &mut Destination) -> io::Result<()> {
        let (length, channels) = (self.block_frames(), self.header.channel_mode.channels());
        // ffmpeg cannot trim both ends of one coded frame.
        let priming = if frames < length as u64 {
            lametag::extra_priming(frames, length)
        } else {
            0
        };
        let delay = lametag::ENCODER_DELAY + priming;
        let missing = lametag::frames_for(frames, delay, length) - frames / length as u64;
        let mut tail = [&vec![0.0; priming * channels], rest].concat();
        tail.resize(missing as usize * length * channels, 0.0);
        for block in tail.chunks(length * channels) {
            self.encode(block, out)?;
        }
        self.write_run(out)?;
        let preamble = self.preamble(delay, lametag::padding_for(frames, delay, length) as usize);
        let Some(spool) = self.spool.take() else {
            return out.rewrite_start(&preamble);
        };
        let (mut spool, mut piece) = (spool.into_inner()?, vec![0; 64 << 10]);
        spool.rewind()?;
        out.write(&preamble)?;
        while let count @ 1.. = spool.read(&mut piece)? {
            out.write(&piece[..count])?;
        }
        Ok(())
    }
}
