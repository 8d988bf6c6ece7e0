//! A file or a pipe, with look-ahead, so that a format can be told by its content.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use symphonia::core::io::MediaSource;

use crate::replay::Replay;

const READ_AHEAD: usize = 64 << 10;

/// Bytes to decode. Only a peek fills the buffer: plain samples are read in bulk, past it.
pub(crate) struct Input {
    source: Box<dyn MediaSource>,
    /// Known only if the source can seek.
    length: Option<u64>,
    position: u64,
    buffer: Vec<u8>,
    /// The part of `buffer` that was peeked at and not yet consumed.
    peeked: Range<usize>,
    /// Whether a peek has met the end.
    exhausted: bool,
}

impl Input {
    /// Opens `path`, or stdin for `-`.
    pub(crate) fn open(path: &Path) -> Result<(Self, Replay)> {
        let mut file = if path == Path::new("-") {
            ensure!(
                !io::stdin().is_terminal(),
                "stdin is a terminal: pipe audio in, or name a file"
            );
            crate::stdout::duplicate(io::stdin())?
        } else {
            File::open(path)?
        };
        let metadata = crate::stdout::metadata(&file)?;
        ensure!(
            !metadata.as_ref().is_some_and(|it| it.is_dir()),
            "it is a folder"
        );
        let seekable = metadata.is_some() && file.stream_position()? == 0;
        let (replay, source) = Replay::start(file, seekable)?;
        let length = metadata.filter(|_| seekable).map(|it| it.len());
        Ok((Self::new(source, length), replay))
    }

    /// Without a `length`, the source is treated as a pipe.
    pub(crate) fn new(source: impl MediaSource + 'static, length: Option<u64>) -> Self {
        Self {
            source: Box::new(source),
            length,
            position: 0,
            buffer: Vec::new(),
            peeked: 0..0,
            exhausted: false,
        }
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    /// The bytes left, unless this is a pipe.
    pub(crate) fn remaining(&self) -> Option<u64> {
        Some(self.length?.saturating_sub(self.position))
    }

    /// The next `count` bytes, fewer at the end, without consuming them.
    #[inline]
    pub(crate) fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        if self.peeked.len() < count && !self.exhausted {
            self.read_ahead(count)?;
        }
        Ok(&self.buffer[self.peeked.start..][..count.min(self.peeked.len())])
    }

    fn read_ahead(&mut self, count: usize) -> io::Result<()> {
        self.buffer.copy_within(self.peeked.clone(), 0);
        self.peeked = 0..self.peeked.len();
        while self.peeked.end < count && !self.exhausted {
            let room = self.peeked.end..self.peeked.end + READ_AHEAD;
            self.buffer.resize(room.end.max(self.buffer.len()), 0);
            match self.source.read(&mut self.buffer[room]) {
                Ok(0) => self.exhausted = true,
                Ok(count) => self.peeked.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Passes over `count` bytes that were peeked at.
    pub(crate) fn consume(&mut self, count: usize) {
        assert!(count <= self.peeked.len());
        self.peeked.start += count;
        self.position += count as u64;
    }

    /// The last `count` bytes of a file, or nothing of a pipe.
    pub(crate) fn tail(&mut self, count: u64) -> io::Result<Vec<u8>> {
        let Some(length) = self.length else {
            return Ok(Vec::new());
        };
        let position = self.position;
        self.seek(SeekFrom::Start(length.saturating_sub(count)))?;
        let bytes = self.read_up_to(count)?;
        self.seek(SeekFrom::Start(position))?;
        Ok(bytes)
    }

    pub(crate) fn treat_as_pipe(&mut self) {
        self.length = None;
    }

    /// Reads `count` bytes, fewer at the end. Memory follows what is there, not what is claimed.
    pub(crate) fn read_up_to(&mut self, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.take(count).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Fills `out`, unless the end comes first.
    pub(crate) fn fill(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < out.len() {
            match self.read(&mut out[filled..]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(filled)
    }

    /// Passes over `count` bytes, fewer at the end, and says how many.
    pub(crate) fn skip(&mut self, count: u64) -> io::Result<u64> {
        if count <= self.peeked.len() as u64 {
            self.consume(count as usize);
            return Ok(count);
        }
        let Some(remaining) = self.remaining() else {
            return io::copy(&mut self.take(count), &mut io::sink());
        };
        let count = count.min(remaining);
        self.seek(SeekFrom::Start(self.position + count))?;
        Ok(count)
    }

    /// Copies the rest of a pipe to a temporary file, for a format that cannot be read in order.
    pub(crate) fn make_seekable(&mut self) -> io::Result<()> {
        if self.length.is_none() {
            let start = self.position;
            let mut spool = tempfile::tempfile()?;
            spool.seek(SeekFrom::Start(start))?;
            let length = start + io::copy(self, &mut spool)?;
            *self = Self::new(spool, Some(length));
            self.seek(SeekFrom::Start(start))?;
        }
        Ok(())
    }
}

impl Read for Input {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = if self.peeked.is_empty() {
            self.source.read(out)?
        } else {
            let count = (&self.buffer[self.peeked.clone()]).read(out)?;
            self.peeked.start += count;
            count
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Input {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let to = match to {
            SeekFrom::Current(by) => SeekFrom::Start(self.position.saturating_add_signed(by)),
            absolute => absolute,
        };
        self.position = self.source.seek(to)?;
        (self.peeked, self.exhausted) = (0..0, false);
        Ok(self.position)
    }
}

impl MediaSource for Input {
    fn is_seekable(&self) -> bool {
        self.length.is_some()
    }

    fn byte_len(&self) -> Option<u64> {
        self.length
    }
}
