//! Several inputs as one stream.

use std::collections::VecDeque;
use std::path::Path;

use baton_engine::Speakers;
use baton_files::anyhow::{self, ensure};
use baton_files::identity::Sources;
use baton_files::metadata::{Markers, Metadata, Timeline};
use baton_files::{Decoder, Findings, Reader, SampleFormat, Spec, StreamInfo, rescale};

use super::remix;
use crate::error::{Error, Result};
use crate::options::{CROSSFADE_SECONDS, check_time};
use crate::spool::{crossfade, store};
use crate::step::{PIECE, Pieces};
use crate::{Options, Time};

/// Opens an input by its index.
type Open = Box<dyn FnMut(usize) -> Result<Reader> + Send>;

pub(crate) struct Joined {
    pub(crate) reader: Reader,
    pub(crate) sources: Sources,
    /// The format that holds every input's own samples.
    pub(crate) stored: SampleFormat,
    /// Whether cue points will come with the reader's findings, once their places are known.
    pub(crate) has_markers: bool,
}

/// What a first look at an input tells.
struct Part {
    name: String,
    /// Without its metadata.
    info: StreamInfo,
    speakers: Speakers,
    /// Only what cannot be opened twice stays open.
    reader: Option<Reader>,
}

/// Looks at every input, so that one that does not fit fails before anything is written.
pub(crate) fn join(
    count: usize,
    mut open: Open,
    overlap: Time,
    options: &Options,
) -> Result<Joined> {
    let (mut parts, mut sources) = (Vec::new(), Sources::default());
    let (mut first, mut has_markers) = (None, false);
    for index in 0..count {
        let mut reader = open(index)?;
        let mut info = reader.info().clone();
        let mut metadata = std::mem::take(&mut info.metadata);
        has_markers |= metadata.forget_markers();
        reader.path().inspect(|path| sources.add_input(path));
        let is_file = (reader.path()).is_some_and(|path| path != Path::new("-") && path.is_file());
        if is_file && reader.read_pcm(1, &mut Vec::new())? == 0 {
            return Err(Error::Join(empty(reader.name())));
        }
        parts.push(Part {
            name: reader.name().into(),
            info,
            speakers: metadata.speakers,
            reader: (!is_file).then_some(reader),
        });
        first.get_or_insert(metadata);
    }
    let mut metadata = first.ok_or_else(|| Error::Join("there is no input".into()))?;
    let highest = parts.iter().map(|part| part.info.spec.rate).max();
    let rate = options.rate_for(highest.unwrap_or_default());
    let spec = Spec::new(rate, options.channels.map_or_else(|| channels(&parts), Ok)?)?;
    check_time("a crossfade", overlap, CROSSFADE_SECONDS, rate)?;
    let overlap = if count > 1 { overlap.frames(rate) } else { 0 };

    let mut info = parts[0].info.clone();
    let (mut stored, mut total) = (None, Some(overlap));
    for part in &parts {
        let own = &part.info;
        let frames = own
            .frames
            .map(|frames| rescale(frames, own.spec.rate, rate));
        if own.bounded && frames.is_some_and(|frames| frames < overlap) {
            return Err(Error::Join(too_short(&part.name)));
        }
        total = total
            .zip(frames)
            .map(|(sum, frames)| sum.saturating_add(frames).saturating_sub(overlap));
        let format = own.stored_format();
        stored = Some(wider(format, stored.unwrap_or(format)));
        let is_computed = own.spec.rate != rate || own.spec.channels > spec.channels || overlap > 0;
        info.format = wider(
            info.format,
            if is_computed {
                SampleFormat::F64
            } else {
                own.format
            },
        );
        info.bounded &= own.bounded;
        info.lossy &= own.lossy;
    }
    let mut findings = Findings::default();
    let timeline = Timeline::new(info.spec.rate, rate);
    if let dropped @ [_, ..] = &metadata.retime(&timeline)[..] {
        findings
            .warnings
            .push(crate::Warning::MetadataDropped(dropped.into()).to_string());
    }
    if info.spec.channels != spec.channels {
        metadata.forget_channels();
    }
    metadata.forget_loudness();
    (info.spec, info.frames, info.metadata) = (spec, total, metadata);
    let chain = Chain {
        open,
        waiting: parts.into_iter().map(|part| part.reader).collect(),
        index: 0,
        playing: None,
        spec,
        format: info.format,
        overlap: overlap as usize,
        held: VecDeque::new(),
        length: overlap,
        markers: Markers::default(),
        findings,
    };
    let decoder = Box::new(Served(chain, Pieces::default()));
    Ok(Joined {
        stored: stored.unwrap_or(info.format),
        reader: Reader::new("the joined input".into(), info, decoder),
        sources,
        has_markers,
    })
}

fn empty(name: &str) -> String {
    format!("{name} has no audio")
}

fn too_short(name: &str) -> String {
    format!("{name} is shorter than the crossfade")
}

/// The count that all have, or stereo for mono beside it.
fn channels(parts: &[Part]) -> Result<usize> {
    let count = |part: &Part| part.info.spec.channels;
    let widest = (parts.iter().rev().max_by_key(|part| count(part))).expect("there is a part");
    // 5.1 has its surrounds at the back or at the sides, as its writer likes.
    let layout = |part: &Part| {
        let places: Vec<_> = part.speakers.places(count(part)).collect();
        let has_sides_only = places.iter().all(|place| place & 0x30 == 0);
        let behind = |place: u32| {
            if has_sides_only && place & 0x600 != 0 {
                place >> 5
            } else {
                place
            }
        };
        Vec::from_iter(places.into_iter().map(behind))
    };
    let fits = |part: &&Part| count(widest) <= 2 || layout(part) == layout(widest);
    match parts.iter().find(|part| !fits(part)) {
        None => Ok(count(widest)),
        Some(other) => Err(Error::Channels {
            names: [widest.name.clone(), other.name.clone()],
            counts: [count(widest), count(other)],
        }),
    }
}

/// The narrowest format that holds every sample of both.
fn wider(a: SampleFormat, b: SampleFormat) -> SampleFormat {
    match (a, b) {
        _ if a.bits() > b.bits() || a == b => a,
        _ if a.bits() < b.bits() => b,
        _ => SampleFormat::F64,
    }
}

struct Playing {
    reader: Reader,
    metadata: Metadata,
    timeline: Timeline,
}

struct Chain {
    open: Open,
    waiting: VecDeque<Option<Reader>>,
    /// How many inputs have begun.
    index: usize,
    playing: Option<Playing>,
    spec: Spec,
    format: SampleFormat,
    overlap: usize,
    /// The latest samples, which the next input may fade in over.
    held: VecDeque<f64>,
    /// The frames so far, with those that are held.
    length: u64,
    markers: Markers,
    findings: Findings,
}

impl Chain {
    fn next(&mut self, pcm: &mut Vec<u8>) -> anyhow::Result<bool> {
        let Some(playing) = &mut self.playing else {
            let Some(kept) = self.waiting.pop_front() else {
                self.release(PIECE * self.spec.channels, pcm);
                return Ok(!self.held.is_empty());
            };
            self.playing = Some(self.begin(kept)?);
            return Ok(true);
        };
        let frames;
        if self.overlap == 0 && playing.reader.info().format == self.format {
            frames = playing.reader.read_pcm(PIECE, pcm)?;
        } else {
            let mut piece = vec![0.0; PIECE * self.spec.channels];
            frames = playing.reader.read_interleaved(&mut piece)?;
            self.held.extend(&piece[..frames * self.spec.channels]);
            self.release(frames * self.spec.channels, pcm);
        }
        self.length += frames as u64;
        if let Some(ended) = self.playing.take_if(|_| frames < PIECE) {
            self.end(ended)?;
        }
        Ok(true)
    }

    fn release(&mut self, count: usize, pcm: &mut Vec<u8>) {
        let count = count.min(self.held.len());
        pcm.resize(count * self.format.bytes(), 0);
        for (out, sample) in pcm
            .chunks_exact_mut(self.format.bytes())
            .zip(self.held.drain(..count))
        {
            store(sample, self.format, out);
        }
    }

    /// Opens the next input, and takes as much of it as the crossfade holds.
    fn begin(&mut self, kept: Option<Reader>) -> anyhow::Result<Playing> {
        let reader = kept.map_or_else(|| (self.open)(self.index), Ok)?;
        self.index += 1;
        let mut timeline = Timeline::new(reader.spec().rate, self.spec.rate);
        timeline.lead = self.length - self.overlap as u64;
        let metadata = reader.info().metadata.clone();
        let mut reader = remix(reader, self.spec.channels)?.resampled(self.spec.rate)?;
        let mut head = vec![0.0; self.overlap * self.spec.channels];
        let frames = reader.read_interleaved(&mut head)?;
        ensure!(frames == self.overlap, too_short(reader.name()));
        if self.index == 1 {
            self.held = head.into();
        } else {
            let tail = self.held.make_contiguous();
            crossfade(tail, &head, self.spec.channels, 0, self.overlap as u64);
        }
        Ok(Playing {
            reader,
            metadata,
            timeline,
        })
    }

    fn end(&mut self, mut ended: Playing) -> anyhow::Result<()> {
        let (findings, name) = (ended.reader.findings(), ended.reader.name());
        ensure!(self.length > ended.timeline.lead, empty(name));
        let mut warnings = findings.warnings;
        ended.metadata.adopt_chunks(findings.late_chunks);
        if !self.markers.add(ended.metadata.chunks, &ended.timeline) {
            warnings.push("its cue points were dropped: there is more than 64 MiB of them".into());
        }
        let named = warnings.iter().map(|warning| format!("{name}: {warning}"));
        self.findings.warnings.extend(named);
        Ok(())
    }
}

struct Served(Chain, Pieces);

impl Decoder for Served {
    fn read(&mut self, out: &mut [u8]) -> anyhow::Result<usize> {
        self.1.fill(out, |pcm| self.0.next(pcm))
    }

    fn findings(&mut self) -> Findings {
        // An excerpt may end before the input does.
        if let Some(playing) = self.0.playing.take() {
            let _ = self.0.end(playing);
        }
        let mut findings = std::mem::take(&mut self.0.findings);
        findings.late_chunks = std::mem::take(&mut self.0.markers).into_chunks();
        findings
    }
}
