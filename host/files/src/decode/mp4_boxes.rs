//! What symphonia does not tell of an MP4 file: which track plays, and which part of it.

use std::io::{self, Seek, SeekFrom};

use super::big_endian;
use super::compressed::Playout;
use super::search::{Format, skip_slack};
use crate::Spec;
use crate::input::Input;
use crate::metadata::MAX_METADATA_BYTES;
use crate::spec::rescale;
use crate::track::{self, TrackKind};

/// The first of QuickTime's own codes, from 0.
const QUICKTIME_LANGUAGES: &str = "eng fra deu ita nld swe spa dan por nor heb jpn ara fin ell isl";

/// The outermost boxes.
#[derive(Default)]
pub(super) struct Outline {
    /// The body of the `moov` box, and where in the input it starts.
    pub(super) movie: Vec<u8>,
    pub(super) movie_start: u64,
    /// Whether the last box overruns the file.
    pub(super) is_cut: bool,
    /// Whether another file follows.
    pub(super) goes_on: bool,
}

impl Outline {
    /// Leaves `input` where it was.
    pub(super) fn read(input: &mut Input) -> io::Result<Self> {
        let (mut outline, start) = (Self::default(), input.position());
        while let Some((name, header, size)) = box_header(input.peek(16)?) {
            let is_other = input.position() > start && Format::at(input, 0)?.is_some();
            if is_other
                || (size > input.remaining().unwrap_or(0)
                    && !matches!(&name, b"mdat" | b"moof" | b"moov"))
            {
                break;
            }
            input.skip(header as u64)?;
            if &name == b"moov" && size <= MAX_METADATA_BYTES as u64 {
                outline.movie_start = input.position();
                outline.movie = input.read_up_to(size)?;
            } else {
                outline.is_cut = input.skip(size)? < size;
            }
        }
        // A size of zero means the rest of the file.
        if input.peek(8)? == b"\0\0\0\0mdat" {
            input.skip(u64::MAX)?;
        }
        skip_slack(input)?;
        outline.goes_on = !input.peek(1)?.is_empty();
        input.seek(SeekFrom::Start(start))?;
        Ok(outline)
    }

    /// The tracks of a kind that we list, each with its box.
    pub(super) fn tracks(&self) -> (Vec<track::Track>, Vec<Track<'_>>) {
        let boxes = children(&self.movie).filter(|child| &child.name == b"trak");
        let tracks = boxes.map(|Child { at, body, .. }| Track {
            at,
            body,
            movie: &self.movie,
        });
        tracks
            .filter_map(|track| Some((track.listed()?, track)))
            .unzip()
    }
}

pub(super) struct Track<'a> {
    /// Where its box starts in the movie.
    pub(super) at: usize,
    body: &'a [u8],
    movie: &'a [u8],
}

impl Track<'_> {
    pub(super) fn id(&self) -> Option<u32> {
        after_dates(find(self.body, &[b"tkhd"])?)
    }

    fn listed(&self) -> Option<track::Track> {
        let kind = match find(self.body, &[b"mdia", b"hdlr"])?.get(8..12)? {
            b"soun" => TrackKind::Audio,
            b"vide" => TrackKind::Video,
            b"sbtl" | b"subt" => TrackKind::Subtitles,
            _ => return None,
        };
        let name = self.description().map_or([b'?'; 4], |entry| entry.name);
        let codec = match self.object_type() {
            Some(0x69 | 0x6b) => "MP3".into(),
            Some(0xdd) => "Vorbis".into(),
            Some(0xa9) => "DTS".into(),
            _ => name.escape_ascii().to_string(),
        };
        let header = find(self.body, &[b"mdia", b"mdhd"]);
        let language = header
            .and_then(|header| big_endian(header, 8 + 3 * field_width(header)?, 2))
            .and_then(|code| match code {
                // Three letters of five bits.
                0x400..0x7fff => Some(String::from_iter(
                    [10, 5, 0].map(|shift| char::from(0x60 + (code >> shift & 31) as u8)),
                )),
                _ => QUICKTIME_LANGUAGES
                    .split(' ')
                    .nth(code as usize)
                    .map(String::from),
            });
        let flags = find(self.body, &[b"tkhd"]).and_then(|body| body.get(3));
        let track = track::Track {
            spec: self.spec().filter(|_| kind == TrackKind::Audio),
            is_default: flags.is_some_and(|flags| flags & 1 == 1),
            ..track::Track::new(kind, &codec)
        };
        Some(track.with_language(language))
    }

    /// The codec in an `esds` box, which follows two descriptors' tags and lengths.
    fn object_type(&self) -> Option<u8> {
        let body = |tagged: &[u8]| Some(2 + tagged.get(1..)?.iter().position(|&byte| byte < 0x80)?);
        let stream = self.detail(b"esds")?.get(4..)?;
        let decoder = stream.get(body(stream)? + 3..)?;
        decoder.get(body(decoder)?).copied()
    }

    /// The rate and the channel count by the sample description, which a codec may overrule.
    pub(super) fn spec(&self) -> Option<Spec> {
        let field = |at, width| big_endian(self.description()?.body, at, width);
        let (rate, channels) = match (field(8, 2)?, self.timescale()?) {
            (2, _) => (f64::from_bits(field(32, 8)?).round() as u32, field(40, 4)?),
            // The field is too narrow for it.
            (_, timescale @ (88_200 | 96_000 | 176_400 | 192_000 | 352_800 | 384_000)) => {
                (timescale, field(16, 2)?)
            }
            _ => (field(24, 2)? as u32, field(16, 2)?),
        };
        Spec::new(rate, channels as usize).ok()
    }

    fn timescale(&self) -> Option<u32> {
        after_dates(find(self.body, &[b"mdia", b"mdhd"])?).filter(|&ticks| ticks > 0)
    }

    /// In its own ticks.
    pub(super) fn duration(&self) -> Option<u64> {
        let header = find(self.body, &[b"mdia", b"mdhd"])?;
        let width = field_width(header)?;
        big_endian(header, 8 + 2 * width, width)
    }

    /// Has `playout` leave out what is not meant to be heard, by the edit list unless the start and
    /// length in frames are `known`. `duration` is that of all the packets. Returns the frames left.
    pub(super) fn trim(
        &self,
        duration: Option<u64>,
        known: Option<(u64, Option<u64>)>,
        playout: &mut Playout,
    ) -> Option<u64> {
        let (timescale, rate) = (self.timescale()?, playout.shape.spec.rate);
        let in_frames = |ticks| rescale(ticks, timescale, rate);
        let edit = self.edit(duration.unwrap_or(0));
        let edit = edit.map(|(start, length)| (in_frames(start), length.map(in_frames)));
        let Some((start, length)) = known.or(edit) else {
            return duration.filter(|&ticks| ticks > 0).map(in_frames);
        };
        playout.priming = 0..start;
        playout.padding = length.map_or(0..0, |length| start.saturating_add(length)..u64::MAX);
        playout.declared = length;
        length
    }

    /// The entries of its edit list that play something, and the width of their fields.
    fn edits(&self) -> Option<(impl Iterator<Item = &[u8]>, usize)> {
        let list = find(self.body, &[b"edts", b"elst"])?;
        let width = field_width(list)?;
        // An entry that starts at -1 is a pause.
        let entries = list.get(8..)?.chunks_exact(2 * width + 4);
        Some((entries.filter(move |entry| entry[width] < 0x80), width))
    }

    pub(super) fn is_by_ffmpeg(&self) -> bool {
        find(self.movie, &[b"udta"])
            .is_some_and(|tags| memchr::memmem::find(tags, b"Lavf").is_some())
    }

    /// Whether it plays as several pieces.
    pub(super) fn is_spliced(&self) -> bool {
        self.edits().is_some_and(|(entries, _)| entries.count() > 1)
    }

    /// The start and length of what is meant to be heard, in the track's ticks, if it has just one
    /// edit. Without this, AAC starts 20 to 50 ms late. `duration` is that of all its packets.
    fn edit(&self, duration: u64) -> Option<(u64, Option<u64>)> {
        let (mut entries, width) = self.edits()?;
        let (entry, None) = (entries.next()?, entries.next()) else {
            return None;
        };
        let start = big_endian(entry, width, width)?;
        // The edit's length is in the movie's coarser ticks, so prefer the track's own if they agree.
        let movie = after_dates(find(self.movie, &[b"mvhd"])?).filter(|&ticks| ticks > 0)?;
        let tick = f64::from(self.timescale()?) / f64::from(movie);
        let (edited, rest) = (
            big_endian(entry, 0, width)? as f64 * tick,
            duration.saturating_sub(start),
        );
        let length = if rest as f64 - edited < tick {
            rest
        } else {
            edited.round() as u64
        };
        Some((start, (length > 0).then_some(length)))
    }

    /// A box of its sample table.
    pub(super) fn table(&self, name: &[u8; 4]) -> Option<&[u8]> {
        find(self.body, &[b"mdia", b"minf", b"stbl", name])
    }

    pub(super) fn description(&self) -> Option<Child<'_>> {
        children(self.table(b"stsd")?.get(8..)?).next()
    }

    /// What a box in its sample description holds. QuickTime nests some deeper.
    pub(super) fn detail(&self, name: &[u8; 4]) -> Option<&[u8]> {
        let entry = self.description()?.body;
        let fields = *[28, 44, 64].get(big_endian(entry, 8, 2)? as usize)?;
        let boxes = entry.get(fields..)?;
        find(boxes, &[name]).or_else(|| find(boxes, &[b"wave", name]))
    }
}

/// The number that follows a header's two dates: a track's id, or a timescale.
fn after_dates(header: &[u8]) -> Option<u32> {
    Some(big_endian(header, 4 + 2 * field_width(header)?, 4)? as u32)
}

fn field_width(versioned: &[u8]) -> Option<usize> {
    Some(if *versioned.first()? == 1 { 8 } else { 4 })
}

/// A box's name, the size of its header and the size of its body.
fn box_header(bytes: &[u8]) -> Option<([u8; 4], usize, u64)> {
    let (header, size) = match big_endian(bytes, 0, 4)? {
        1 => (16, big_endian(bytes, 8, 8)?),
        size => (8, size),
    };
    let name = *bytes.get(4..)?.first_chunk()?;
    Some((name, header, size.checked_sub(header as u64)?))
}

pub(super) struct Child<'a> {
    pub(super) name: [u8; 4],
    /// Where its header starts in its parent's body.
    pub(super) at: usize,
    pub(super) body: &'a [u8],
}

pub(super) fn children(bytes: &[u8]) -> impl Iterator<Item = Child<'_>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let at = end;
        let (name, header, size) = box_header(&bytes[at..])?;
        let body = bytes[at + header..].get(..size.try_into().ok()?)?;
        end = at + header + body.len();
        Some(Child { name, at, body })
    })
}

/// The body of the box at `path`.
pub(super) fn find<'a>(bytes: &'a [u8], path: &[&[u8; 4]]) -> Option<&'a [u8]> {
    path.iter().try_fold(bytes, |bytes, &name| {
        Some(children(bytes).find(|child| &child.name == name)?.body)
    })
}
