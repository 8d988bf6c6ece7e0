//! A file or a pipe, with look-ahead, so that a format can be told by its content.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Result, ensure};
use symphonia::core::io::MediaSource;

/// Bytes to decode. Reads are unbuffered: sample data is read in bulk.
pub(crate) struct Input {
    source: Box<dyn MediaSource>,
    /// Known only if the source can seek.
    length: Option<u64>,
    position: u64,
    peeked: Vec<u8>,
}

impl Input {
    /// Opens `path`, or stdin for `-`.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let mut file = if path == Path::new("-") {
            ensure!(
                !io::stdin().is_terminal(),
                "stdin is a terminal: pipe audio in, or name a file"
            );
            crate::identity::duplicate(io::stdin())?
        } else {
            File::open(path)?
        };
        let metadata = file.metadata()?;
        ensure!(!metadata.is_dir(), "it is a folder");
        let seekable = metadata.is_file() && file.stream_position()? == 0;
        Ok(Self::new(file, seekable.then_some(metadata.len())))
    }

    /// Without a `length`, the source is treated as a pipe.
    pub(crate) fn new(source: impl MediaSource + 'static, length: Option<u64>) -> Self {
        Self {
            source: Box::new(source),
            length,
            position: 0,
            peeked: Vec::new(),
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
    pub(crate) fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        let missing = count.saturating_sub(self.peeked.len()) as u64;
        (&mut self.source)
            .take(missing)
            .read_to_end(&mut self.peeked)?;
        Ok(&self.peeked[..count.min(self.peeked.len())])
    }

    /// Changes bytes that were peeked at. The input is a pipe from then on, since a seek would
    /// undo the change.
    pub(crate) fn alter_peeked(&mut self, at: usize, bytes: &[u8]) {
        self.peeked[at..][..bytes.len()].copy_from_slice(bytes);
        self.treat_as_pipe();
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
            let count = self.peeked.as_slice().read(out)?;
            self.peeked.drain(..count);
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
        self.peeked.clear();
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
