//! What to write.

use crate::{Container, SampleFormat, Spec};

/// What to write.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct WriterSettings {
    /// The kind of file.
    pub container: Container,
    /// The rate and the channel count.
    pub spec: Spec,
    /// How samples are stored. A lossy codec takes floats, whatever this says.
    pub format: SampleFormat,
    /// Whether to add TPDF dither when rounding to 24 bits or fewer.
    pub dither: bool,
    /// Whether that dither's noise is moved to where the ear hears least of it.
    pub shaped: bool,
    /// Picks the dither's noise. The same seed gives the same file.
    pub seed: u64,
    /// Bits a second for a lossy codec. The default suits the codec, the rate and the channels.
    pub bitrate: Option<u32>,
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
            shaped: false,
            seed: 0,
            bitrate: None,
            spare_exact: false,
            replace: false,
            max_frames: None,
        }
    }
}
