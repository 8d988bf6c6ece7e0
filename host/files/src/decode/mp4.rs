//! MP4 and QuickTime, whose packets symphonia finds.

use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom};

use anyhow::{Context, Result, ensure};
use symphonia::core::codecs::audio::{AudioCodecParameters, well_known as codecs};
use symphonia::core::errors::Error;
use symphonia::core::formats::FormatReader;
use symphonia::core::io::{MediaSource, MediaSourceStream};
use symphonia::core::packet::Packet;
use symphonia::default::formats::IsoMp4Reader;

use super::codec::{Aac, Alac, Codec, Flac, FlacFormat, Mp3, Opus};
use super::compressed::{self, Container, End, Playout};
use super::mp4_boxes::{Outline, Track, children, find};
use super::mpeg_header::Header;
use super::part::Opened;
use super::{changes_shape, contained, mp4_pcm, unsupported};
use crate::input::Input;
use crate::metadata::Metadata;
use crate::spec::rescale;
use crate::{ffmpeg, track};

/// So many packets of one duration show the rate that they were made at.
const STEADY_PACKETS: u32 = 16;

pub(super) fn open(
    input: &mut Input,
    mut metadata: Metadata,
    wanted: Option<usize>,
) -> Result<Opened> {
    input.make_seekable()?;
    let outline = Outline::read(input)?;
    // Its packets are found by their place in the file.
    ensure!(
        input.position() == 0 && !outline.goes_on,
        "it is an MP4 file joined to other data: render each part by itself"
    );
    ensure!(
        !outline.movie.is_empty(),
        "its MP4 index is missing, or larger than 64 MiB"
    );
    let (mut tracks, boxes) = outline.tracks();
    let chosen = track::choose(&mut tracks, wanted)?;
    let (track, has_picture) = (&boxes[chosen], track::has_picture(&tracks));
    let foreign = || unsupported(format_args!("its audio is {}", tracks[chosen].codec));
    if has_picture && track.is_spliced() && ffmpeg::is_installed() {
        return Err(unsupported("its audio is spliced from several pieces"));
    }
    if contained(|| add_tags(&outline.movie, &mut metadata)).is_err() {
        metadata.warn("its tags are damaged, and were dropped");
    }

    let is_fragmented = find(&outline.movie, &[b"mvex"]).is_some();
    match mp4_pcm::layout(track)? {
        Some(_) if is_fragmented => return Err(unsupported("it is PCM in a fragmented MP4")),
        Some(layout) => return Ok(mp4_pcm::open(input, track, layout, metadata)?.among(tracks)),
        None => {}
    }
    if outline.is_cut {
        // symphonia reads nothing of a box that overruns a file, but all there is of one in a pipe.
        input.treat_as_pipe();
    }
    // A flaw in the tags or in another track must not keep us from the audio.
    let hidden = children(&outline.movie).filter(|child| {
        &child.name == b"udta" || (&child.name == b"trak" && child.at != track.at && !is_fragmented)
    });
    let reader = demuxer(Hiding {
        names: hidden
            .map(|child| outline.movie_start + child.at as u64 + 4)
            .collect(),
        input: std::mem::replace(input, Input::new(Cursor::new([]), None)),
    })
    .map_err(|error| unsupported(format_args!("its MP4 header is unreadable ({error})")))?;
    let found = reader
        .tracks()
        .iter()
        .find(|found| Some(found.id) == track.id());
    let found = found.ok_or_else(foreign)?.clone();
    let params = found
        .codec_params
        .as_ref()
        .and_then(|params| params.audio());
    let mut stream = Mp4 {
        reader,
        track: found.id,
        timescale: found
            .time_base
            .context("its audio track has no timescale")?
            .denom
            .get(),
        first: None,
        is_whole: true,
        pace: Pace::default(),
        keeps_time: has_picture,
        pause: 0,
    };
    stream.first = stream.next_packet()?;
    let first = stream.first.as_ref().map_or(&[][..], |packet| &packet.data);
    let params = params.ok_or_else(foreign)?;
    let mut playout = match track.detail(b"dOps") {
        Some(fields) => {
            let opus = Opus::of_box(fields)?;
            let priming = 0..opus.pre_skip;
            let mut playout = Playout::new(Box::new(opus));
            playout.priming = priming;
            playout
        }
        None => Playout::new(open_codec(params, track, first)?.ok_or_else(foreign)?),
    };
    let shape = playout.shape;
    if shape.codec == "FLAC" {
        metadata.speakers = metadata.take_flac_speakers(shape.spec.channels);
    }

    let itunes = metadata
        .take_itunes_gapless()
        .filter(|_| shape.codec == "AAC");
    let duration = found.duration.map(|ticks| ticks.get());
    let frames = track.trim(duration, itunes, &mut playout);
    Ok(compressed::opened("MP4", frames, metadata, playout, stream).among(tracks))
}

fn demuxer(source: impl MediaSource + 'static) -> Result<IsoMp4Reader<'static>, Error> {
    let stream = MediaSourceStream::new(Box::new(source), Default::default());
    IsoMp4Reader::try_new(stream, Default::default())
}

/// Reads the tags from a file that holds nothing else.
fn add_tags(movie: &[u8], metadata: &mut Metadata) -> Result<()> {
    let boxed =
        |name: &[u8], body: &[u8]| [&(body.len() as u32 + 8).to_be_bytes(), name, body].concat();
    let kept = children(movie).filter(|child| matches!(&child.name, b"mvhd" | b"udta"));
    let kept: Vec<_> = kept
        .flat_map(|child| boxed(&child.name, child.body))
        .collect();
    let file = [
        boxed(b"ftyp", b"isom\0\0\0\0"),
        boxed(b"moov", &kept),
        boxed(b"mdat", &[0; 8]),
    ];
    if let Some(revision) = demuxer(Cursor::new(file.concat()))?.metadata().current() {
        metadata.add_revision(revision);
    }
    Ok(())
}

/// The `first` packet knows better than the container's `params`.
fn open_codec(
    params: &AudioCodecParameters,
    track: &Track,
    first: &[u8],
) -> Result<Option<Box<dyn Codec>>> {
    let unversioned = |name| track.detail(name)?.get(4..);
    if let Some(cookie) = unversioned(b"alac") {
        return Ok(Some(Box::new(Alac::new(cookie, unversioned(b"chan"))?)));
    }
    let config = params.extra_data.as_deref().unwrap_or_default();
    Ok(Some(match (params.codec, Header::parse(first)) {
        (codecs::CODEC_ID_AAC, _) => Box::new(Aac::of_config(config, first)?),
        (codecs::CODEC_ID_FLAC, _) => Box::new(Flac::starting_with(
            FlacFormat::of_stream_info(config),
            first,
        )?),
        (codecs::CODEC_ID_MP3, Some(header)) => Box::new(Mp3::new(header, first)?),
        _ => return Ok(None),
    }))
}

/// An input in which some boxes are renamed `free`, so that symphonia passes over them.
struct Hiding {
    input: Input,
    /// Where their names are.
    names: Vec<u64>,
}

impl Read for Hiding {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let start = self.input.position();
        let count = self.input.read(out)?;
        for (at, &letter) in self.names.iter().flat_map(|&name| (name..).zip(b"free")) {
            if (start..start + count as u64).contains(&at) {
                out[(at - start) as usize] = letter;
            }
        }
        Ok(count)
    }
}

impl Seek for Hiding {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.input.seek(to)
    }
}

impl MediaSource for Hiding {
    fn is_seekable(&self) -> bool {
        self.input.is_seekable()
    }

    fn byte_len(&self) -> Option<u64> {
        self.input.byte_len()
    }
}

/// Watches for a change of rate. AAC and ALAC packets do not state theirs, so when tracks are joined
/// without being coded again, only the packets' durations show it.
#[derive(Default)]
struct Pace {
    /// Ticks to a frame: over the first steady run, and at the start of the present one.
    usual: Option<f64>,
    recent: f64,
    packets: u32,
    /// The most frames that a packet has held.
    frames: u64,
}

impl Pace {
    /// Takes each packet's duration, and its `frames`: none if it could not be decoded.
    fn has_changed(&mut self, ticks: u64, frames: u64) -> bool {
        self.frames = self.frames.max(frames);
        let frames = if frames > 0 { frames } else { self.frames };
        if frames == 0 {
            return false;
        }
        let pace = ticks as f64 / frames as f64;
        // Timestamps are rounded, and no two rates are within 5%.
        let is_near = |other: f64| (pace - other).abs() <= 0.04 * other + 1.0 / frames as f64;
        // Where timestamps overlap, a muxer gives each packet one tick.
        if ticks <= 1 || !is_near(self.recent) {
            (self.recent, self.packets) = (pace, 0);
        }
        self.packets = self.packets.saturating_add(1);
        self.packets == STEADY_PACKETS && !is_near(*self.usual.get_or_insert(pace))
    }
}

struct Mp4 {
    reader: IsoMp4Reader<'static>,
    track: u32,
    timescale: u32,
    first: Option<Packet>,
    is_whole: bool,
    pace: Pace,
    /// Whether there is a picture to stay with.
    keeps_time: bool,
    /// By how many frames the latest packet outlasted its audio.
    pause: u64,
}

impl Mp4 {
    fn next_packet(&mut self) -> Result<Option<Packet>> {
        while self.is_whole {
            match self.reader.next_packet() {
                Ok(Some(packet)) if packet.track_id != self.track => {}
                Ok(packet) => return Ok(packet),
                Err(Error::IoError(error)) if error.kind() != ErrorKind::UnexpectedEof => {
                    return Err(error.into());
                }
                Err(_) => self.is_whole = false,
            }
        }
        Ok(None)
    }
}

impl Container for Mp4 {
    fn advance(&mut self, _: &mut Input, playout: &mut Playout) -> Result<Option<End>> {
        let packet = match self.first.take() {
            Some(first) => Some(first),
            None => self.next_packet()?,
        };
        let Some(packet) = packet else {
            return Ok(Some(End {
                rest: 0,
                is_whole: self.is_whole,
            }));
        };
        playout.pause(std::mem::take(&mut self.pause));
        let ticks = packet.dur.get();
        let due = rescale(ticks, self.timescale, playout.shape.spec.rate);
        // Timestamps jitter, but every packet except the last is full.
        let full = self.pace.frames;
        playout.decode(
            &packet.data,
            if full > 0 && due > full / 2 {
                full
            } else {
                due
            },
        )?;
        // A fragmented file draws out its first packet to say that the audio starts late.
        if self.keeps_time && playout.frames() > 0 && playout.position() > 0 {
            self.pause = due.saturating_sub(playout.frames());
        }
        if self.pace.has_changed(ticks, playout.frames()) {
            return Err(changes_shape());
        }
        Ok(None)
    }
}
