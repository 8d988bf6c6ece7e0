//! Moves timecode, cue points and loops with the audio that they belong to.

mod ixml;
mod markers;

use std::collections::HashMap;
use std::ops::Range;

use super::tags::TIME_REFERENCE;
use super::{Chunk, Metadata};
use crate::spec::rescale;
use ixml::move_ixml;
pub use markers::Markers;
use markers::{move_cart_timers, move_cues, move_labels, move_loops, regions};

const BEXT_TIME: Range<usize> = 338..346;

/// Chunks that count no frames, or only in terms of cue points.
const TIMELESS: [&[u8; 4]; 13] = [
    b"LIST", b"id3 ", b"ID3 ", b"inst", b"acid", b"umid", b"DISP", b"CSET", b"_PMX", b"axml",
    b"chna", b"afsp", b"dbmd",
];

/// How the output's frames relate to the input's. Each field acts on the result of those above it.
#[derive(Clone, Debug)]
pub struct Timeline {
    /// The input frame at which the excerpt starts.
    pub start: u64,
    /// The excerpt's length in input frames.
    pub length: Option<u64>,
    pub from_rate: u32,
    pub to_rate: u32,
    /// How many times as fast it plays.
    pub pace: f64,
    /// Its length by now, if it plays backwards.
    pub reversed: Option<u64>,
    /// The frames that are put before it.
    pub lead: u64,
    /// What is taken out, in order, each with the frames that are gone by its end.
    cuts: Vec<(Range<u64>, u64)>,
}

impl Timeline {
    /// One that changes only the rate.
    pub fn new(from_rate: u32, to_rate: u32) -> Self {
        Self {
            start: 0,
            length: None,
            from_rate,
            to_rate,
            pace: 1.0,
            reversed: None,
            lead: 0,
            cuts: Vec::new(),
        }
    }

    /// Takes out frames that follow every earlier cut. A point among them moves to the cut.
    pub fn cut(&mut self, frames: Range<u64>) {
        let gone = self.removed() + (frames.end - frames.start);
        self.cuts.push((frames, gone));
    }

    /// How many frames are cut.
    pub fn removed(&self) -> u64 {
        self.cuts.last().map_or(0, |cut| cut.1)
    }

    /// A count of input frames, at the output's rate and pace.
    pub fn stretch(&self, frames: u64) -> u64 {
        if self.pace == 1.0 {
            return self.scale(frames);
        }
        let ratio = f64::from(self.to_rate) / f64::from(self.from_rate) / self.pace;
        (frames as f64 * ratio).round() as u64
    }

    fn scale(&self, frames: u64) -> u64 {
        rescale(frames, self.from_rate, self.to_rate)
    }

    fn is_edited(&self) -> bool {
        self.pace != 1.0 || self.reversed.is_some() || self.lead > 0 || !self.cuts.is_empty()
    }

    fn moves(&self) -> bool {
        self.start > 0 || self.from_rate != self.to_rate || self.is_edited()
    }

    /// Whether an input frame is in the excerpt.
    fn holds(&self, frame: u64) -> bool {
        (frame.checked_sub(self.start)).is_some_and(|at| self.length.is_none_or(|end| at <= end))
    }

    /// Where something `width` frames wide lands that starts at this input frame.
    fn land(&self, frame: u64, width: u64) -> u64 {
        let at = self.stretch(frame.saturating_sub(self.start));
        let mirrored = |length: u64| length.saturating_sub(at).saturating_sub(width);
        let at = self.reversed.map_or(at, mirrored).saturating_add(self.lead);
        let passed = self.cuts.partition_point(|cut| cut.0.start <= at);
        (self.cuts[..passed].last()).map_or(at, |(cut, gone)| at.max(cut.end) - gone)
    }

    /// Where an input frame lands.
    fn point(&self, frame: u64) -> u64 {
        self.land(frame, 1)
    }

    /// Where the frames between two boundaries land.
    fn span(&self, frames: Range<u64>) -> Range<u64> {
        let (start, end) = (self.land(frames.start, 0), self.land(frames.end, 0));
        start.min(end)..start.max(end)
    }

    /// The time of day of the output's first frame, given that of the input's.
    fn time_of_day(&self, frames: u64) -> u64 {
        self.clock(frames, self.from_rate)
    }

    /// The same on a clock that counts `rate` frames in each second of the input.
    fn clock(&self, frames: u64, rate: u32) -> u64 {
        let on_clock = |frames| rescale(frames, self.from_rate, rate);
        let trimmed = self.cuts.first().filter(|cut| cut.0.start == self.lead);
        let trimmed = (trimmed.map_or(0, |cut| cut.1) as f64 * self.pace) as u64;
        self.scale(frames.saturating_add(on_clock(self.start)))
            .saturating_add(on_clock(trimmed))
            .saturating_sub(on_clock(self.lead))
    }
}

impl Metadata {
    /// The broadcast extension's timecode: frames since midnight.
    pub fn time_reference(&self) -> Option<u64> {
        let bext = self.chunks.iter().find(|chunk| &chunk.id == b"bext")?;
        Some(u64::from_le_bytes(
            *bext.data.get(BEXT_TIME)?.first_chunk()?,
        ))
    }

    /// Whether it may hold positions, which a header cannot give until their timeline is known.
    pub fn has_positions(&self) -> bool {
        self.tags.iter().any(|tag| tag.0.starts_with("LOOP"))
            || !self.chunks.iter().all(Chunk::holds_tags)
    }

    /// Moves every position. Returns the names of the chunks that had to go, since they may hold
    /// positions that we do not know how to move.
    pub fn retime(&mut self, timeline: &Timeline) -> Vec<String> {
        let moves = timeline.moves();
        if !moves && timeline.length.is_none() {
            return Vec::new();
        }
        let (regions, mut cues) = (regions(&self.chunks), HashMap::new());
        for chunk in self.chunks.iter_mut().filter(|chunk| &chunk.id == b"cue ") {
            move_cues(&mut chunk.data, timeline, &regions, &mut cues);
        }
        let mut dropped = Vec::new();
        self.chunks.retain_mut(|chunk| {
            match &chunk.id {
                b"cue " => return chunk.data.len() > 4,
                b"LIST" if chunk.is_list_of(b"adtl") => {
                    move_labels(chunk, timeline, &cues);
                    return chunk.data.len() > 4;
                }
                b"smpl" => move_loops(&mut chunk.data, timeline),
                b"iXML" => move_ixml(&mut chunk.data, timeline),
                b"cart" => move_cart_timers(&mut chunk.data, timeline),
                b"bext" => {
                    if let Some(time) = chunk
                        .data
                        .get_mut(BEXT_TIME)
                        .and_then(|t| t.first_chunk_mut())
                    {
                        *time = timeline
                            .time_of_day(u64::from_le_bytes(*time))
                            .to_le_bytes();
                    }
                }
                // It states the tempo.
                b"acid" if timeline.pace != 1.0 => return false,
                id if moves && !TIMELESS.contains(&id) => {
                    dropped.push(id.trim_ascii().escape_ascii().to_string());
                    return false;
                }
                _ => {}
            }
            true
        });
        self.move_tags(timeline);
        dropped
    }

    fn move_tags(&mut self, timeline: &Timeline) {
        let before = self.tags.clone();
        let number = |name: &str| before.iter().find(|tag| tag.0 == name)?.1.parse().ok();
        let start: Option<u64> = number("LOOPSTART");
        let end = number("LOOPEND").or_else(|| start?.checked_add(number("LOOPLENGTH")?));
        let moved_loop = start.zip(end).map(|(start, end)| timeline.span(start..end));
        self.tags.retain_mut(|(name, value)| {
            let moved = match (name.as_str(), value.parse(), &moved_loop) {
                (TIME_REFERENCE, Ok(frames), _) => Some(timeline.time_of_day(frames)),
                ("LOOPSTART" | "LOOPEND", Ok(frame), _) if !timeline.holds(frame) => None,
                ("LOOPSTART", Ok(_), Some(moved)) => Some(moved.start),
                ("LOOPEND", Ok(_), Some(moved)) => Some(moved.end),
                ("LOOPSTART" | "LOOPEND", Ok(frame), _) => Some(timeline.point(frame)),
                ("LOOPLENGTH", Ok(_), Some(moved)) if timeline.is_edited() => {
                    Some(moved.end - moved.start)
                }
                ("LOOPLENGTH", Ok(frames), _) => Some(timeline.stretch(frames)),
                _ => return true,
            };
            moved.map(|moved| *value = moved.to_string()).is_some()
        });
        if self.tags != before {
            self.chunks.retain(|chunk| !chunk.holds_tags());
        }
    }
}
