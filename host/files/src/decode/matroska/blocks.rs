//! Finds one track's blocks among the clusters, and takes them apart into packets.

use std::io;

use super::ebml::{self, Element, HEADER_BYTES, Header};
use super::ids::*;
use crate::decode::big_endian;
use crate::decode::search::{Format, skip_slack};
use crate::input::Input;

/// No block of audio comes near this.
const MAX_BLOCK_BYTES: u64 = 16 << 20;

pub(super) struct Block {
    /// In the segment's ticks.
    pub(super) time: i64,
    pub(super) packets: Vec<Vec<u8>>,
    /// Nanoseconds at its end that are not to be heard.
    pub(super) padding: u64,
}

#[derive(Default)]
pub(super) struct Blocks {
    pub(super) track: u64,
    /// Where the segment ends, if it says.
    pub(super) end: Option<u64>,
    cluster_end: Option<u64>,
    cluster_time: i64,
    /// Bytes that made no sense, since this was last cleared.
    pub(super) skipped: u64,
    /// Whether the input ended within a cluster.
    pub(super) is_cut: bool,
    /// Bytes after the segment.
    pub(super) slack: u64,
}

impl Blocks {
    /// Clusters are entered rather than read, so it does not matter if they have no size.
    pub(super) fn next(&mut self, input: &mut Input) -> io::Result<Option<Block>> {
        loop {
            let (at, head) = (input.position(), input.peek(HEADER_BYTES)?);
            self.cluster_end.take_if(|&mut end| end <= at);
            if head.is_empty() || Format::by_signature(head).is_some() {
                self.is_cut |= self.cluster_end.is_some();
                return Ok(None);
            }
            let header = Header::parse(head).filter(|header| {
                let end = header.size.map(|size| at + header.length as u64 + size);
                end.zip(self.cluster_end)
                    .is_none_or(|(end, limit)| end <= limit)
            });
            match header.map(|header| (header.id, header.size, header.length)) {
                Some((CLUSTER, size, length)) => {
                    input.consume(length);
                    self.cluster_end = size.map(|size| input.position() + size);
                }
                Some((TIMESTAMP, Some(size @ ..=8), length)) => {
                    input.consume(length);
                    let bytes = input.read_up_to(size)?;
                    self.cluster_time = big_endian(&bytes, 0, bytes.len()).unwrap_or(0) as i64;
                }
                Some((id @ (SIMPLE_BLOCK | BLOCK_GROUP), Some(size), length)) => {
                    input.consume(length);
                    if let Some(block) = self.block(input, id, size)? {
                        return Ok(Some(block));
                    }
                }
                Some((
                    VOID | CRC | POSITION | PREV_SIZE | SILENT_TRACKS | CUES | TAGS | CHAPTERS
                    | ATTACHMENTS | SEEK_HEAD | INFO | TRACKS,
                    Some(size),
                    length,
                )) => drop(input.skip(length as u64 + size)?),
                _ if self.end.is_some_and(|end| end <= at) => {
                    self.slack = skip_slack(input)?;
                    return Ok(None);
                }
                _ => self.find_cluster(input)?,
            }
        }
    }

    fn block(&mut self, input: &mut Input, id: u32, size: u64) -> io::Result<Option<Block>> {
        let head = input.peek(HEADER_BYTES + 8)?;
        let start = match Header::parse(head) {
            _ if id == SIMPLE_BLOCK => Some(0),
            inner => inner
                .filter(|inner| inner.id == BLOCK)
                .map(|inner| inner.length),
        };
        let track = start.and_then(|start| ebml::number(&head[start..]));
        if track.is_some_and(|(track, _)| track != self.track) || size > MAX_BLOCK_BYTES {
            self.is_cut |= input.skip(size)? < size;
            return Ok(None);
        }
        let body = input.read_up_to(size)?;
        if (body.len() as u64) < size {
            self.is_cut = true;
            return Ok(None);
        }
        let (bytes, padding) = match Element(&body) {
            group if id == BLOCK_GROUP => {
                let padding = group
                    .find(DISCARD_PADDING)
                    .filter(|it| it.0.first() < Some(&0x80));
                (
                    group.find(BLOCK).map_or(&[][..], |block| block.0),
                    padding.and_then(|_| group.unsigned(DISCARD_PADDING)),
                )
            }
            block => (block.0, None),
        };
        let parsed = ebml::number(bytes).and_then(|(track, width)| {
            let (&[high, low, flags], laced) = bytes[width..].split_first_chunk()?;
            let block = Block {
                time: (self.cluster_time).saturating_add(i16::from_be_bytes([high, low]).into()),
                packets: unlace(laced, flags >> 1 & 3)?,
                padding: padding.unwrap_or(0),
            };
            Some((track == self.track).then_some(block))
        });
        self.skipped += if parsed.is_none() { size } else { 0 };
        Ok(parsed.flatten())
    }

    /// Only a cluster's id is long enough to be searched for.
    fn find_cluster(&mut self, input: &mut Input) -> io::Result<()> {
        const STRIDE: usize = 32 << 10;
        self.skipped += input.skip(1)?;
        loop {
            let bytes = input.peek(STRIDE + 3)?;
            let found = memchr::memmem::find(bytes, &CLUSTER.to_be_bytes());
            let skipped = input.skip(found.unwrap_or(STRIDE) as u64)?;
            self.skipped += skipped;
            if found.is_some() || skipped == 0 {
                self.is_cut |= found.is_none();
                self.cluster_end = None;
                return Ok(());
            }
        }
    }
}

pub(super) const XIPH_LACING: u8 = 1;
const FIXED_LACING: u8 = 2;

/// The packets that share a block. The last takes what the others leave.
pub(super) fn unlace(bytes: &[u8], lacing: u8) -> Option<Vec<Vec<u8>>> {
    if lacing == 0 {
        return Some(vec![bytes.into()]);
    }
    let (&others, mut rest) = bytes.split_first()?;
    let mut sizes: Vec<usize> = Vec::new();
    for _ in 0..others {
        let (size, width) = match lacing {
            XIPH_LACING => {
                let full = rest.iter().position(|&byte| byte < 255)?;
                (255 * full + usize::from(rest[full]), full + 1)
            }
            FIXED_LACING => (rest.len() / (usize::from(others) + 1), 0),
            // After the first size, each is a signed step.
            _ => {
                let (number, width) = ebml::number(rest)?;
                let size = sizes.last().map_or(Some(number), |&last| {
                    (last as u64 + number + 1).checked_sub(1 << (7 * width - 1))
                });
                (
                    size.filter(|&size| size <= MAX_BLOCK_BYTES)? as usize,
                    width,
                )
            }
        };
        sizes.push(size);
        rest = &rest[width..];
    }
    let packets = sizes
        .iter()
        .map(|&size| rest.split_off(..size).map(Vec::from));
    let mut packets: Vec<_> = packets.collect::<Option<_>>()?;
    packets.push(rest.into());
    Some(packets)
}
