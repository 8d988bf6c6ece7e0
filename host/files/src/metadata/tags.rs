//! Tags, translated between RIFF INFO, ID3, MP4 and Vorbis comments.

use std::collections::{HashMap, HashSet};
use std::io::Cursor;

use symphonia::core::io::MediaSourceStream;
use symphonia::core::meta::{
    MetadataReader, MetadataRevision, RawValue, StandardTag, StandardVisualKey, Tag,
};
use symphonia::default::meta::{Id3v1Reader, Id3v2Reader};

use super::{Chunk, Metadata, Picture};

pub(super) const TIME_REFERENCE: &str = "TIME_REFERENCE";
pub(super) const MAX_TAGS: usize = 100_000;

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

/// Other names of tags: people's, ffmpeg's, Matroska's and CAF's.
const ALIASES: [(&str, &str); 14] = [
    ("TRACK", "TRACKNUMBER"),
    ("TRACK NUMBER", "TRACKNUMBER"),
    ("PART_NUMBER", "TRACKNUMBER"),
    ("TOTAL_PARTS", "TRACKTOTAL"),
    ("DISC", "DISCNUMBER"),
    ("YEAR", "DATE"),
    ("DATE_RELEASED", "DATE"),
    ("DATE_RECORDED", "DATE"),
    ("RECORDED DATE", "DATE"),
    ("ALBUM_ARTIST", "ALBUMARTIST"),
    ("ALBUM ARTIST", "ALBUMARTIST"),
    ("PUBLISHER", "LABEL"),
    ("COMMENTS", "COMMENT"),
    ("ENCODING APPLICATION", "ENCODER"),
];

/// The name of a tag as a Vorbis comment.
pub(crate) fn usual_name(name: &str) -> &str {
    let alias = ALIASES
        .iter()
        .find(|names| names.0.eq_ignore_ascii_case(name));
    alias.map_or(name, |names| names.1)
}

/// Text up to its terminator: UTF-8 if it can be, Latin-1 otherwise.
pub(crate) fn decode_text(bytes: &[u8]) -> String {
    let bytes = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => bytes.iter().copied().map(char::from).collect(),
    }
}

impl Metadata {
    /// Adds those that are not there yet.
    pub(super) fn add_tags(&mut self, tags: impl IntoIterator<Item = (String, String)>) {
        let legal = |c: char| {
            if (' '..='}').contains(&c) && c != '=' {
                c.to_ascii_uppercase()
            } else {
                '_'
            }
        };

        for (name, value) in tags {
            let tag = (name.chars().map(legal).collect(), value);
            if name.is_empty() || tag.1.is_empty() || self.seen.contains(&tag) {
                continue;
            }
            if self.tags.len() == MAX_TAGS {
                return self.warn("some tags were dropped: there are more than 100,000");
            }
            self.seen.insert(tag.clone());
            self.tags.push(tag);
        }
    }

    /// The same for tags that may go by other names.
    pub(crate) fn add_named(&mut self, tags: impl Iterator<Item = (String, String)>) {
        // These say what kind of MP4 file the audio once came from.
        const BRANDS: [&str; 5] = [
            "MAJOR_BRAND",
            "MINOR_VERSION",
            "COMPATIBLE_BRANDS",
            "HANDLER_NAME",
            "VENDOR_ID",
        ];
        let tags = tags.filter(|tag| !BRANDS.iter().any(|it| it.eq_ignore_ascii_case(&tag.0)));
        self.add_tags(tags.map(|(name, value)| (usual_name(&name).into(), value)));
    }

    pub(crate) fn add_tag_if_absent(&mut self, name: &str, value: String) {
        if self.tags.iter().all(|(known, _)| known != name) {
            self.add_tags([(name.into(), value)]);
        }
    }

    pub(super) fn take_tag(&mut self, name: &str) -> Option<String> {
        let index = self.tags.iter().position(|(known, _)| known == name)?;
        Some(self.tags.remove(index).1)
    }

    /// The priming and the true length, as Apple's encoders note them.
    pub(crate) fn take_itunes_gapless(&mut self) -> Option<(u64, Option<u64>)> {
        let text = self.take_tag("ITUNSMPB")?;
        let field = |index| u64::from_str_radix(text.split_whitespace().nth(index)?, 16).ok();
        Some((field(1)?, field(3).filter(|&length| length > 0)))
    }

    /// Adds the first value of each name that has none yet.
    pub(super) fn add_info<'a>(&mut self, lists: impl Iterator<Item = &'a Chunk>) {
        let mut named: HashSet<_> = self.tags.iter().map(|(name, _)| name.clone()).collect();
        let tags = lists.flat_map(|list| {
            list.entries().into_iter().map(|(id, body)| {
                let id = decode_text(&id);
                let known = NAMES.iter().find(|names| names.1 == id && !id.is_empty());
                let name = known.map_or(id, |names| names.0.into());
                (name, decode_text(&list.data[body]))
            })
        });
        self.add_tags(tags.filter(|(name, value)| !value.is_empty() && named.insert(name.clone())));
    }

    /// Takes version 1 or 2. A tag that cannot be read is no reason to refuse the audio.
    pub(crate) fn add_id3(&mut self, tag: &[u8]) {
        let read = || {
            let stream = MediaSourceStream::new(Box::new(Cursor::new(tag)), Default::default());
            if tag.starts_with(b"TAG") {
                Id3v1Reader::try_new(stream, Default::default())?.read_all()
            } else {
                Id3v2Reader::try_new(stream, Default::default())?.read_all()
            }
        };
        if let Ok(Ok(buffer)) = std::panic::catch_unwind(read) {
            self.add_revision(&buffer.revision);
        }
    }

    pub(crate) fn add_revision(&mut self, revision: &MetadataRevision) {
        let tracks = revision.per_track.iter().map(|track| &track.metadata);
        for container in tracks.chain([&revision.media]) {
            let is_text =
                |tag: &&Tag| !matches!(tag.raw.value, RawValue::Binary(_) | RawValue::Flag);
            self.add_tags(container.tags.iter().filter(is_text).map(translate));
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

    /// The chunks for a WAV file. Tags from another format go into an INFO list, and into an
    /// ID3 chunk as well if that list cannot hold them all.
    pub(crate) fn wav_chunks(&self) -> Vec<Chunk> {
        let mut chunks = self.chunks.clone();
        if chunks.iter().any(Chunk::holds_tags) {
            return chunks;
        }
        let mut info = b"INFO".to_vec();
        let mut listed = HashSet::new();
        for (name, value) in &self.tags {
            let id = NAMES
                .iter()
                .find(|names| names.0 == name)
                .map_or(&**name, |names| names.1);
            if let Ok(id @ [b'I', ..]) = <&[u8; 4]>::try_from(id.as_bytes())
                && listed.insert(*id)
            {
                info.extend(Chunk::new(id, [value.as_bytes(), &[0]].concat()).to_bytes());
            }
        }
        if !listed.is_empty() {
            chunks.push(Chunk::new(b"LIST", info));
        }
        if listed.len() < self.tags.len() || !self.pictures.is_empty() {
            chunks.extend(self.id3().map(|tag| Chunk::new(b"id3 ", tag)));
        }
        chunks
    }

    /// ID3 has one frame for a name, and writes a track and its total as `3/12`.
    fn one_value_a_name(&self) -> Vec<(&str, String)> {
        let (mut merged, mut places) = (Vec::<(&str, String)>::new(), HashMap::new());
        for (name, value) in &self.tags {
            match *places.entry(&**name).or_insert(merged.len()) {
                place if place < merged.len() => merged[place].1.extend(["; ", value]),
                _ => merged.push((name, value.clone())),
            }
        }
        for names in [["TRACKNUMBER", "TRACKTOTAL"], ["DISCNUMBER", "DISCTOTAL"]] {
            if let [Some(&number), Some(&total)] = names.map(|name| places.get(name))
                && !merged[number].1.contains('/')
            {
                let total = std::mem::take(&mut merged[total].1);
                merged[number].1.extend(["/", &total]);
            }
        }
        merged.retain(|(_, value)| !value.is_empty());
        merged
    }

    /// An ID3v2.4 tag, unless there is nothing to say.
    pub(crate) fn id3(&self) -> Option<Vec<u8>> {
        const UTF8: &[u8] = &[3];
        let size = |bytes: &[u8]| [21, 14, 7, 0].map(|shift| (bytes.len() >> shift) as u8 & 0x7f);
        let mut frames = Vec::new();
        let mut add = |id: &str, parts: &[&[u8]]| {
            let body = parts.concat();
            frames.extend([id.as_bytes(), &size(&body), &[0, 0], &body].concat());
        };
        for (name, value) in &self.one_value_a_name() {
            let value = value.as_bytes();
            match NAMES
                .iter()
                .find(|names| names.0 == *name)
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
        (!frames.is_empty()).then(|| [&b"ID3\x04\0\0"[..], &size(&frames), &frames].concat())
    }
}

/// An ID3 or MP4 tag under its Vorbis name.
fn translate(tag: &Tag) -> (String, String) {
    use StandardTag as Std;
    let raw = tag.raw.value.to_string();
    let mut fields = tag.raw.sub_fields.iter().flatten();
    let description = fields.find(|field| field.field.contains("DESCRIPTION"));
    // Both formats have tags that the user names.
    if let Some(name) = description
        .map(|field| field.value.to_string())
        .filter(|name| !name.is_empty())
    {
        return (name, raw);
    }
    if let Some((_, name)) = tag.raw.key.rsplit_once(':') {
        return (name.into(), raw);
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
    (name.into(), value)
}
