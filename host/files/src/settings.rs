//! What kind of file to write.

use std::path::Path;

use crate::error::{Error, Result};
use crate::{SampleFormat, Spec};

/// A kind of output file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Container {
    /// WAV, which becomes RF64 past 4 GB.
    Wav,
    /// FLAC.
    Flac,
    /// Interleaved little-endian samples, with no header.
    Raw,
}

impl Container {
    /// The container that `path`'s extension names: WAV if it has none.
    pub fn for_path(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        Ok(match &*extension.to_ascii_lowercase() {
            "" | "wav" | "wave" | "bwf" => Self::Wav,
            "flac" => Self::Flac,
            "raw" | "pcm" => Self::Raw,
            _ => return Err(Error::Extension(path.into())),
        })
    }

    /// Fails if it cannot hold `format`.
    #[doc(hidden)]
    pub fn check(self, format: SampleFormat) -> Result<()> {
        if self == Self::Flac && format.bits() > 24 {
            let container = "FLAC";
            return Err(Error::Format { container, format });
        }
        Ok(())
    }

    #[doc(hidden)]
    pub fn extension(self) -> &'static str {
        match self {
            Self::Wav => "wav",
            Self::Flac => "flac",
            Self::Raw => "raw",
        }
    }
}

/// What to write.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct WriterSettings {
    /// The kind of file.
    pub container: Container,
    /// The rate and the channel count.
    pub spec: Spec,
    /// How samples are stored.
    pub format: SampleFormat,
    /// Whether to add TPDF dither when rounding to 24 bits or fewer.
    pub dither: bool,
    /// Whether a channel goes without dither for as long as none of its samples needs rounding.
    #[doc(hidden)]
    pub spare_exact: bool,
    /// Whether to replace an existing file.
    pub replace: bool,
    /// A bound on the length, if there is one. A small WAV file then gets the classic header.
    #[doc(hidden)]
    pub max_frames: Option<u64>,
}

impl WriterSettings {
    /// Settings that neither dither nor replace.
    pub fn new(container: Container, spec: Spec, format: SampleFormat) -> Self {
        Self {
            container,
            spec,
            format,
            dither: false,
            spare_exact: false,
            replace: false,
            max_frames: None,
        }
    }
}
