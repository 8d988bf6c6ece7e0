//! Matroska and WebM (RFC 9559).
//!
//! symphonia's reader would not do: it loses the trim at the end, and stripped headers.

mod blocks;
mod ebml;
mod header;
mod ids;

use anyhow::{Context, Result};

use super::codec::{self, Aac, Alac, Codec, Flac, Mp3, Opus};
use super::compressed::{self, Container, End, Playout};
use super::mpeg_header::Header;
use super::part::Opened;
use super::pcm::Layout;
use super::{flac, unsupported};
use crate::input::Input;
use crate::metadata::Metadata;
use crate::spec::rescale;
use crate::track::{self, Track};
use blocks::{Block, Blocks, XIPH_LACING, unlace};
use ebml::Element;
use header::Outline;
use ids::*;

const NANOSECONDS: u32 = 1_000_000_000;

pub(super) fn open(
    input: &mut Input,
    mut metadata: Metadata,
    wanted: Option<usize>,
) -> Result<Opened> {
    let outline = Outline::read(input)?;
    let (mut tracks, entries) = outline.tracks();
    let chosen = track::choose(&mut tracks, wanted)?;
    let entry = entries[chosen];
    outline.add_tags(entry, &mut metadata);

    let mut blocks = Blocks::default();
    (blocks.track, blocks.end) = (entry.unsigned(TRACK_NUMBER).unwrap_or(0), outline.end);
    let prefix = stripped_header(entry)?.to_vec();
    let first = blocks.next(input)?;
    let packet = [
        &prefix[..],
        first.as_ref().map_or(&[], |block| &block.packets[0]),
    ]
    .concat();
    let (codec, pre_skip) = open_codec(entry, &tracks[chosen], &packet, &mut metadata)?;
    let mut playout = Playout::new(codec);
    let rate = playout.shape.spec.rate;
    // A Vorbis decoder leaves its delay out by itself.
    let delay = (entry.unsigned(CODEC_DELAY)).filter(|_| playout.shape.codec != "Vorbis");
    playout.priming = 0..pre_skip.unwrap_or(rescale(delay.unwrap_or(0), NANOSECONDS, rate));

    let info = outline.all(INFO).next().unwrap_or(Element(&[]));
    let tick = info.unsigned(TIMESTAMP_SCALE).unwrap_or(1_000_000) as f64 / f64::from(NANOSECONDS);
    let tick = tick * f64::from(rate);
    let frames = info.float(DURATION).map(|ticks| (ticks * tick) as u64);
    let is_webm = (outline.all(EBML)).any(|head| head.text(DOC_TYPE).as_deref() == Some("webm"));
    let stream = Matroska {
        blocks,
        prefix,
        tick,
        start: first.as_ref().map_or(0, |block| block.time),
        first,
        packets: Vec::new().into_iter(),
        padding: 0,
        packet_frames: 0,
        lag: 0,
        count: 0,
        keeps_time: track::has_picture(&tracks),
    };
    let name = if is_webm { "WebM" } else { "Matroska" };
    Ok(compressed::opened(name, frames, metadata, playout, stream).among(tracks))
}

/// What every packet starts with, and the file leaves out.
fn stripped_header(entry: Element<'_>) -> Result<&[u8]> {
    let Some(encodings) = entry.find(CONTENT_ENCODINGS) else {
        return Ok(&[]);
    };
    let compression = (encodings.find(CONTENT_ENCODING))
        .and_then(|encoding| encoding.find(CONTENT_COMPRESSION))
        .filter(|it| it.unsigned(CONTENT_COMP_ALGO) == Some(3))
        .filter(|_| encodings.all(CONTENT_ENCODING).count() == 1)
        .ok_or_else(|| unsupported("its Matroska track is compressed or encrypted"))?;
    let settings = compression.find(CONTENT_COMP_SETTINGS);
    Ok(settings.map_or(&[], |settings| settings.0))
}

/// Also returns the frames of delay, if the codec knows them.
fn open_codec(
    entry: Element,
    track: &Track,
    first: &[u8],
    metadata: &mut Metadata,
) -> Result<(Box<dyn Codec>, Option<u64>)> {
    let private = entry.find(CODEC_PRIVATE).map_or(&[][..], |it| it.0);
    let id = entry.text(CODEC_ID).unwrap_or_default();
    let codec: Box<dyn Codec> = match (&*id, Header::parse(first)) {
        ("A_OPUS", _) => {
            let opus = Opus::of_head(private)?;
            let pre_skip = Some(opus.pre_skip).filter(|&frames| frames > 0);
            return Ok((Box::new(opus), pre_skip));
        }
        ("A_VORBIS", _) => match unlace(private, XIPH_LACING).as_deref() {
            Some([identification, _, setup]) => codec::vorbis(identification, setup)?,
            _ => anyhow::bail!("its Vorbis header is damaged"),
        },
        ("A_FLAC", _) => {
            let (mut blocks, mut rest) = (
                flac::Blocks::default(),
                private.get(4..).unwrap_or_default(),
            );
            while let Some(block) =
                super::big_endian(rest, 1, 3).and_then(|size| rest.split_off(..4 + size as usize))
            {
                blocks.add(block, metadata);
            }
            let flac = Flac::starting_with(blocks.format, first)?;
            blocks.finish(metadata, flac.shape().spec.channels);
            Box::new(flac)
        }
        ("A_AAC", _) => Box::new(Aac::of_config(private, first)?),
        ("A_ALAC", _) => Box::new(Alac::new(private, None)?),
        ("A_MPEG/L3" | "A_MPEG/L2", Some(header)) => Box::new(Mp3::new(header, first)?),
        ("A_PCM/INT/LIT" | "A_PCM/INT/BIG" | "A_PCM/FLOAT/IEEE", _) => {
            let audio = entry.find(AUDIO).context("its track has no format")?;
            let (spec, bits) = (
                header::spec(audio)?,
                audio.unsigned(BIT_DEPTH).unwrap_or(0) as usize,
            );
            let unsigned = Layout::named(b"raw ", spec, bits)?.filter(|_| bits == 8);
            let (is_float, is_big) = (id.ends_with("IEEE"), id.ends_with("BIG"));
            Box::new(unsigned.map_or_else(
                || Layout::linear(spec, bits, bits.div_ceil(8), is_float, is_big),
                Ok,
            )?)
        }
        _ => return Err(unsupported(format_args!("its audio is {}", track.codec))),
    };
    Ok((codec, None))
}

struct Matroska {
    blocks: Blocks,
    prefix: Vec<u8>,
    /// In frames.
    tick: f64,
    /// The first block's time.
    start: i64,
    first: Option<Block>,
    /// What is left of the latest block.
    packets: std::vec::IntoIter<Vec<u8>>,
    padding: u64,
    /// The length of the latest packet that could be decoded.
    packet_frames: u64,
    /// By how many frames the audio was behind the latest block's time.
    lag: i64,
    /// The blocks so far. A gap after the first is a late start, and no pause.
    count: u64,
    /// Whether there is a picture to stay with.
    keeps_time: bool,
}

impl Matroska {
    /// Makes up for damage or a pause before `block`.
    fn catch_up(&mut self, block: &Block, playout: &mut Playout) {
        let due = (block.time.saturating_sub(self.start) as f64 * self.tick) as i64;
        let lag = due.saturating_sub(playout.position() as i64);
        // Timestamps jitter and drift, so only a jump counts.
        let jump = lag.min(lag.saturating_sub(self.lag)).max(0) as u64;
        self.lag = lag;
        if let skipped @ 1.. = std::mem::take(&mut self.blocks.skipped) {
            // They are also rounded, but whole packets were lost.
            let packet = self.packet_frames.max(1);
            let whole = (jump + packet / 2) / packet * packet;
            let is_near = whole.abs_diff(jump) as f64 <= 2.0 * self.tick;
            playout.codec.reset();
            playout.lose(if is_near { whole } else { jump }, skipped);
            self.lag = 0;
        } else if self.keeps_time && self.count > 1 && playout.pause(jump) {
            self.lag = 0;
        }
    }
}

impl Container for Matroska {
    fn advance(&mut self, input: &mut Input, playout: &mut Playout) -> Result<Option<End>> {
        let Some(mut packet) = self.packets.next() else {
            let block = match self.first.take() {
                Some(first) => Some(first),
                None => self.blocks.next(input)?,
            };
            let Some(block) = block else {
                let Blocks {
                    is_cut,
                    skipped,
                    slack,
                    end,
                    ..
                } = self.blocks;
                let is_whole =
                    !is_cut && skipped == 0 && end.is_none_or(|end| end <= input.position());
                return Ok(Some(End {
                    rest: slack,
                    is_whole,
                }));
            };
            self.catch_up(&block, playout);
            self.count += 1;
            self.padding = rescale(block.padding, NANOSECONDS, playout.shape.spec.rate);
            self.packets = block.packets.into_iter();
            return Ok(None);
        };
        packet.splice(..0, self.prefix.iter().copied());
        playout.decode(&packet, self.packet_frames)?;
        if let frames @ 1.. = playout.frames() {
            self.packet_frames = frames;
            if self.packets.len() == 0 {
                let heard = frames.saturating_sub(self.padding) as usize;
                playout.pcm.truncate(heard * playout.shape.frame_bytes());
            }
        }
        Ok(None)
    }
}
