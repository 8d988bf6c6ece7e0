//! Why audio cannot be read or written.

use std::io;
use std::path::PathBuf;

use crate::SampleFormat;

/// Why audio cannot be read or written. A `name` is a path, or `stdin` or `stdout`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum Error {
    /// The system refused to read.
    #[error("cannot read {name}")]
    #[non_exhaustive]
    Read { name: String, source: io::Error },
    /// The input is damaged beyond use, or outside baton's limits.
    #[error("cannot read {name}: {reason}")]
    #[non_exhaustive]
    Unreadable { name: String, reason: String },
    /// The input is in no format that baton decodes. Another program may be able to convert it.
    #[error("cannot read {name}: {reason}")]
    #[non_exhaustive]
    Unsupported { name: String, reason: String },
    /// The output cannot be created or written. A closed pipe is [`io::ErrorKind::BrokenPipe`].
    #[error("cannot write {name}")]
    #[non_exhaustive]
    Write { name: String, source: io::Error },
    /// The output exists, and replacing it was not asked for.
    #[error("cannot write {}: it exists", .0.display())]
    Exists(PathBuf),
    /// The output is a folder, or its name ends as a folder's does.
    #[error("cannot write {}: it {} a folder: name a file", path.display(), if *exists { "is" } else { "names" })]
    #[non_exhaustive]
    Folder { path: PathBuf, exists: bool },
    /// The output is the input, under whatever name.
    #[error("{} is the input itself: choose another output", .0.display())]
    SameFile(PathBuf),
    /// The output is another file that the job reads, such as a rack file or an impulse response.
    #[error("cannot write {}: the rack reads it{}: choose another output", path.display(), if path == read_as { String::new() } else { format!(" as {}", read_as.display()) })]
    #[non_exhaustive]
    InUse { path: PathBuf, read_as: PathBuf },
    /// The output's extension names no [`Container`](crate::Container).
    #[error("baton writes .wav, .flac, .mp3, .opus, .ogg and .raw, and through ffmpeg .m4a, .mp4, .mov, .mkv and .webm, not .{}", .0.extension().unwrap_or_default().display())]
    Extension(PathBuf),
    /// The container cannot hold samples of this format.
    #[error("{container} cannot hold {format}")]
    #[non_exhaustive]
    Format {
        container: &'static str,
        format: SampleFormat,
    },
    /// A channel count outside baton's limits.
    #[error("{0} channels: baton takes 1 to 64")]
    Channels(usize),
    /// A sample rate outside baton's limits.
    #[error("a rate of {0} Hz: baton takes 8 to 768 kHz")]
    Rate(u32),
    /// A buffer does not hold whole frames of this many channels.
    #[error("the buffer does not hold the same number of samples for each of {0} channels")]
    Ragged(usize),
    /// Any other request that cannot be met. The text says why.
    #[error("{0}")]
    Invalid(String),
}

/// For code that fails in no other way.
pub(crate) type Result<T> = std::result::Result<T, Error>;
