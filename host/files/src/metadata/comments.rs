//! Vorbis comments and picture blocks, as FLAC and Ogg hold them.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};

use super::tags::{MAX_TAGS, TIME_REFERENCE};
use super::{Metadata, Picture, Speakers};

const CHANNEL_MASK: &str = "WAVEFORMATEXTENSIBLE_CHANNEL_MASK";
const PICTURE: &str = "METADATA_BLOCK_PICTURE";

/// Takes a field from the start of `rest`: four bytes of length, then that many.
fn counted<'a>(rest: &mut &'a [u8], number: fn([u8; 4]) -> u32) -> Option<&'a [u8]> {
    let (&length, after) = rest.split_first_chunk()?;
    let field;
    (field, *rest) = after.split_at_checked(number(length) as usize)?;
    Some(field)
}

/// Whether a comment holds a chapter's time or name, which a render would make untrue.
fn is_chapter(name: &str) -> bool {
    let number = name.strip_prefix("CHAPTER");
    number.is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()))
}

/// The mask of FLAC without a tag. As in libFLAC and ffmpeg, the surrounds are at the sides.
fn flac_mask(channels: usize) -> u32 {
    match channels {
        5 => 0x607,
        6 => 0x60f,
        _ => Speakers::usual_mask(channels),
    }
}

fn picture(block: &[u8]) -> Option<Picture> {
    let (&[.., kind], mut rest) = block.split_first_chunk::<4>()?;
    let media_type = String::from_utf8_lossy(counted(&mut rest, u32::from_be_bytes)?).into();
    let _description = counted(&mut rest, u32::from_be_bytes)?;
    let data = counted(&mut rest.get(16..)?, u32::from_be_bytes)?.to_vec();
    Some(Picture {
        kind,
        media_type,
        data,
    })
}

impl Picture {
    pub(crate) fn to_block(&self) -> Vec<u8> {
        let counted = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
        let mut block = u32::from(self.kind).to_be_bytes().to_vec();
        block.extend(counted(self.media_type.as_bytes()));
        // No description; width, height, depth and palette size unstated.
        block.extend([0; 20]);
        block.extend(counted(&self.data));
        block
    }
}

impl Metadata {
    /// Takes as much of a block of comments as can be read.
    pub(crate) fn add_comments(&mut self, mut block: &[u8]) {
        let _vendor = counted(&mut block, u32::from_le_bytes);
        let (&count, mut rest) = block.split_first_chunk().unwrap_or((&[0; 4], &[]));
        let (mut missing, mut pictures) = (u32::from_le_bytes(count), Vec::new());
        let comments = std::iter::from_fn(|| {
            let left = missing.checked_sub(1)?;
            let comment = counted(&mut rest, u32::from_le_bytes)?;
            missing = left;
            Some(String::from_utf8_lossy(comment))
        });
        self.add_tags(comments.filter_map(|comment| {
            let (name, value) = comment.split_once('=')?;
            let name = name.to_ascii_uppercase();
            if name == PICTURE {
                pictures.push(STANDARD_NO_PAD.decode(value.trim_end_matches('=')));
                return None;
            }
            (!is_chapter(&name)).then(|| (name, value.into()))
        }));
        // A count that is too high loses nothing.
        if missing > 0 && rest.len() > 4 && self.tags.len() < MAX_TAGS {
            self.warn("some damaged tags were dropped");
        }
        for block in pictures {
            self.add_picture(&block.unwrap_or_default());
        }
    }

    pub(crate) fn add_picture(&mut self, block: &[u8]) {
        match picture(block) {
            Some(picture) => self.pictures.push(picture),
            None => self.warn("a damaged picture was dropped"),
        }
    }

    /// The layout of a FLAC stream: by its tag, unless that names more channels than there are.
    pub(crate) fn take_flac_speakers(&mut self, channels: usize) -> Speakers {
        let text = self.take_tag(CHANNEL_MASK);
        match text.and_then(|text| u32::from_str_radix(text.trim().get(2..)?, 16).ok()) {
            Some(mask) if mask.count_ones() as usize <= channels => Speakers::Mask(mask),
            _ if channels > 2 => Speakers::Mask(flac_mask(channels)),
            _ => Speakers::Unknown,
        }
    }

    /// The names and values for Vorbis or Opus, which hold pictures among them.
    pub(crate) fn ogg_comments(&self) -> impl Iterator<Item = (&str, String)> {
        // libvorbis takes C strings.
        let tags = (self.tags.iter().filter(|(name, _)| name != CHANNEL_MASK))
            .map(|(name, value)| (&**name, value.replace('\0', " ")));
        let pictures = self.pictures.iter();
        tags.chain(pictures.map(|picture| (PICTURE, STANDARD.encode(picture.to_block()))))
    }

    /// The tags for a FLAC file of `channels` channels, with what other tools look for there.
    pub(crate) fn vorbis_comments(&self, channels: usize) -> Vec<String> {
        let tags = self.tags.iter().filter(|(name, _)| name != CHANNEL_MASK);
        let mut comments: Vec<_> = tags
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        comments.extend(
            self.time_reference()
                .map(|frames| format!("{TIME_REFERENCE}={frames}")),
        );
        let mask = match self.speakers {
            Speakers::Unknown => return comments,
            Speakers::Mask(mask) => mask,
            // B-format is for no speaker.
            _ => 0,
        };
        // Decoders disagree on whether the usual surrounds are at the side or the back.
        if mask != flac_mask(channels) || matches!(channels, 5 | 6) {
            comments.push(format!("{CHANNEL_MASK}={mask:#06x}"));
        }
        comments
    }
}
