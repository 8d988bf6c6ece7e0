//! Tags, translated between RIFF INFO, ID3v2, MP4 and Vorbis comments.

use std::io::Cursor;

use symphonia::core::io::MediaSourceStream;
use symphonia::core::meta::{
    MetadataReader, MetadataRevision, RawValue, StandardTag, StandardVisualKey, Tag,
};
use symphonia::default::meta::Id3v2Reader;

use super::{Chunk, Metadata, Picture};

pub(super) const TIME_REFERENCE: &str = "TIME_REFERENCE";
const CHANNEL_MASK: &str = "WAVEFORMATEXTENSIBLE_CHANNEL_MASK";
const MAX_TAGS: usize = 4096;

/// A tag's name as a Vorbis comment, in RIFF INFO and in ID3v2.4, where it has one.
const NAMES: [(&str, &str, &str); 23] = [
    ("TITLE", "INAM", "TIT2"),
    ("ARTIST", "IART", "TPE1"),
    ("ALBUM", "IPRD", "TALB"),
    ("DATE", "ICRD", "TDRC"),
    ("GENRE", "IGNR", "TCON"),
    ("COMMENT", "ICMT", "COMM"),
    ("COPYRIGHT", "ICOP", "TCOP"),
    ("TRACKNUMBER", "IPRT", "TRCK"),
    ("TRACKNUMBER", "ITRK", "TRCK"),
    ("ENCODER", "ISFT", "TSSE"),
    ("ENCODED_BY", "ITCH", "TENC"),
    ("LANGUAGE", "ILNG", "TLAN"),
    ("ENGINEER", "IENG", ""),
    ("KEYWORDS", "IKEY", ""),
    ("SUBJECT", "ISBJ", ""),
    ("SOURCE", "ISRC", ""),
    ("ALBUMARTIST", "", "TPE2"),
    ("COMPOSER", "", "TCOM"),
    ("DISCNUMBER", "", "TPOS"),
    ("BPM", "", "TBPM"),
    ("ISRC", "", "TSRC"),
    ("LABEL", "", "TPUB"),
    ("LYRICS", "", "USLT"),
];

/// Text up to its terminator: UTF-8 if it can be, Latin-1 otherwise.
pub(crate) fn decode_text(bytes: &[u8]) -> String {
    let bytes = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => bytes.iter().copied().map(char::from).collect(),
    }
}

impl Metadata {
    fn add_tag(&mut self, name: &str, value: String) {
        let legal = |c: char| {
            if (' '..='}').contains(&c) && c != '=' {
                c
            } else {
                '_'
            }
        };
        let tag = (
            name.to_ascii_uppercase().chars().map(legal).collect(),
            value,
        );
        if !name.is_empty()
            && !tag.1.is_empty()
            && self.tags.len() < MAX_TAGS
            && !self.tags.contains(&tag)
        {
            self.tags.push(tag);
        }
    }

    pub(crate) fn add_tag_if_absent(&mut self, name: &str, value: String) {
        if self.tags.iter().all(|(known, _)| known != name) {
            self.add_tag(name, value);
        }
    }

    pub(super) fn take_tag(&mut self, name: &str) -> Option<String> {
        let index = self.tags.iter().position(|(known, _)| known == name)?;
        Some(self.tags.remove(index).1)
    }

    /// The mask of a FLAC file whose layout is not the usual one.
    pub(crate) fn take_channel_mask(&mut self) -> Option<u32> {
        let text = self.take_tag(CHANNEL_MASK)?;
        u32::from_str_radix(text.get(2..)?, 16).ok()
    }

    /// The priming and the true length, as Apple's encoders note them.
    pub(crate) fn take_itunes_gapless(&mut self) -> Option<(u64, Option<u64>)> {
        let text = self.take_tag("ITUNSMPB")?;
        let field = |index| u64::from_str_radix(text.split_whitespace().nth(index)?, 16).ok();
        Some((field(1)?, field(3).filter(|&length| length > 0)))
    }

    pub(super) fn add_info(&mut self, list: &Chunk) {
        for (id, body) in list.entries().into_iter().take(MAX_TAGS) {
            let id = decode_text(&id);
            let known = NAMES.iter().find(|names| names.1 == id && !id.is_empty());
            let name = known.map_or(&*id, |names| names.0);
            self.add_tag_if_absent(name, decode_text(&list.data[body]));
        }
    }

    /// A tag that cannot be read adds nothing: it is no reason to refuse the audio.
    pub(crate) fn add_id3(&mut self, tag: &[u8]) {
        let read = || {
            let stream = MediaSourceStream::new(Box::new(Cursor::new(tag)), Default::default());
            Id3v2Reader::try_new(stream, Default::default())?.read_all()
        };
        if let Ok(Ok(buffer)) = std::panic::catch_unwind(read) {
            self.add_revision(&buffer.revision);
        }
    }

    pub(crate) fn add_revision(&mut self, revision: &MetadataRevision) {
        let is_vorbis = matches!(revision.info.short_name, "vorbis" | "flac");
        let tracks = revision.per_track.iter().map(|track| &track.metadata);
        for container in tracks.chain([&revision.media]) {
            for tag in &container.tags {
                let named = match &tag.raw.value {
                    RawValue::Binary(_) | RawValue::Flag => None,
                    value if is_vorbis => Some((tag.raw.key.clone(), value.to_string())),
                    _ => translate(tag),
                };
                if let Some((name, value)) = named {
                    self.add_tag(&name, value);
                }
            }
            self.pictures
                .extend(container.visuals.iter().map(|visual| Picture {
                    kind: match visual.usage {
                        Some(StandardVisualKey::FrontCover) | None => 3,
                        Some(StandardVisualKey::BackCover) => 4,
                        _ => 0,
                    },
                    media_type: visual.media_type.clone().unwrap_or_default(),
                    data: visual.data.to_vec(),
                }));
        }
    }

    /// The tags for a FLAC file of `channels` channels, with what other tools look for there.
    pub(crate) fn vorbis_comments(&self, channels: usize) -> Vec<String> {
        let mut comments: Vec<_> = self
            .tags
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        comments.extend(
            self.time_reference()
                .map(|frames| format!("{TIME_REFERENCE}={frames}")),
        );
        if let super::Speakers::Mask(mask) = self.speakers
            && (mask != super::Speakers::usual_mask(channels) || matches!(channels, 5 | 6))
        {
            // Decoders disagree on whether the usual surrounds are at the side or the back.
            comments.push(format!("{CHANNEL_MASK}={mask:#06x}"));
        }
        comments
    }

    /// The chunks for a WAV file. Tags from another format go into an INFO list, and into an
    /// ID3 chunk as well if that list cannot hold them all.
    pub(crate) fn wav_chunks(&self) -> Vec<Chunk> {
        let mut chunks = self.chunks.clone();
        if chunks.iter().any(Chunk::holds_tags) {
            return chunks;
        }
        let mut info = b"INFO".to_vec();
        let mut listed = Vec::new();
        for (name, value) in &self.tags {
            let id = NAMES
                .iter()
                .find(|names| names.0 == name)
                .map_or(&**name, |names| names.1);
            if let Ok(id @ [b'I', ..]) = <&[u8; 4]>::try_from(id.as_bytes())
                && !listed.contains(id)
            {
                listed.push(*id);
                info.extend(Chunk::new(id, [value.as_bytes(), &[0]].concat()).to_bytes());
            }
        }
        if !listed.is_empty() {
            chunks.push(Chunk::new(b"LIST", info));
        }
        if listed.len() < self.tags.len() || !self.pictures.is_empty() {
            chunks.push(Chunk::new(b"id3 ", self.id3()));
        }
        chunks
    }

    fn id3(&self) -> Vec<u8> {
        const UTF8: &[u8] = &[3];
        let size = |bytes: &[u8]| [21, 14, 7, 0].map(|shift| (bytes.len() >> shift) as u8 & 0x7f);
        let mut frames = Vec::new();
        let mut add = |id: &str, parts: &[&[u8]]| {
            let body = parts.concat();
            frames.extend([id.as_bytes(), &size(&body), &[0, 0], &body].concat());
        };
        for (name, value) in &self.tags {
            let value = value.as_bytes();
            match NAMES
                .iter()
                .find(|names| names.0 == name)
                .map_or("", |names| names.2)
            {
                "" => add("TXXX", &[UTF8, name.as_bytes(), &[0], value]),
                id @ ("COMM" | "USLT") => add(id, &[UTF8, b"XXX\0", value]),
                id => add(id, &[UTF8, value]),
            }
        }
        for picture in &self.pictures {
            let media_type = picture.media_type.as_bytes();
            add(
                "APIC",
                &[UTF8, media_type, &[0, picture.kind, 0], &picture.data],
            );
        }
        [&b"ID3\x04\0\0"[..], &size(&frames), &frames].concat()
    }
}

/// An ID3 or MP4 tag under its Vorbis name.
fn translate(tag: &Tag) -> Option<(String, String)> {
    use StandardTag as Std;
    let raw = tag.raw.value.to_string();
    let mut fields = tag.raw.sub_fields.iter().flatten();
    let description = fields.find(|field| field.field.contains("DESCRIPTION"));
    // Both formats have tags that the user names.
    if let Some(name) = description
        .map(|field| field.value.to_string())
        .filter(|name| !name.is_empty())
    {
        return Some((name, raw));
    }
    if let Some((_, name)) = tag.raw.key.rsplit_once(':') {
        return Some((name.into(), raw));
    }
    let (name, value) = match &tag.std {
        Some(Std::TrackNumber(number)) => ("TRACKNUMBER", number.to_string()),
        Some(Std::TrackTotal(number)) => ("TRACKTOTAL", number.to_string()),
        Some(Std::DiscNumber(number)) => ("DISCNUMBER", number.to_string()),
        Some(Std::DiscTotal(number)) => ("DISCTOTAL", number.to_string()),
        Some(Std::Bpm(number)) => ("BPM", number.to_string()),
        Some(Std::Genre(genre)) => ("GENRE", genre.to_string()),
        Some(Std::TrackTitle(_)) => ("TITLE", raw),
        Some(Std::Artist(_)) => ("ARTIST", raw),
        Some(Std::Album(_)) => ("ALBUM", raw),
        Some(Std::AlbumArtist(_)) => ("ALBUMARTIST", raw),
        Some(Std::Composer(_)) => ("COMPOSER", raw),
        Some(Std::Conductor(_)) => ("CONDUCTOR", raw),
        Some(Std::Comment(_)) => ("COMMENT", raw),
        Some(Std::Description(_)) => ("DESCRIPTION", raw),
        Some(Std::Copyright(_)) => ("COPYRIGHT", raw),
        Some(Std::Encoder(_) | Std::EncoderSettings(_)) => ("ENCODER", raw),
        Some(Std::Grouping(_)) => ("GROUPING", raw),
        Some(Std::InitialKey(_)) => ("INITIALKEY", raw),
        Some(Std::Lyrics(_)) => ("LYRICS", raw),
        Some(Std::RecordingDate(_) | Std::RecordingYear(_) | Std::ReleaseDate(_)) => ("DATE", raw),
        _ => {
            let known = NAMES
                .iter()
                .find(|names| names.2 == tag.raw.key && !names.2.is_empty());
            (known.map_or(&*tag.raw.key, |names| names.0), raw)
        }
    };
    Some((name.into(), value))
}
