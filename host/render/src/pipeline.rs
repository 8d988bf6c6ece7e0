//! Moves audio from a reader through a rack to a sink, on one core or several.

use baton_engine::Rack;
use baton_files::{Findings, Reader, StreamInfo};

use crate::Warning;
use crate::ahead::{Producer, ahead};
use crate::error::Result;
use crate::output::Sink;
use crate::step::silent_byte;
use crate::tail::{Tail, Trimmer};

/// Samples in a piece: few enough to stay in cache from the read to the write.
const PIECE_SAMPLES: usize = 16_384;
/// A piece that costs no system call and no change of thread may be small enough for the first cache.
const LONE_PIECE_SAMPLES: usize = 2048;
/// More parts than this gain less than their threads cost.
const MAX_PARTS: usize = 16;
/// Under this length, finding where to cut a rack takes longer than the cut saves.
const MIN_FRAMES_TO_SPREAD: u64 = 32_768;

#[derive(Default)]
struct Piece {
    planes: Vec<Vec<f32>>,
    /// How many of its frames came from the reader, before the silence that flushes the rack.
    input_frames: usize,
    findings: Option<Findings>,
}

impl Piece {
    fn frames(&self) -> usize {
        self.planes[0].len()
    }
}

fn resize(planes: &mut Vec<Vec<f32>>, channels: usize, frames: usize) {
    planes.resize_with(channels, Vec::new);
    planes
        .iter_mut()
        .for_each(|plane| plane.resize(frames, 0.0));
}

/// Renders all of `reader`, with the rack's latency removed and its tail added. `advance` hears
/// of each batch of input frames.
pub(crate) fn process(
    reader: Reader,
    rack: Rack,
    tail: Tail,
    jobs: usize,
    sink: Sink,
    advance: &dyn Fn(u64) -> Result<()>,
) -> Result<(Findings, Option<Warning>)> {
    let format = rack.input_format();
    let mut trimmer = Trimmer::new(tail, &rack);
    let frames = reader.info().frames.unwrap_or(u64::MAX);
    let jobs = if frames >= MIN_FRAMES_TO_SPREAD {
        jobs
    } else {
        1
    };
    let spread = |producer| {
        if jobs > 1 {
            ahead(producer)
        } else {
            Ok(producer)
        }
    };

    let piece_samples = if jobs > 1 || reader.info().container != StreamInfo::MEMORY {
        PIECE_SAMPLES
    } else {
        LONE_PIECE_SAMPLES
    };
    let piece_frames = (piece_samples / format.channels).next_multiple_of(format.block);
    let mut next = spread(feed(reader, piece_frames, trimmer.silence_needed()))?;
    for part in rack.into_pipeline(jobs.min(MAX_PARTS)) {
        next = spread(through(part, next))?;
    }
    let (mut piece, mut findings) = (Piece::default(), Findings::default());
    loop {
        next(&mut piece)?;
        findings = piece.findings.take().unwrap_or(findings);
        advance(piece.input_frames as u64)?;
        if piece.frames() == 0 || !trimmer.pass(&piece.planes, piece.input_frames, sink)? {
            return Ok((findings, trimmer.warning()));
        }
    }
}

/// The reader's frames, then `silence` more.
fn feed(reader: Reader, piece_frames: usize, mut silence: u64) -> Producer<Piece> {
    let channels = reader.spec().channels;
    let mut reader = Some(reader);
    Box::new(move |piece| {
        resize(&mut piece.planes, channels, piece_frames);
        let read = reader
            .as_mut()
            .map_or(Ok(0), |reader| reader.read(&mut piece.planes))?;
        piece.input_frames = read;
        if read < piece_frames {
            piece.findings = reader.take().map(|mut reader| reader.findings());
            let added = silence.min((piece_frames - read) as u64);
            silence -= added;
            resize(&mut piece.planes, channels, read);
            resize(&mut piece.planes, channels, read + added as usize);
        }
        Ok(())
    })
}

fn through(mut rack: Rack, mut upstream: Producer<Piece>) -> Producer<Piece> {
    let mut input = Piece::default();
    Box::new(move |piece| {
        upstream(&mut input)?;
        resize(
            &mut piece.planes,
            rack.output_format().channels,
            input.frames(),
        );
        rack.process(&input.planes, &mut piece.planes);
        (piece.input_frames, piece.findings) = (input.input_frames, input.findings.take());
        rack.take_fault().map_or(Ok(()), |fault| Err(fault.into()))
    })
}

/// Hands on all of `reader` as stored, then `silence` frames more.
pub(crate) fn copy(
    mut reader: Reader,
    mut silence: u64,
    jobs: usize,
    sink: &mut dyn FnMut(&[u8]) -> Result<()>,
    advance: &dyn Fn(u64) -> Result<()>,
) -> Result<Findings> {
    let (format, channels) = (reader.info().format, reader.spec().channels);
    let (piece_frames, frame_bytes) = (PIECE_SAMPLES / channels, channels * format.bytes());
    let mut next: Producer<(Vec<u8>, Option<Findings>)> = Box::new(move |(pcm, findings)| {
        let frames = reader.read_pcm(piece_frames, pcm)?;
        *findings = (frames < piece_frames).then(|| reader.findings());
        Ok(())
    });
    if jobs > 1 {
        next = ahead(next)?;
    }
    let mut piece = Default::default();
    let findings = loop {
        next(&mut piece)?;
        sink(&piece.0)?;
        advance((piece.0.len() / frame_bytes) as u64)?;
        if let Some(findings) = piece.1.take() {
            break findings;
        }
    };
    while let frames @ 1.. = silence.min(piece_frames as u64) {
        sink(&vec![silent_byte(format); frames as usize * frame_bytes])?;
        silence -= frames;
        advance(0)?;
    }
    Ok(findings)
}
