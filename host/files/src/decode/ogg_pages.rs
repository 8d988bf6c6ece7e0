//! Checks Ogg's pages, and joins their segments into the packets of one stream (RFC 3533).

use std::collections::VecDeque;
use std::io;

use crc::{CRC_32_CKSUM, Crc, Table};

use super::search::resync;
use crate::input::Input;
use crate::metadata::MAX_METADATA_BYTES;

const HEADER_BYTES: usize = 27;
const MAX_PAGE_BYTES: usize = HEADER_BYTES + 255 * 256;
/// Ogg's checksum is the complement of this one.
static CRC: Crc<u32, Table<16>> = Crc::<u32, Table<16>>::new(&CRC_32_CKSUM);

#[derive(Clone, Copy, Default)]
pub(super) struct Page {
    is_continued: bool,
    is_first: bool,
    pub(super) is_last: bool,
    /// The frames up to the end of the last packet that ends here.
    pub(super) granule: i64,
    serial: u32,
    sequence: u32,
    segments: usize,
    length: usize,
}

/// A page, and its body.
pub(super) type WholePage = (Page, Vec<u8>);

impl Page {
    /// The whole page that `bytes` start, damaged or not.
    fn parse(bytes: &[u8]) -> Option<Self> {
        let header = bytes.strip_prefix(b"OggS\0")?.first_chunk::<22>()?;
        let word = |at: usize| Some(u32::from_le_bytes(*header[at..].first_chunk()?));
        let segments = usize::from(header[21]);
        let sizes = bytes[HEADER_BYTES..].get(..segments)?;
        Some(Self {
            is_continued: header[0] & 1 != 0,
            is_first: header[0] & 2 != 0,
            is_last: header[0] & 4 != 0,
            granule: i64::from_le_bytes(*header[1..].first_chunk()?),
            serial: word(9)?,
            sequence: word(13)?,
            segments,
            length: HEADER_BYTES
                + sizes
                    .iter()
                    .map(|&size| 1 + usize::from(size))
                    .sum::<usize>(),
        })
    }

    /// The page at the start of `input` if all of it is there, and whether it is intact.
    fn peek(input: &mut Input) -> io::Result<Option<(Self, bool)>> {
        let Some(page) = Self::parse(input.peek(HEADER_BYTES + 255)?) else {
            return Ok(None);
        };
        let bytes = input.peek(page.length)?;
        let mut digest = CRC.digest();
        for piece in [&bytes[..22], &[0; 4], &bytes[26..]] {
            digest.update(piece);
        }
        let is_intact = (!digest.finalize()).to_le_bytes() == bytes[22..26];
        Ok((bytes.len() == page.length).then_some((page, is_intact)))
    }
}

#[derive(Default)]
pub(super) struct Pages {
    /// The streams that run beside ours.
    others: Vec<u32>,
    /// Our latest page.
    pub(super) page: Page,
    /// The packets that end on it.
    pub(super) packets: VecDeque<Vec<u8>>,
    unfinished: Option<Vec<u8>>,
    /// Whether pages went missing, since this was last cleared.
    pub(super) has_gap: bool,
    /// Bytes that were no page, since this was last cleared.
    pub(super) skipped: u64,
    /// Where the stream ends according to a last page that is damaged.
    pub(super) damaged_end: Option<i64>,
}

impl Pages {
    /// Reads the first page of each stream, and returns them with their packets. The caller sets
    /// `page` to the one to follow.
    pub(super) fn open(input: &mut Input) -> io::Result<(Self, Vec<WholePage>)> {
        let (mut pages, mut firsts) = (Self::default(), Vec::new());
        while let Some((page, true)) = Page::peek(input)?
            && page.is_first
            && pages.others.len() < 256
        {
            firsts.push((
                page,
                input.peek(page.length)?[HEADER_BYTES + page.segments..].to_vec(),
            ));
            pages.others.push(page.serial);
            input.consume(page.length);
        }
        Ok((pages, firsts))
    }

    /// Where the stream ends, if the end of a file tells.
    pub(super) fn last_granule(&self, input: &mut Input) -> io::Result<Option<u64>> {
        let tail = input.tail(MAX_PAGE_BYTES as u64)?;
        let mut pages =
            memchr::memmem::rfind_iter(&tail, b"OggS").filter_map(|at| Page::parse(&tail[at..]));
        let last = pages.find(|page| page.serial == self.page.serial);
        Ok(last.and_then(|page| page.granule.try_into().ok()))
    }

    /// Reads on until there are packets. Says no if the stream ends first.
    pub(super) fn fill(&mut self, input: &mut Input) -> io::Result<bool> {
        while self.packets.is_empty() {
            let mut found = None;
            let gap = resync(input, |input| {
                match Page::peek(input)? {
                    Some((page, true)) if !page.is_first => found = Some(page),
                    Some((page, false)) if page.is_last && page.serial == self.page.serial => {
                        self.damaged_end = Some(page.granule);
                    }
                    _ => {}
                }
                Ok(found.is_some())
            })?;
            self.skipped += gap.bytes;
            let Some(page) = found else {
                return Ok(false);
            };
            if page.serial == self.page.serial {
                self.add(page, input.peek(page.length)?);
            } else if !self.others.contains(&page.serial) {
                self.skipped += page.length as u64;
            }
            input.consume(page.length);
        }
        Ok(true)
    }

    fn add(&mut self, page: Page, bytes: &[u8]) {
        if page.sequence != self.page.sequence.wrapping_add(1) {
            (self.has_gap, self.unfinished) = (true, None);
        }
        if !page.is_continued {
            self.unfinished = Some(Vec::new());
        }
        (self.page, self.damaged_end) = (page, None);
        let (sizes, mut body) = bytes[HEADER_BYTES..].split_at(page.segments);
        for &size in sizes {
            let segment;
            (segment, body) = body.split_at(size.into());
            if let Some(packet) = &mut self.unfinished
                && packet.len() < MAX_METADATA_BYTES
            {
                packet.extend_from_slice(segment);
            }
            if size < 255 {
                self.packets.extend(self.unfinished.replace(Vec::new()));
            }
        }
    }
}
