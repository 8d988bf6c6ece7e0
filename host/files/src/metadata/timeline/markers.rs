//! Cue points, their labels and regions, and loops, as WAV's chunks hold them.

use std::collections::HashMap;
use std::ops::Range;

use super::Timeline;
use crate::metadata::{Chunk, MAX_METADATA_BYTES, Metadata};

/// The markers of several files that play in turn.
#[derive(Debug, Default)]
pub struct Markers {
    cues: Vec<u8>,
    labels: Vec<u8>,
    /// The header of the first `smpl` chunk.
    sampler: Vec<u8>,
    loops: Vec<u8>,
    /// The highest identifier so far.
    last_id: u32,
}

impl Markers {
    /// Adds the markers among a file's chunks. The first file's keep their identifiers.
    /// Says whether there was room: it holds as much as one file may.
    pub fn add(&mut self, mut chunks: Vec<Chunk>, timeline: &Timeline) -> bool {
        chunks.retain(is_marker);
        let mut own = Metadata {
            chunks,
            ..Metadata::default()
        };
        own.retime(timeline);
        let held = self.cues.len() + self.labels.len() + self.loops.len();
        if held > MAX_METADATA_BYTES {
            return own.chunks.is_empty();
        }
        let first_id = if held == 0 {
            0
        } else {
            self.last_id.wrapping_add(1)
        };
        let mut renumbered = |entry: &[u8]| {
            let (mut entry, id) = (entry.to_vec(), first_id.wrapping_add(get(entry, 0) as u32));
            self.last_id = self.last_id.max(id);
            set(&mut entry, 0, id);
            entry
        };
        for chunk in own.chunks {
            let records = |from: usize| chunk.data.get(from..).unwrap_or_default().chunks_exact(24);
            match &chunk.id {
                b"cue " => self.cues.extend(records(4).flat_map(&mut renumbered)),
                b"smpl" if chunk.data.len() >= 36 => {
                    let loops = records(36).take(get(&chunk.data, 28) as usize);
                    self.loops.extend(loops.flat_map(&mut renumbered));
                    if self.sampler.is_empty() {
                        self.sampler = chunk.data[..36].into();
                    }
                }
                b"LIST" => {
                    for (id, body) in chunk
                        .entries()
                        .into_iter()
                        .filter(|(_, body)| body.len() >= 4)
                    {
                        self.labels
                            .extend(Chunk::new(&id, renumbered(&chunk.data[body])).to_bytes());
                    }
                }
                _ => {}
            }
        }
        true
    }

    /// One chunk for each kind that there is.
    pub fn into_chunks(mut self) -> Vec<Chunk> {
        let mut chunks = Vec::new();
        if !self.cues.is_empty() {
            let count = (self.cues.len() as u32 / 24).to_le_bytes();
            chunks.push(Chunk::new(b"cue ", [&count[..], &self.cues].concat()));
        }
        if !self.labels.is_empty() {
            chunks.push(Chunk::new(b"LIST", [&b"adtl"[..], &self.labels].concat()));
        }
        if !self.sampler.is_empty() {
            set(&mut self.sampler, 28, self.loops.len() as u32 / 24);
            // No vendor's data follows.
            set(&mut self.sampler, 32, 0);
            chunks.push(Chunk::new(b"smpl", [self.sampler, self.loops].concat()));
        }
        chunks
    }
}

impl Metadata {
    /// Removes the chunks that [`Markers`] takes, and says whether there were any.
    pub fn forget_markers(&mut self) -> bool {
        self.chunks.extract_if(.., |chunk| is_marker(chunk)).count() > 0
    }
}

fn is_marker(chunk: &Chunk) -> bool {
    matches!(&chunk.id, b"cue " | b"smpl") || chunk.is_list_of(b"adtl")
}

fn get(data: &[u8], at: usize) -> u64 {
    u32::from_le_bytes([data[at], data[at + 1], data[at + 2], data[at + 3]]).into()
}

fn set(data: &mut [u8], at: usize, value: u32) {
    data[at..at + 4].copy_from_slice(&value.to_le_bytes());
}

/// Where an input frame lands, if it is in the excerpt and a chunk can say so.
fn place(timeline: &Timeline, frame: u64) -> Option<u32> {
    (timeline.point(frame).try_into().ok()).filter(|_| timeline.holds(frame))
}

/// Where a region lands, without what lies past the excerpt.
fn place_region(timeline: &Timeline, frame: u64, length: u64) -> Range<u64> {
    let last = timeline
        .start
        .saturating_add(timeline.length.unwrap_or(u64::MAX));
    timeline.span(frame..(frame + length).min(last))
}

/// The length of each cue point that starts a region, by its identifier.
pub(super) fn regions(chunks: &[Chunk]) -> HashMap<u64, u64> {
    let mut lengths = HashMap::new();
    for list in chunks.iter().filter(|chunk| chunk.is_list_of(b"adtl")) {
        for (id, body) in list.entries() {
            if &id == b"ltxt" && body.len() >= 8 {
                lengths.insert(get(&list.data, body.start), get(&list.data, body.start + 4));
            }
        }
    }
    lengths
}

/// Notes the input frame of each cue point that stays, by its identifier.
pub(super) fn move_cues(
    data: &mut Vec<u8>,
    timeline: &Timeline,
    regions: &HashMap<u64, u64>,
    kept: &mut HashMap<u64, u64>,
) {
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
        if let Some(mut placed) = place(timeline, frame) {
            // Played backwards, a region starts at its other end.
            if let Some(&length @ 1..) = regions.get(&get(&point, 0)) {
                placed = place_region(timeline, frame, length).start as u32;
            }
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

pub(super) fn move_labels(list: &mut Chunk, timeline: &Timeline, cues: &HashMap<u64, u64>) {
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
            let region = place_region(timeline, frame, get(&entry.data, 4));
            let length = region.end - region.start;
            set(&mut entry.data, 4, length.try_into().unwrap_or(u32::MAX));
        }
        moved.extend(entry.to_bytes());
    }
    list.data = moved;
}

pub(super) fn move_loops(data: &mut Vec<u8>, timeline: &Timeline) {
    let Some((header, rest)) = data.split_at_checked(36) else {
        return;
    };
    let count = (get(header, 28) as usize).min(rest.len() / 24);
    let (loops, vendor_data) = rest.split_at(24 * count);
    let mut moved = header.to_vec();
    for mut entry in loops.as_chunks::<24>().0.iter().copied() {
        // A loop's last frame is inclusive: what scales is the boundary after it.
        let (start, end) = (get(&entry, 8), get(&entry, 12) + 1);
        let placed = timeline.span(start..end.max(start));
        if let (Ok(first), Ok(after)) = (u32::try_from(placed.start), u32::try_from(placed.end))
            && timeline.holds(start)
            && timeline.holds(end)
        {
            set(&mut entry, 8, first);
            set(&mut entry, 12, after.saturating_sub(1).max(first));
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
pub(super) fn move_cart_timers(data: &mut [u8], timeline: &Timeline) {
    for timer in data
        .get_mut(684..748)
        .unwrap_or_default()
        .as_chunks_mut::<8>()
        .0
    {
        // A timer that has no use is no position.
        match place(timeline, get(timer, 4)).filter(|_| get(timer, 0) != 0) {
            Some(frame) => set(timer, 4, frame),
            None => timer.fill(0),
        }
    }
}
