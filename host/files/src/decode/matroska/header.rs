//! What a Matroska file says of itself: its tracks, tags and cover.

use std::io::{Seek, SeekFrom};

use anyhow::{Context, Result};

use super::ebml::{Element, HEADER_BYTES, Header};
use super::ids::*;
use crate::Spec;
use crate::input::Input;
use crate::metadata::{MAX_METADATA_BYTES, Metadata, Picture};
use crate::track::{Track, TrackKind};

const MAX_ELEMENTS: usize = 4096;
/// mkvmerge's and ffmpeg's figures for a track, which a render makes untrue.
const STATISTICS: [&str; 4] = ["BPS", "DURATION", "NUMBER_OF_", "_STATISTICS_"];

/// The elements of a segment, other than its audio and its index.
#[derive(Default)]
pub(super) struct Outline {
    /// Each with its id and its place in the input.
    elements: Vec<(u32, u64, Vec<u8>)>,
    /// Where the segment ends, if it says.
    pub(super) end: Option<u64>,
    has_dropped: bool,
}

impl Outline {
    /// Leaves `input` at the first cluster. A pipe loses what comes after that.
    pub(super) fn read(input: &mut Input) -> Result<Self> {
        let (mut outline, mut start) = (Self::default(), 0);
        while let Some(header) = Header::parse(input.peek(HEADER_BYTES)?)
            && header.id != CLUSTER
        {
            if header.id == SEGMENT {
                input.consume(header.length);
                start = input.position();
                outline.end = header.size.map(|size| start + size);
            } else {
                outline.add(input, header)?;
            }
        }
        if let Some(remaining) = input.remaining() {
            let audio = input.position();
            let seeks = outline.all(SEEK_HEAD).flat_map(|head| head.all(SEEK));
            let places = seeks.filter_map(|seek| start.checked_add(seek.unsigned(SEEK_POSITION)?));
            let later = places.filter(|place| (audio..audio + remaining).contains(place));
            for place in later.take(MAX_ELEMENTS).collect::<Vec<_>>() {
                input.seek(SeekFrom::Start(place))?;
                if let Some(header) = Header::parse(input.peek(HEADER_BYTES)?) {
                    outline.add(input, header)?;
                }
            }
            input.seek(SeekFrom::Start(audio))?;
        }
        (outline.all(TRACKS).next()).context("its Matroska header is cut short or damaged")?;
        Ok(outline)
    }

    fn add(&mut self, input: &mut Input, header: Header) -> Result<()> {
        let (place, size) = (input.position(), header.size.unwrap_or(0));
        input.consume(header.length);
        let is_wanted = matches!(
            header.id,
            EBML | SEEK_HEAD | INFO | TRACKS | TAGS | ATTACHMENTS
        ) && self.elements.len() < MAX_ELEMENTS
            && self.elements.iter().all(|known| known.1 != place);
        let kept = || {
            self.elements
                .iter()
                .map(|known| known.2.len())
                .sum::<usize>()
        };
        if is_wanted && size + kept() as u64 <= MAX_METADATA_BYTES as u64 {
            self.elements
                .push((header.id, place, input.read_up_to(size)?));
        } else {
            self.has_dropped |= is_wanted;
            input.skip(size)?;
        }
        Ok(())
    }

    pub(super) fn all(&self, id: u32) -> impl Iterator<Item = Element<'_>> {
        let elements = self.elements.iter().filter(move |known| known.0 == id);
        elements.map(|known| Element(&known.2))
    }

    /// The tracks of a kind that we list, each with its entry.
    pub(super) fn tracks(&self) -> (Vec<Track>, Vec<Element<'_>>) {
        let entries = self.all(TRACKS).take(1).flat_map(|it| it.all(TRACK_ENTRY));
        let tracks = entries.filter_map(|entry| Some((track(entry)?, entry)));
        tracks.take(MAX_ELEMENTS).unzip()
    }

    /// Adds what is said of the whole file, or of the track of `entry`.
    pub(super) fn add_tags(&self, entry: Element, metadata: &mut Metadata) {
        let tags = self.all(TAGS).flat_map(|tags| tags.all(TAG));
        let targets = |tag: Element, id| tag.find(TARGETS)?.unsigned(id).filter(|&it| it != 0);
        let tags: Vec<_> = tags
            .filter(|&tag| {
                targets(tag, TAG_TRACK_UID).is_none_or(|uid| Some(uid) == entry.unsigned(TRACK_UID))
                    && targets(tag, TAG_CHAPTER_UID)
                        .or(targets(tag, TAG_ATTACHMENT_UID))
                        .is_none()
            })
            .collect();
        // Beside tags for the song, those of the level above are the album's.
        let has_song = (tags.iter()).any(|&tag| targets(tag, TARGET_TYPE_VALUE) == Some(30));
        let named = tags.iter().flat_map(|&tag| {
            let is_album = has_song && targets(tag, TARGET_TYPE_VALUE) == Some(50);
            tag.all(SIMPLE_TAG).filter_map(move |simple| {
                let name = match simple.text(TAG_NAME)? {
                    name if is_album && name == "TITLE" => "ALBUM".into(),
                    name if is_album && name == "ARTIST" => "ALBUMARTIST".into(),
                    name => name,
                };
                Some((name, simple.text(TAG_STRING)?))
            })
        });
        metadata.add_named(named.filter(|tag| !STATISTICS.iter().any(|it| tag.0.starts_with(it))));
        if let Some(title) = self.all(INFO).find_map(|info| info.text(TITLE)) {
            metadata.add_tag_if_absent("TITLE", title);
        }
        let mut files = self.all(ATTACHMENTS).flat_map(|it| it.all(ATTACHED_FILE));
        let cover = files.find_map(|file| Picture::front_cover(file.find(FILE_DATA)?.0.into()));
        metadata.pictures.extend(cover);
        if self.has_dropped {
            metadata.warn("some metadata was dropped: there is more than 64 MiB of it");
        }
    }
}

fn track(entry: Element) -> Option<Track> {
    let kind = match entry.unsigned(TRACK_TYPE)? {
        1 => TrackKind::Video,
        2 => TrackKind::Audio,
        17 => TrackKind::Subtitles,
        _ => return None,
    };
    let track = Track {
        spec: entry.find(AUDIO).and_then(|audio| spec(audio).ok()),
        title: entry.text(NAME),
        is_default: entry.unsigned(FLAG_DEFAULT) != Some(0),
        ..Track::new(kind, &entry.text(CODEC_ID).unwrap_or_default())
    };
    Some(track.with_language(entry.text(LANGUAGE).or(Some("eng".into()))))
}

pub(super) fn spec(audio: Element) -> Result<Spec> {
    let rate = audio.float(SAMPLING_FREQUENCY).unwrap_or(8000.0);
    let channels = audio.unsigned(CHANNELS).unwrap_or(1);
    Ok(Spec::new(rate.round() as u32, channels as usize)?)
}
