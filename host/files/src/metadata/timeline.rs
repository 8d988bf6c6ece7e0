//! Moves timecode, cue points and loops when a render takes an excerpt or changes the rate.

use std::collections::HashMap;

use super::tags::TIME_REFERENCE;
use super::{Chunk, Metadata};
use crate::spec::rescale;

const BEXT_TIME: std::ops::Range<usize> = 338..346;

/// Chunks that count no frames, or only in terms of cue points.
const TIMELESS: [&[u8; 4]; 13] = [
    b"LIST", b"id3 ", b"ID3 ", b"inst", b"acid", b"umid", b"DISP", b"CSET", b"_PMX", b"axml",
    b"chna", b"afsp", b"dbmd",
];

/// How the output's frames relate to the input's.
#[derive(Clone, Copy, Debug)]
pub struct Timeline {
    /// The input frame at which the output starts.
    pub start: u64,
    /// The excerpt's length in input frames.
    pub length: Option<u64>,
    pub from_rate: u32,
    pub to_rate: u32,
}

impl Timeline {
    fn scale(&self, frames: u64) -> u64 {
        rescale(frames, self.from_rate, self.to_rate)
    }

    /// Where an input frame lands, if it is in the excerpt.
    fn place(&self, frame: u64) -> Option<u32> {
        let frame = frame.checked_sub(self.start)?;
        let inside = self.length.is_none_or(|length| frame <= length);
        self.scale(frame).try_into().ok().filter(|_| inside)
    }

    /// The time of day of the output's first frame, given that of the input's.
    fn time_of_day(&self, frames: u64) -> u64 {
        self.scale(frames.saturating_add(self.start))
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

    /// Moves every position. Returns the names of the chunks that had to go, since they may hold
    /// positions that we do not know how to move.
    pub fn retime(&mut self, timeline: &Timeline) -> Vec<String> {
        let moves = timeline.start > 0 || timeline.from_rate != timeline.to_rate;
        if !moves && timeline.length.is_none() {
            return Vec::new();
        }
        let mut cues = HashMap::new();
        for chunk in self.chunks.iter_mut().filter(|chunk| &chunk.id == b"cue ") {
            move_cues(&mut chunk.data, timeline, &mut cues);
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
        self.tags.retain_mut(|(name, value)| {
            let moved = match (name.as_str(), value.parse()) {
                (TIME_REFERENCE, Ok(frames)) => Some(timeline.time_of_day(frames)),
                ("LOOPSTART" | "LOOPEND", Ok(frame)) => timeline.place(frame).map(u64::from),
                ("LOOPLENGTH", Ok(frames)) => Some(timeline.scale(frames)),
                _ => return true,
            };
            moved.map(|moved| *value = moved.to_string()).is_some()
        });
        if self.tags != before {
            self.chunks.retain(|chunk| !chunk.holds_tags());
        }
    }
}

fn get(data: &[u8], at: usize) -> u64 {
    u32::from_le_bytes([data[at], data[at + 1], data[at + 2], data[at + 3]]).into()
}

fn set(data: &mut [u8], at: usize, value: u32) {
    data[at..at + 4].copy_from_slice(&value.to_le_bytes());
}

/// Notes the input frame of each cue point that stays, by its identifier.
fn move_cues(data: &mut Vec<u8>, timeline: &Timeline, kept: &mut HashMap<u64, u64>) {
    let mut moved = vec![0; 4];
    for mut point in data
        .get(4..)
        .unwrap_or_default()
        .as_chunks::<24>()
        .0
        .iter()
        .copied()
    {
        let frame = get(&point, 20);
        if let Some(placed) = timeline.place(frame) {
            kept.insert(get(&point, 0), frame);
            // The play-order position repeats the frame, where it is used at all.
            if get(&point, 4) == frame {
                set(&mut point, 4, placed);
            }
            set(&mut point, 20, placed);
            moved.extend(point);
        }
    }
    let count = (moved.len() / 24) as u32;
    set(&mut moved, 0, count);
    *data = moved;
}

fn move_labels(list: &mut Chunk, timeline: &Timeline, cues: &HashMap<u64, u64>) {
    let mut moved = b"adtl".to_vec();
    for (id, body) in list
        .entries()
        .into_iter()
        .filter(|(_, body)| body.len() >= 4)
    {
        let mut entry = Chunk::new(&id, list.data[body].to_vec());
        let Some(&frame) = cues.get(&get(&entry.data, 0)) else {
            continue;
        };
        if &id == b"ltxt" && entry.data.len() >= 8 {
            let start = frame - timeline.start;
            let end = (start + get(&entry.data, 4)).min(timeline.length.unwrap_or(u64::MAX));
            let length = timeline.scale(end) - timeline.scale(start);
            set(&mut entry.data, 4, length.try_into().unwrap_or(u32::MAX));
        }
        moved.extend(entry.to_bytes());
    }
    list.data = moved;
}

fn move_loops(data: &mut Vec<u8>, timeline: &Timeline) {
    let Some((header, rest)) = data.split_at_checked(36) else {
        return;
    };
    let count = (get(header, 28) as usize).min(rest.len() / 24);
    let (loops, vendor_data) = rest.split_at(24 * count);
    let mut moved = header.to_vec();
    for mut entry in loops.as_chunks::<24>().0.iter().copied() {
        // A loop's last frame is inclusive: what scales is the boundary after it.
        let (start, end) = (get(&entry, 8), get(&entry, 12) + 1);
        if let (Some(start), Some(end)) = (timeline.place(start), timeline.place(end)) {
            set(&mut entry, 8, start);
            set(&mut entry, 12, end.saturating_sub(1).max(start));
            moved.extend(entry);
        }
    }
    let count = ((moved.len() - 36) / 24) as u32;
    set(&mut moved, 28, count);
    if timeline.from_rate != timeline.to_rate {
        set(
            &mut moved,
            8,
            (1e9 / f64::from(timeline.to_rate)).round() as u32,
        );
    }
    moved.extend(vendor_data);
    *data = moved;
}

/// AES46 has eight timers, each a four-letter use and a frame.
fn move_cart_timers(data: &mut [u8], timeline: &Timeline) {
    for timer in data
        .get_mut(684..748)
        .unwrap_or_default()
        .as_chunks_mut::<8>()
        .0
    {
        match timeline.place(get(timer, 4)) {
            Some(frame) => set(timer, 4, frame),
            None => timer.fill(0),
        }
    }
}

/// Edits the numbers in place, so that the rest of the document stays as its writer left it.
fn move_ixml(xml: &mut Vec<u8>, timeline: &Timeline) {
    let Timeline {
        from_rate, to_rate, ..
    } = *timeline;
    // A pulled-up recording counts its timestamp at a rate of its own.
    let mut stamp_rate = from_rate;
    edit_numbers(xml, "TIMESTAMP_SAMPLE_RATE", |rate| {
        stamp_rate = rate
            .try_into()
            .ok()
            .filter(|&rate| rate > 0)
            .unwrap_or(from_rate);
        timeline.scale(rate)
    });
    edit_numbers(xml, "FILE_SAMPLE_RATE", |rate| timeline.scale(rate));
    let start = rescale(timeline.start, from_rate, stamp_rate);
    let stamp = |frames: u64| rescale(frames.saturating_add(start), from_rate, to_rate);
    edit_pair(
        xml,
        "TIMESTAMP_SAMPLES_SINCE_MIDNIGHT",
        ["_HI", "_LO"],
        stamp,
    );
    edit_pair(xml, "BWF_TIME_REFERENCE", ["_HIGH", "_LOW"], |n| {
        timeline.time_of_day(n)
    });
    edit_numbers(xml, "SYNC_POINT_EVENT_DURATION", |frames| {
        timeline.scale(frames)
    });

    let mut edited = Vec::new();
    let mut rest = &xml[..];
    while let Some(inside) = element(rest, "SYNC_POINT") {
        let mut point = rest[inside.clone()].to_vec();
        let kind = element(&point, "SYNC_POINT_TYPE");
        let is_absolute = kind.is_some_and(|kind| point[kind].trim_ascii() == b"ABSOLUTE");
        let start = if is_absolute { 0 } else { timeline.start };
        edit_pair(&mut point, "SYNC_POINT", ["_HIGH", "_LOW"], |frame| {
            timeline.scale(frame.saturating_sub(start))
        });
        edited.extend([&rest[..inside.start], &point].concat());
        rest = &rest[inside.end..];
    }
    edited.extend(rest);
    *xml = edited;
}

/// Where the content of the first element called `name` is.
fn element(xml: &[u8], name: &str) -> Option<std::ops::Range<usize>> {
    let find = |text: &[u8], tag: &str| text.windows(tag.len()).position(|w| w == tag.as_bytes());
    let start = find(xml, &format!("<{name}>"))? + name.len() + 2;
    Some(start..start + find(&xml[start..], &format!("</{name}>"))?)
}

fn number(text: &[u8]) -> Option<u64> {
    str::from_utf8(text).ok()?.trim().parse().ok()
}

fn edit_numbers(xml: &mut Vec<u8>, name: &str, mut edit: impl FnMut(u64) -> u64) {
    let mut edited = Vec::new();
    let mut rest = &xml[..];
    while let Some(inside) = element(rest, name) {
        let change = number(&rest[inside.clone()]).map(|old| (old, edit(old)));
        match change.filter(|(old, new)| old != new) {
            Some((_, new)) => {
                edited.extend([&rest[..inside.start], new.to_string().as_bytes()].concat())
            }
            None => edited.extend(&rest[..inside.end]),
        }
        rest = &rest[inside.end..];
    }
    edited.extend(rest);
    *xml = edited;
}

/// Edits a 64-bit number that is written as two halves.
fn edit_pair(xml: &mut Vec<u8>, stem: &str, halves: [&str; 2], edit: impl Fn(u64) -> u64) {
    let [high, low] = halves.map(|half| format!("{stem}{half}"));
    let read = |name: &str| number(&xml[element(xml, name)?]);
    if let Some(low_half) = read(&low) {
        let new = edit((read(&high).unwrap_or(0) << 32).saturating_add(low_half));
        edit_numbers(xml, &high, |_| new >> 32);
        edit_numbers(xml, &low, |_| new & 0xffff_ffff);
    }
}
