//! Tags and cover art that the user sets.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::tags::usual_name;
use super::{Metadata, Picture};
use crate::error::{Error, Result};

/// Short of the 16 MiB that a FLAC block can hold.
const MAX_BYTES: usize = 15 << 20;

impl Metadata {
    /// Replaces every tag of this name, in whatever case. An empty value only removes them. The
    /// value of `cover` is the path of a JPEG or PNG file, which replaces every picture.
    pub fn set_tag(&mut self, key: &str, value: &str) -> Result<()> {
        let refuse = |why| Err(Error::Invalid(format!("cannot set the tag {key:?}: {why}")));
        if key.is_empty() || !key.chars().all(|c| (' '..='}').contains(&c) && c != '=') {
            return refuse("a name is of ASCII letters, digits and signs, without = or ~");
        } else if value.contains('\0') {
            return refuse("its value holds a NUL");
        } else if key.len() + value.len() > MAX_BYTES {
            return refuse("it is longer than 15 MiB");
        }
        let key = key.to_ascii_uppercase();
        if key == "COVER" {
            let cover = (!value.is_empty()).then(|| cover(Path::new(value)));
            self.pictures = Vec::from_iter(cover.transpose()?);
        } else {
            let name = usual_name(&key);
            self.tags.retain(|tag| tag.0 != name && tag.0 != key);
            self.seen.retain(|tag| tag.0 != name);
            self.add_tags([(name.into(), value.into())]);
        }
        self.edited.push(usual_name(&key).into());
        // The writer makes them anew.
        self.chunks.retain(|chunk| !chunk.holds_tags());
        Ok(())
    }
}

fn cover(path: &Path) -> Result<Picture> {
    let (name, mut data) = (path.display().to_string(), Vec::new());
    let read =
        File::open(path).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut data));
    if let Err(source) = read {
        return Err(Error::Read { name, source });
    }
    let reason = match Picture::front_cover(data) {
        Some(picture) if picture.data.len() <= MAX_BYTES => return Ok(picture),
        Some(_) => "a cover may have up to 15 MiB".into(),
        None => "a cover must be a JPEG or PNG file".into(),
    };
    Err(Error::Unreadable { name, reason })
}

impl Picture {
    /// If `data` is a JPEG or PNG file.
    pub(crate) fn front_cover(data: Vec<u8>) -> Option<Self> {
        let media_type = match data[..] {
            [0xff, 0xd8, 0xff, ..] => "image/jpeg",
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            _ => return None,
        };
        Some(Self {
            kind: 3,
            media_type: media_type.into(),
            data,
        })
    }
}
