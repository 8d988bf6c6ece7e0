//! Why a render fails.

use std::io;
use std::path::PathBuf;

use baton_engine::Fault;
use baton_files::SampleFormat;
use baton_language::Diagnostic;

/// Why a render failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum Error {
    /// The input cannot be read or the output cannot be written.
    #[error(transparent)]
    Audio(#[from] baton_files::Error),
    /// The rack cannot be built for this input.
    #[error(transparent)]
    Rack(#[from] Diagnostic),
    /// A stage failed.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// The options, or a rack that was built elsewhere, do not fit. The text says why.
    #[error("{0}")]
    Invalid(String),
    /// The excerpt starts after the input ends.
    #[error("cannot start at {start_seconds:.3} s: {name} is only {length_seconds:.3} s long")]
    #[non_exhaustive]
    StartPastEnd {
        name: String,
        start_seconds: f64,
        length_seconds: f64,
    },
    /// No limiting reaches the loudness. Ask for less, or allow a higher true peak.
    #[error(
        "cannot reach {lufs} LUFS under that true peak: limiting gets to {reached_lufs:.1} LUFS"
    )]
    #[non_exhaustive]
    Loudness { lufs: f64, reached_lufs: f64 },
    /// The inputs cannot be joined. The text says why.
    #[error("cannot join: {0}")]
    Join(String),
    /// Two inputs to join have channels that do not correspond.
    #[error("cannot join: {} has {} channels and {} {}", names[0], counts[0], names[1], if counts[0] == counts[1] { "has them for other speakers".into() } else { format!("has {}", counts[1]) })]
    #[non_exhaustive]
    Channels {
        names: [String; 2],
        counts: [usize; 2],
    },
    /// Silence was to be cut, and there is nothing else.
    #[error("it is all silence, so nothing would be left")]
    AllSilent,
    /// The output takes the input's picture, and this edit would move the sound against it.
    #[error("{0} would put the sound out of step with the picture")]
    OutOfSync(&'static str),
    /// Shaped dither was asked for, and the output's format is too fine for any.
    #[error("the output is {0}, which takes no dither")]
    Undithered(SampleFormat),
    /// The system refused a thread. A render of one job needs none.
    #[error("cannot start a thread")]
    Thread(#[source] io::Error),
    /// Audio that has to wait, for its level or for the end of a tail, has no room on disk.
    #[error("cannot {action} a temporary file")]
    #[non_exhaustive]
    TemporaryFile {
        action: &'static str,
        source: io::Error,
    },
    /// Output that was to stay in memory is too long for it.
    #[error("the output does not fit in memory: render to a file")]
    OutOfMemory,
    /// A failure of baton's own.
    #[error(transparent)]
    Internal(Box<dyn std::error::Error + Send + Sync>),
    #[doc(hidden)]
    #[error("the render was stopped")]
    Stopped,
    #[doc(hidden)]
    #[error("cannot read {}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[doc(hidden)]
    #[error("{}: its output, {}, is there already and is not a file", input.display(), output.display())]
    OutputIsNoFile { input: PathBuf, output: PathBuf },
    #[doc(hidden)]
    #[error("{}: its output, {}, is an input", input.display(), output.display())]
    OutputIsInput { input: PathBuf, output: PathBuf },
    #[doc(hidden)]
    #[error("{}: {} would become {} too: rename one, or render them apart", input.display(), rival.display(), output.display())]
    SharedOutput {
        input: PathBuf,
        rival: PathBuf,
        output: PathBuf,
    },
}

impl Error {
    pub(crate) fn internal(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Internal(cause.into())
    }

    pub(crate) fn temporary_file(action: &'static str) -> impl Fn(io::Error) -> Self {
        move |source| Self::TemporaryFile { action, source }
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
