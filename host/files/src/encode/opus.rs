//! Opus in Ogg (RFC 7845), by libopus.

use std::io;

use ebur128::{Channel, EbuR128, Mode};
use ogg::{PacketWriteEndInfo as Ending, PacketWriter};
use opus::{Application, Bitrate, MSDecoder, MSEncoder};

use super::comment_block;
use super::lossy::{BlockEncoder, check_layout, serial_number, wrong_bitrate};
use crate::WriterSettings;
use crate::destination::Destination;
use crate::error::{Error, Result};
use crate::metadata::Metadata;

const RATE: u32 = 48_000;
/// 20 ms.
const PACKET_FRAMES: usize = 960;
const PAGE_PACKETS: u64 = 50;
/// For each channel.
const MAX_PACKET_BYTES: usize = 1500;
const DEFAULT_BITRATE: u32 = 64_000;
/// Under this, the coder for speech may take over, which loses up to 1 LU.
const FAITHFUL_BITRATE: u32 = 48_000;
/// The gain in the header is for a loss within these decibels. More means that the sound itself
/// did not fit the bitrate.
const CORRECTION: std::ops::RangeInclusive<f64> = 0.05..=3.0;

/// For each count of channels: the streams of two, and each channel's place among the streams.
const MAPPINGS: [(u8, &[u8]); 8] = [
    (0, &[0]),
    (1, &[0, 1]),
    (1, &[0, 2, 1]),
    (2, &[0, 1, 2, 3]),
    (2, &[0, 4, 1, 2, 3]),
    (2, &[0, 4, 1, 2, 3, 5]),
    (3, &[0, 4, 1, 2, 3, 5, 6]),
    (3, &[0, 6, 1, 2, 3, 4, 5, 7]),
];

pub(super) struct Opus {
    encoder: MSEncoder,
    channels: usize,
    pages: PacketWriter<'static, Vec<u8>>,
    serial: u32,
    pre_skip: u16,
    packets: u64,
    audition: Option<Audition>,
}

impl Opus {
    pub(super) fn new(
        settings: &WriterSettings,
        metadata: &Metadata,
        out: &Destination,
    ) -> Result<Self> {
        let channels = settings.spec.channels;
        check_layout("Opus", channels, metadata.speakers)?;
        let [least, most] = [6, 256].map(|kilobits| kilobits * channels as u32);
        let bitrate = settings
            .bitrate
            .unwrap_or(DEFAULT_BITRATE * channels as u32);
        if !(1000 * least..=1000 * most).contains(&bitrate) {
            return Err(wrong_bitrate(
                "Opus",
                settings,
                &format!("{least} to {most}"),
            ));
        }
        let is_checked = bitrate < FAITHFUL_BITRATE * channels as u32 && out.can_rewrite();
        let start = || -> anyhow::Result<_> {
            let (coupled, mapping) = MAPPINGS[channels - 1];
            let streams = channels as u8 - coupled;
            let mut encoder = MSEncoder::new(RATE, streams, coupled, mapping, Application::Audio)?;
            encoder.set_bitrate(Bitrate::Bits(bitrate as i32))?;
            encoder.set_vbr_constraint(false)?;
            encoder.set_complexity(10)?;
            let mut opus = Self {
                pre_skip: encoder.get_lookahead()? as u16,
                encoder,
                channels,
                pages: PacketWriter::new(Vec::new()),
                serial: serial_number(settings, metadata),
                packets: 0,
                audition: is_checked.then(|| Audition::new(channels)).transpose()?,
            };
            let comments: Vec<_> = (metadata.ogg_comments())
                // RFC 7845 rules these out: its own gain tags have another reference level.
                .filter(|(name, _)| !name.starts_with("REPLAYGAIN_"))
                .map(|(name, value)| format!("{name}={value}"))
                .collect();
            for header in [
                opus.head(0.0),
                [&b"OpusTags"[..], &comment_block(&comments)].concat(),
            ] {
                opus.pages
                    .write_packet(header, opus.serial, Ending::EndPage, 0)?;
            }
            Ok(opus)
        };
        start().map_err(|error| Error::Invalid(error.to_string()))
    }

    fn head(&self, gain_db: f64) -> Vec<u8> {
        let (channels, (coupled, mapping)) = (self.channels as u8, MAPPINGS[self.channels - 1]);
        let mut head = [&b"OpusHead"[..], &[1, channels]].concat();
        head.extend(self.pre_skip.to_le_bytes());
        head.extend(RATE.to_le_bytes());
        head.extend(((gain_db * 256.0).round() as i16).to_le_bytes());
        match channels {
            1 | 2 => head.push(0),
            _ => head.extend([&[1, channels - coupled, coupled], mapping].concat()),
        }
        head
    }

    /// `end` is where the stream ends, if this packet is its last.
    fn add_packet(
        &mut self,
        block: &[f32],
        end: Option<u64>,
        out: &mut Destination,
    ) -> io::Result<()> {
        let packet = self
            .encoder
            .encode_vec_float(block, self.channels * MAX_PACKET_BYTES);
        let packet = packet.map_err(io::Error::other)?;
        if let Some(audition) = &mut self.audition {
            audition.add(block, &packet).map_err(io::Error::other)?;
        }
        self.packets += 1;
        let ending = match end {
            Some(_) => Ending::EndStream,
            None if self.packets.is_multiple_of(PAGE_PACKETS) => Ending::EndPage,
            None => Ending::NormalPacket,
        };
        let granule = end.unwrap_or(self.packets * PACKET_FRAMES as u64);
        self.pages
            .write_packet(packet, self.serial, ending, granule)?;
        out.write(&std::mem::take(self.pages.inner_mut()))
    }
}

impl BlockEncoder for Opus {
    fn block_frames(&self) -> usize {
        PACKET_FRAMES
    }

    fn encode(&mut self, block: &[f32], out: &mut Destination) -> io::Result<()> {
        self.add_packet(block, None, out)
    }

    fn finish(&mut self, rest: &[f32], frames: u64, out: &mut Destination) -> io::Result<()> {
        let (end, mut block) = (frames + u64::from(self.pre_skip), rest.to_vec());
        while let left @ 1.. = end.div_ceil(PACKET_FRAMES as u64) - self.packets {
            block.resize(PACKET_FRAMES * self.channels, 0.0);
            self.add_packet(&block, (left == 1).then_some(end), out)?;
            block.clear();
        }
        let loss = self.audition.as_ref().map_or(0.0, Audition::loss_db);
        if CORRECTION.contains(&loss.abs()) {
            let mut first = PacketWriter::new(Vec::new());
            first.write_packet(self.head(loss), self.serial, Ending::EndPage, 0)?;
            out.rewrite_start(first.inner())?;
        }
        Ok(())
    }
}

/// Measures the loudness that goes in, and the loudness that a player will get.
struct Audition {
    decoder: MSDecoder,
    meters: [EbuR128; 2],
    decoded: Vec<f32>,
}

impl Audition {
    fn new(channels: usize) -> anyhow::Result<Self> {
        let (coupled, mapping) = MAPPINGS[channels - 1];
        let meter = || {
            let mut meter = EbuR128::new(channels as u32, RATE, Mode::I | Mode::HISTOGRAM)?;
            meter
                .set_channel_map(&vec![Channel::Center; channels])
                .map(|()| meter)
        };
        Ok(Self {
            decoder: MSDecoder::new(RATE, channels as u8 - coupled, coupled, mapping)?,
            meters: [meter()?, meter()?],
            decoded: vec![0.0; PACKET_FRAMES * channels],
        })
    }

    fn add(&mut self, block: &[f32], packet: &[u8]) -> anyhow::Result<()> {
        self.decoder
            .decode_float(packet, &mut self.decoded, false)?;
        self.meters[0].add_frames_f32(block)?;
        Ok(self.meters[1].add_frames_f32(&self.decoded)?)
    }

    /// Not finite if either has no loudness.
    fn loss_db(&self) -> f64 {
        let [before, after] = self
            .meters
            .each_ref()
            .map(|it| it.loudness_global().unwrap_or(f64::NAN));
        before - after
    }
}
