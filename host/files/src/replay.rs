//! Keeps hold of an input while it is opened, so that another program can have all of it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use symphonia::core::io::MediaSource;
use tempfile::SpooledTempFile;

/// What has been read, or why that could not be kept.
type Log = Mutex<io::Result<SpooledTempFile>>;

/// Dropping it ends the recording.
pub(crate) struct Replay {
    file: File,
    /// Only a pipe needs one.
    log: Option<Arc<Log>>,
}

/// A source that adds what is read to a log.
pub(crate) struct Recording {
    file: File,
    log: Weak<Log>,
}

impl Replay {
    pub(crate) fn start(file: File, can_seek: bool) -> io::Result<(Self, Recording)> {
        let log =
            (!can_seek).then(|| Arc::new(Mutex::new(Ok(tempfile::spooled_tempfile(1 << 20)))));
        let recording = Recording {
            file: file.try_clone()?,
            log: log.as_ref().map_or_else(Weak::new, Arc::downgrade),
        };
        Ok((Self { file, log }, recording))
    }

    pub(crate) fn can_seek(&self) -> bool {
        self.log.is_none()
    }

    /// The input from its start: what was read already, and the rest.
    pub(crate) fn rewind(mut self) -> io::Result<(SpooledTempFile, File)> {
        let Some(log) = self.log.and_then(Arc::into_inner) else {
            self.file.rewind()?;
            return Ok((tempfile::spooled_tempfile(0), self.file));
        };
        let mut log = log.into_inner().unwrap_or_else(PoisonError::into_inner)?;
        log.rewind()?;
        Ok((log, self.file))
    }
}

impl Read for Recording {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(out)?;
        if let Some(log) = self.log.upgrade() {
            let mut log = log.lock().unwrap_or_else(PoisonError::into_inner);
            if let Ok(Err(error)) = log.as_mut().map(|log| log.write_all(&out[..count])) {
                *log = Err(error);
            }
        }
        Ok(count)
    }
}

impl Seek for Recording {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

/// The `Input` around it answers these itself.
impl MediaSource for Recording {
    fn is_seekable(&self) -> bool {
        false
    }

    fn byte_len(&self) -> Option<u64> {
        None
    }
}
