//! One link of an Ogg stream, of Vorbis, Opus or FLAC.
//!
//! A page says only when its audio ends, so each is decoded whole and then placed by that.

use anyhow::{Context, Result, ensure};

use super::codec::{self, Codec, Fault, Flac, Opus};
use super::compressed::{self, Container, End, Playout};
use super::flac::Blocks;
use super::ogg_pages::Pages;
use super::part::Opened;
use super::{changes_shape, unsupported};
use crate::input::Input;
use crate::metadata::Metadata;
use crate::track::{self, Track, TrackKind};

const VORBIS: &[u8] = b"\x01vorbis";
const FLAC: &[u8] = b"\x7fFLAC";
const OPUS: &[u8] = b"OpusHead";

/// The track that a stream's `first` packet starts. An index is none.
fn track(first: &[u8]) -> Option<Track> {
    let (kind, codec, is_ours) = match first {
        _ if first.starts_with(VORBIS) => (TrackKind::Audio, "Vorbis", true),
        _ if first.starts_with(FLAC) => (TrackKind::Audio, "FLAC", true),
        _ if first.starts_with(OPUS) => (TrackKind::Audio, "Opus", true),
        _ if first.starts_with(b"Speex") => (TrackKind::Audio, "Speex", false),
        _ if first.starts_with(b"\x80theora") => (TrackKind::Video, "Theora", false),
        _ => return None,
    };
    Some(Track {
        is_default: is_ours,
        ..Track::new(kind, codec)
    })
}

pub(super) fn open(
    input: &mut Input,
    mut metadata: Metadata,
    wanted: Option<usize>,
) -> Result<Opened> {
    let (mut pages, firsts) = Pages::open(input)?;
    ensure!(!firsts.is_empty(), "its Ogg header is cut short or damaged");
    let (mut tracks, mut firsts): (Vec<_>, Vec<_>) = (firsts
        .into_iter()
        .filter_map(|first| Some((track(&first.1)?, first))))
    .unzip();
    if tracks.is_empty() {
        return Err(unsupported("it has no audio track that baton knows"));
    }
    let chosen = track::choose(&mut tracks, wanted)?;
    let (first, mut pre_skip);
    ((pages.page, first), pre_skip) = (firsts.swap_remove(chosen), 0);
    // A header packet starts with an odd byte in Vorbis, and with anything but 0xff in FLAC.
    let mut next_header = |is_header: fn(&[u8]) -> bool| -> Result<_> {
        pages.fill(input)?;
        Ok(pages
            .packets
            .pop_front_if(|packet| packet.is_empty() || is_header(packet)))
    };
    let codec: Box<dyn Codec> = if first.starts_with(VORBIS) {
        let (mut comments, mut setup) = (Vec::new(), None);
        while let Some(packet) = next_header(|packet| packet[0] % 2 == 1)? {
            if packet.starts_with(b"\x03vorbis") {
                comments = packet;
            } else if packet.starts_with(b"\x05vorbis") {
                setup = Some(packet);
            }
        }
        metadata.add_comments(comments.get(VORBIS.len()..).unwrap_or_default());
        codec::vorbis(
            &first,
            &setup.context("its Vorbis header is cut short or damaged")?,
        )?
    } else if first.starts_with(FLAC) {
        let mut blocks = Blocks::default();
        blocks.add(first.get(13..).unwrap_or_default(), &mut metadata);
        while let Some(packet) = next_header(|packet| packet[0] != 0xff)? {
            blocks.add(&packet, &mut metadata);
        }
        let codec = Flac::starting_with(
            blocks.format,
            pages.packets.front().map_or(&[], |packet| packet),
        )?;
        blocks.finish(&mut metadata, codec.shape().spec.channels);
        Box::new(codec)
    } else if first.starts_with(OPUS) {
        let comments = next_header(|packet| packet.starts_with(b"OpusTags"))?;
        metadata.add_comments(comments.unwrap_or_default().get(8..).unwrap_or_default());
        let opus = Opus::of_head(&first)?;
        pre_skip = opus.pre_skip;
        Box::new(opus)
    } else {
        return Err(unsupported(format_args!(
            "its audio is {}",
            tracks[chosen].codec
        )));
    };
    let frames = (pages.last_granule(input)?).map(|end| end.saturating_sub(pre_skip));
    let mut playout = Playout::new(codec);
    playout.priming = 0..pre_skip;
    let stream = Ogg { pages, time: None };
    Ok(compressed::opened("Ogg", frames, metadata, playout, stream).among(tracks))
}

struct Ogg {
    pages: Pages,
    /// Where the last page's audio ended.
    time: Option<i64>,
}

impl Container for Ogg {
    fn advance(&mut self, input: &mut Input, playout: &mut Playout) -> Result<Option<End>> {
        let has_more = self.pages.fill(input)?;
        let mut skipped = std::mem::take(&mut self.pages.skipped);
        let since =
            |granule: i64| u64::try_from(granule.saturating_sub(self.time.unwrap_or(0))).ok();
        if !has_more {
            let lost = self.pages.damaged_end.and_then(since);
            if let Some(frames) = lost {
                playout.lose(frames, std::mem::take(&mut skipped));
            }
            return Ok(Some(End {
                rest: skipped,
                is_whole: self.pages.page.is_last || lost.is_some(),
            }));
        }
        let mut has_gap = std::mem::take(&mut self.pages.has_gap);
        if has_gap {
            playout.codec.reset();
        }
        for packet in self
            .pages
            .packets
            .drain(..)
            .filter(|packet| !packet.is_empty())
        {
            match playout.codec.decode(&packet, &mut playout.pcm) {
                Ok(()) => {}
                Err(Fault::Refused(error)) => return Err(error),
                // The page's checksum rules out damage.
                Err(Fault::Changed) => return Err(changes_shape()),
                Err(Fault::Damaged) => {
                    (has_gap, skipped) = (true, skipped + packet.len() as u64);
                    playout.pcm.clear();
                    playout.codec.reset();
                }
            }
        }
        let (page, frames, frame_bytes) = (
            self.pages.page,
            playout.frames(),
            playout.shape.frame_bytes(),
        );
        let due = since(page.granule);
        // A capture of a broadcast goes from the headers straight to the present.
        if skipped > 0 || (has_gap && self.time.is_some()) {
            playout.lose(
                due.filter(|_| has_gap).unwrap_or(0).saturating_sub(frames),
                skipped,
            );
        }
        match due
            .filter(|&due| due < frames)
            .map(|due| due as usize * frame_bytes)
        {
            Some(bytes) if page.is_last => playout.pcm.truncate(bytes),
            Some(bytes) if self.time.is_none() => {
                drop(playout.pcm.drain(..playout.pcm.len() - bytes))
            }
            _ => {}
        }
        self.time = Some(match page.granule {
            granule @ 0.. => granule,
            _ => self.time.unwrap_or(0).saturating_add(frames as i64),
        });
        Ok(None)
    }
}
