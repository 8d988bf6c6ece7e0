//! What a file carries besides its samples.
//!
//! WAV chunks are kept byte for byte and edited only where a render makes them untrue. Tags from
//! every format meet under their Vorbis comment names.

mod comments;
mod editing;
mod tags;
mod timeline;

use std::collections::HashSet;
use std::path::PathBuf;

pub use baton_engine::Speakers;
pub(super) use tags::{decode_text, usual_name};
pub use timeline::{Markers, Timeline};

/// The most metadata that is held for one file.
pub(super) const MAX_METADATA_BYTES: usize = 64 << 20;

/// A RIFF chunk.
#[derive(Clone, Debug, PartialEq)]
pub struct Chunk {
    pub id: [u8; 4],
    pub data: Vec<u8>,
}

impl Chunk {
    pub(super) fn new(id: &[u8; 4], data: Vec<u8>) -> Self {
        Self { id: *id, data }
    }

    /// With its header and padding.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let size = (self.data.len() as u32).to_le_bytes();
        [&self.id[..], &size, &self.data, &[0][..self.data.len() % 2]].concat()
    }

    /// Padding, and editors' caches of the waveform, which they rebuild.
    pub(super) fn is_filler(id: &[u8; 4]) -> bool {
        const FILLERS: [&[u8; 4]; 13] = [
            b"JUNK", b"junk", b"FLLR", b"PAD ", b"Fake", b"elm1", b"elmo", b"minf", b"PEAK",
            b"levl", b"ovwf", b"LGWV", b"DGDA",
        ];
        FILLERS.contains(&id)
    }

    /// Whether it says something that a writer does not work out for itself.
    fn is_metadata(&self) -> bool {
        const STRUCTURE: [&[u8; 4]; 8] = [
            b"RIFF", b"RF64", b"BW64", b"ds64", b"fmt ", b"fact", b"data", b"MD5 ",
        ];
        !STRUCTURE.contains(&&self.id) && !Self::is_filler(&self.id)
    }

    fn is_id3(&self) -> bool {
        self.id.eq_ignore_ascii_case(b"id3 ")
    }

    fn is_list_of(&self, kind: &[u8; 4]) -> bool {
        &self.id == b"LIST" && self.data.starts_with(kind)
    }

    /// Whether [`Metadata::tags`] has what it says.
    pub(super) fn holds_tags(&self) -> bool {
        self.is_id3() || self.is_list_of(b"INFO")
    }

    /// The name and the place in `data` of each entry of a `LIST`.
    fn entries(&self) -> Vec<([u8; 4], std::ops::Range<usize>)> {
        let mut at = 4;
        let next = || {
            let (&id, rest) = self.data.get(at..)?.split_first_chunk()?;
            let (&size, rest) = rest.split_first_chunk()?;
            let body = at + 8..at + 8 + rest.len().min(u32::from_le_bytes(size) as usize);
            let padded = body.len() % 2 == 1 && self.data.get(body.end) == Some(&0);
            at = body.end + usize::from(padded);
            Some((id, body))
        };
        std::iter::from_fn(next).take(1 << 18).collect()
    }
}

/// The last twelve bytes of the WAV subformat that marks B-format.
pub(super) const B_FORMAT_GUID: &[u8] = b"\x21\x07\xd3\x11\x86\x44\xc8\xc1\xca\x00\x00\x00";

/// Cover art.
#[derive(Clone, Debug)]
pub(super) struct Picture {
    /// ID3's and FLAC's code for what it shows.
    pub(super) kind: u8,
    pub(super) media_type: String,
    pub(super) data: Vec<u8>,
}

/// The moving picture that a stream's audio belongs to. A cover is none.
#[derive(Clone, Debug, Default)]
pub struct Video {
    /// The file that holds it, unless it came through a pipe.
    pub(crate) path: Option<PathBuf>,
    /// Which of that file's audio tracks was read, from 0.
    pub(crate) track: usize,
}

/// Everything that travels from input to output beside the audio.
#[derive(Clone, Debug, Default)]
pub struct Metadata {
    pub speakers: Speakers,
    pub chunks: Vec<Chunk>,
    /// Names in upper case, and values. Includes the tags that `chunks` hold.
    pub tags: Vec<(String, String)>,
    /// A container that takes video gets the picture, and the file's other tracks, copied in.
    pub video: Option<Video>,
    pub(super) pictures: Vec<Picture>,
    /// The names of the tags that were set or removed since they were read.
    pub(super) edited: Vec<String>,
    /// Every tag that was ever added, so that a repeat is found quickly.
    pub(super) seen: HashSet<(String, String)>,
    /// What could not be taken in.
    pub(super) warnings: Vec<String>,
}

impl Metadata {
    pub(super) fn warn(&mut self, warning: &str) {
        if !self.warnings.iter().any(|known| known == warning) {
            self.warnings.push(warning.into());
        }
    }

    /// Takes in a WAV file's chunks, leaving out those that are not metadata.
    pub fn adopt_chunks(&mut self, mut chunks: Vec<Chunk>) {
        chunks.retain(Chunk::is_metadata);
        if !self.tags.is_empty() {
            // A FLAC file's own tags are the ones that its owner has edited.
            chunks.retain(|chunk| !chunk.holds_tags());
        }
        if let Some(id3) = chunks.iter().find(|chunk| chunk.is_id3()) {
            self.add_id3(&id3.data);
        }
        self.add_info(chunks.iter().filter(|chunk| chunk.is_list_of(b"INFO")));
        self.chunks.append(&mut chunks);
        if self.time_reference().is_some() {
            self.take_tag(tags::TIME_REFERENCE);
        }
    }

    /// Drops what describes the channels, for when their number changes.
    pub fn forget_channels(&mut self) {
        self.speakers = Speakers::Unknown;
        self.chunks.retain(|chunk| &chunk.id != b"chna");
    }

    /// Drops measurements of level, which processing makes untrue and players act on.
    pub fn forget_loudness(&mut self) {
        let before = self.edited.len();
        let is_level = |(name, _): &mut (String, String)| {
            name.starts_with("REPLAYGAIN_") || name.starts_with("R128_") || name == "ITUNNORM"
        };
        (self.edited).extend(self.tags.extract_if(.., is_level).map(|(name, _)| name));
        if self.edited.len() > before {
            // The writer makes them anew from the tags that remain.
            self.chunks.retain(|chunk| !chunk.holds_tags());
        }
        for bext in self.chunks.iter_mut().filter(|chunk| &chunk.id == b"bext") {
            if bext.data.len() >= 422 && bext.data[346] >= 2 {
                // EBU Tech 3285 has 0x7fff for a value that was not measured.
                bext.data[412..422].as_chunks_mut().0.fill([0xff, 0x7f]);
            }
        }
    }
}
