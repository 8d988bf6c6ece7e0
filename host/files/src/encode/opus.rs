//! Opus in Ogg (RFC 7845), by opus-pure.

use std::io;

use opus_pure::{
    Application, MAX_PACKET_BYTES, OggOpusWriter, OpusHead, OpusMSEncoder, OpusTags, RateControl,
};

use super::VENDOR;
use super::lossy::{BlockEncoder, check_layout, serial_number, wrong_bitrate};
use crate::WriterSettings;
use crate::destination::Destination;
use crate::error::{Error, Result};
use crate::metadata::Metadata;

/// 20 ms.
const PACKET_FRAMES: usize = 960;
const DEFAULT_BITRATE_A_CHANNEL: u32 = 64_000;

pub(super) struct Opus {
    encoder: OpusMSEncoder,
    pages: Option<OggOpusWriter<Vec<u8>>>,
    pre_skip: u64,
    packet: Vec<u8>,
}

impl Opus {
    pub(super) fn new(settings: &WriterSettings, metadata: &Metadata) -> Result<Self> {
        let channels = settings.spec.channels;
        check_layout("Opus", channels, metadata.speakers)?;
        let (least, most) = (6 * channels as u32, 256 * channels as u32);
        let bitrate = (settings.bitrate).unwrap_or(DEFAULT_BITRATE_A_CHANNEL * channels as u32);
        if !(1000 * least..=1000 * most).contains(&bitrate) {
            return Err(wrong_bitrate(
                "Opus",
                settings,
                &format!("{least} to {most}"),
            ));
        }
        let invalid = |error: opus_pure::Error| Error::Invalid(error.to_string());
        let family = u8::from(channels > 2);
        let mut encoder =
            OpusMSEncoder::new(48_000, channels, family, Application::Audio).map_err(invalid)?;
        encoder.set_bitrate(bitrate as i32);
        for stream in encoder.streams_mut() {
            (stream.rate_control, stream.complexity) = (RateControl::Vbr, 10);
        }
        let head = OpusHead::for_ms_encoder(&encoder, 48_000);
        let mut tags = OpusTags::new();
        tags.vendor = VENDOR.into();
        tags.comments = (metadata.ogg_comments())
            // RFC 7845 rules these out: its own gain tags have another reference level.
            .filter(|(name, _)| !name.starts_with("REPLAYGAIN_"))
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        let (pre_skip, serial) = (head.pre_skip.into(), serial_number(settings, metadata));
        Ok(Self {
            encoder,
            pages: Some(
                OggOpusWriter::with_serial(Vec::new(), head, tags, serial).map_err(invalid)?,
            ),
            pre_skip,
            packet: vec![0; channels * MAX_PACKET_BYTES],
        })
    }

    /// Of the packet's frames, only the first `heard` count.
    fn add_packet(&mut self, block: &[f32], heard: u64, out: &mut Destination) -> io::Result<()> {
        let pages = self.pages.as_mut().ok_or(io::ErrorKind::NotConnected)?;
        (self.encoder.encode(block, PACKET_FRAMES, &mut self.packet))
            .and_then(|length| {
                pages.write_packet_with_duration(&self.packet[..length], heard as u32)
            })
            .map_err(io::Error::other)?;
        out.write(&pages.get_mut().map(std::mem::take).unwrap_or_default())
    }
}

impl BlockEncoder for Opus {
    fn block_frames(&self) -> usize {
        PACKET_FRAMES
    }

    fn encode(&mut self, block: &[f32], out: &mut Destination) -> io::Result<()> {
        self.add_packet(block, PACKET_FRAMES as u64, out)
    }

    fn finish(&mut self, rest: &[f32], frames: u64, out: &mut Destination) -> io::Result<()> {
        let mut block = rest.to_vec();
        let mut due = frames % PACKET_FRAMES as u64 + self.pre_skip;
        while let heard @ 1.. = due.min(PACKET_FRAMES as u64) {
            block.resize(PACKET_FRAMES * self.encoder.channels(), 0.0);
            self.add_packet(&block, heard, out)?;
            block.clear();
            due -= heard;
        }
        let pages = self.pages.take().ok_or(io::ErrorKind::NotConnected)?;
        out.write(&pages.finish().map_err(io::Error::other)?)
    }
}
