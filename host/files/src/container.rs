//! The kinds of file that baton writes, and what each can hold.

use std::path::Path;

use baton_effects::limits;

use crate::error::{Error, Result};
use crate::{SampleFormat, Spec};

const MP3_RATES: [u32; 9] = [
    8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000,
];
const AAC_RATES: [u32; 12] = [
    8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000, 64_000, 88_200, 96_000,
];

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
    /// MP3.
    Mp3,
    /// Opus in Ogg.
    Opus,
    /// Vorbis in Ogg.
    #[cfg_attr(feature = "clap", value(alias = "ogg"))]
    Vorbis,
    /// AAC in MP4, with no video. Needs ffmpeg.
    M4a,
    /// MP4 video, with AAC. Needs ffmpeg.
    Mp4,
    /// QuickTime video, with PCM. Needs ffmpeg.
    Mov,
    /// Matroska video, with FLAC. Needs ffmpeg.
    Mkv,
    /// WebM video, with Opus. Needs ffmpeg.
    Webm,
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
            "mp3" => Self::Mp3,
            "opus" => Self::Opus,
            "ogg" | "oga" => Self::Vorbis,
            "m4a" | "m4b" => Self::M4a,
            "mp4" | "m4v" => Self::Mp4,
            "mov" => Self::Mov,
            "mkv" => Self::Mkv,
            "webm" => Self::Webm,
            _ => return Err(Error::Extension(path.into())),
        })
    }

    /// Whether its codec is a perceptual one, which has a bitrate and no sample format.
    #[doc(hidden)]
    pub fn is_lossy(self) -> bool {
        !matches!(
            self,
            Self::Wav | Self::Flac | Self::Raw | Self::Mov | Self::Mkv
        )
    }

    /// Whether it takes the input's picture along.
    #[doc(hidden)]
    pub fn takes_video(self) -> bool {
        matches!(self, Self::Mp4 | Self::Mov | Self::Mkv | Self::Webm)
    }

    /// The rate to write audio of `rate` at: that rate, or the nearest that the codec has.
    #[doc(hidden)]
    pub fn rate_for(self, rate: u32) -> u32 {
        let rates: &[u32] = match self {
            Self::Mp3 => &MP3_RATES,
            Self::M4a | Self::Mp4 => &AAC_RATES,
            Self::Opus | Self::Webm => &[48_000],
            // libvorbis has no settings for more.
            Self::Vorbis if rate > 192_000 => &[192_000],
            _ => &[],
        };
        let nearest = rates.iter().min_by_key(|known| known.abs_diff(rate));
        *nearest.unwrap_or(&rate)
    }

    #[doc(hidden)]
    pub fn most_channels(self) -> usize {
        match self {
            Self::Wav | Self::Raw | Self::Mov => limits::CHANNELS,
            Self::Mp3 => 2,
            _ => 8,
        }
    }

    /// Fails if it cannot hold `format`.
    #[doc(hidden)]
    pub fn check(self, format: SampleFormat) -> Result<()> {
        if matches!(self, Self::Flac | Self::Mkv) && format.bits() > 24 {
            let container = "FLAC";
            return Err(Error::Format { container, format });
        }
        Ok(())
    }

    /// Fails if it cannot hold audio of `spec`, or has no use for a `bitrate`.
    pub(crate) fn check_stream(self, spec: Spec, bitrate: Option<u32>) -> Result<()> {
        let Spec { rate, channels } = spec.checked()?;
        let (codec, most, nearest) = (self.codec(), self.most_channels(), self.rate_for(rate));
        Err(Error::Invalid(if channels > most {
            format!("{codec} holds up to {most} channels, not {channels}: write WAV")
        } else if nearest != rate {
            format!("{codec} cannot have a rate of {rate} Hz: convert to {nearest} Hz")
        } else if bitrate.is_some() && !self.is_lossy() {
            let extension = self.extension();
            format!("the {codec} in a .{extension} file is lossless, and takes no bitrate")
        } else {
            return Ok(());
        }))
    }

    pub(crate) fn codec(self) -> &'static str {
        match self {
            Self::Wav | Self::Raw | Self::Mov => "PCM",
            Self::Flac | Self::Mkv => "FLAC",
            Self::Mp3 => "MP3",
            Self::Opus | Self::Webm => "Opus",
            Self::Vorbis => "Vorbis",
            Self::M4a | Self::Mp4 => "AAC",
        }
    }

    #[doc(hidden)]
    pub fn extension(self) -> &'static str {
        match self {
            Self::Wav => "wav",
            Self::Flac => "flac",
            Self::Raw => "raw",
            Self::Mp3 => "mp3",
            Self::Opus => "opus",
            Self::Vorbis => "ogg",
            Self::M4a => "m4a",
            Self::Mp4 => "mp4",
            Self::Mov => "mov",
            Self::Mkv => "mkv",
            Self::Webm => "webm",
        }
    }
}
