//! How the audio that a rack names reaches it.

use std::error::Error;
use std::fmt;
use std::path::Path;

use baton_effects::{Clip, Recording};
use hound::{SampleFormat, WavReader};

/// Reads the audio files that a rack names: impulse responses, side-chain keys and files to add.
pub trait Loader: fmt::Debug + Send + Sync {
    /// Reads a whole file, unless it has more than `most_samples` over all its channels. Whatever
    /// is added to `warnings` is shown at the place that names the file.
    fn load(
        &self,
        path: &Path,
        most_samples: usize,
        warnings: &mut Vec<String>,
    ) -> Result<Clip, LoadError>;

    /// Checks a file that is played from start to end, if it is better left on the disk than loaded.
    #[doc(hidden)]
    fn stream(
        &self,
        _: &Path,
        _warnings: &mut Vec<String>,
    ) -> Result<Option<Recording>, LoadError> {
        Ok(None)
    }
}

/// Why a [`Loader`] gives no audio.
#[derive(Debug)]
#[non_exhaustive]
pub enum LoadError {
    /// The file has more samples than were allowed.
    TooLong,
    /// Anything else. It is shown as it is, so it names the file.
    Unreadable(Box<dyn Error + Send + Sync>),
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLong => f.write_str("it would take the rack past 4 GiB of memory"),
            Self::Unreadable(error) => error.fmt(f),
        }
    }
}

impl Error for LoadError {}

/// The default loader: WAV of 8 to 32 bits, or of 32-bit floats.
#[derive(Debug)]
pub(crate) struct WavLoader;

impl Loader for WavLoader {
    fn load(
        &self,
        path: &Path,
        most_samples: usize,
        _: &mut Vec<String>,
    ) -> Result<Clip, LoadError> {
        let unreadable = |error: hound::Error| {
            let fix = "save it as WAV of up to 32 bits, or give the parser a loader for its format";
            LoadError::Unreadable(format!("cannot read {}: {error}; {fix}", path.display()).into())
        };
        let mut reader = WavReader::open(path).map_err(unreadable)?;
        if reader.len() as usize > most_samples {
            return Err(LoadError::TooLong);
        }
        let spec = reader.spec();
        let step = (1.0 - f32::from(spec.bits_per_sample)).exp2();
        let samples: Box<dyn Iterator<Item = hound::Result<f32>>> = match spec.sample_format {
            SampleFormat::Float => Box::new(reader.samples()),
            SampleFormat::Int => {
                Box::new((reader.samples::<i32>()).map(|sample| Ok(sample? as f32 * step)))
            }
        };
        let mut channels = vec![Vec::new(); spec.channels.into()];
        for (sample, channel) in samples.zip((0..channels.len()).cycle()) {
            channels[channel].push(sample.map_err(unreadable)?);
        }
        Ok(Clip::new(spec.sample_rate, channels))
    }
}
