//! The tracks of a file, and which of them is read.

use anyhow::{Context, Result, bail};

use crate::Spec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrackKind {
    Audio,
    /// A moving picture, and not a cover.
    Video,
    Subtitles,
}

/// What a file's header says of one of its tracks.
#[derive(Clone, Debug)]
pub struct Track {
    pub kind: TrackKind,
    pub codec: String,
    pub spec: Option<Spec>,
    pub language: Option<String>,
    pub title: Option<String>,
    /// Whether a player would pick it.
    pub(crate) is_default: bool,
    /// Whether the stream is this track.
    pub is_read: bool,
}

impl Track {
    /// `codec` is what any container calls it.
    pub(crate) fn new(kind: TrackKind, codec: &str) -> Self {
        Self {
            kind,
            codec: known_name(codec).unwrap_or(codec).into(),
            spec: None,
            language: None,
            title: None,
            is_default: true,
            is_read: false,
        }
    }

    pub(crate) fn with_language(self, language: Option<String>) -> Self {
        let language = language.filter(|code| !code.is_empty() && code != "und");
        Self { language, ..self }
    }
}

/// A codec's usual name, then how its names start in MP4, in Matroska and in ffmpeg.
const CODECS: &[(&str, &[&str])] = &[
    ("AAC", &["mp4a", "A_AAC", "aac"]),
    ("AC-3", &["ac-3", "A_AC3", "ac3"]),
    ("E-AC-3", &["ec-3", "A_EAC3", "eac3"]),
    ("ALAC", &["alac", "A_ALAC"]),
    ("AMR", &["samr", "sawb", "amr"]),
    ("DTS", &["dts", "A_DTS"]),
    ("FLAC", &["fLaC", "A_FLAC", "flac"]),
    ("MP2", &[".mp2", "A_MPEG/L2", "mp2"]),
    ("MP3", &[".mp3", "A_MPEG/L3", "mp3"]),
    ("Opus", &["Opus", "A_OPUS", "opus"]),
    (
        "PCM",
        &[
            "sowt", "twos", "in24", "in32", "fl32", "fl64", "lpcm", "ipcm", "fpcm", "A_PCM", "pcm_",
        ],
    ),
    ("TrueHD", &["mlpa", "A_TRUEHD", "truehd"]),
    ("Vorbis", &["A_VORBIS", "vorbis"]),
    ("WavPack", &["A_WAVPACK", "wavpack"]),
    ("WMA", &["wma"]),
    ("AV1", &["av01", "V_AV1", "av1"]),
    ("H.264", &["avc", "V_MPEG4/ISO/AVC", "h264"]),
    ("H.265", &["hvc1", "hev1", "V_MPEGH/ISO/HEVC", "hevc"]),
    ("MPEG-4", &["mp4v", "V_MPEG4/ISO/A", "mpeg4"]),
    ("ProRes", &["apc", "ap4", "V_PRORES", "prores"]),
    ("VP8", &["vp08", "V_VP8", "vp8"]),
    ("VP9", &["vp09", "V_VP9", "vp9"]),
    ("text", &["tx3g", "S_TEXT", "mov_text", "subrip"]),
];

/// The usual name of a codec, by that or any other.
pub(crate) fn known_name(id: &str) -> Option<&'static str> {
    let is_it = |(name, starts): &&(&str, &[&str])| {
        *name == id || starts.iter().any(|it| id.starts_with(it))
    };
    CODECS.iter().find(is_it).map(|(name, _)| *name)
}

/// Marks the audio track that is `wanted`, counting from 1, or else the one that a player would
/// take. Returns its place among all of `tracks`.
pub(crate) fn choose(tracks: &mut [Track], wanted: Option<usize>) -> Result<usize> {
    let places = (0..tracks.len()).filter(|&at| tracks[at].kind == TrackKind::Audio);
    let audio: Vec<_> = places.collect();
    let usual = audio.iter().min_by_key(|&&at| !tracks[at].is_default);
    let mut chosen = *usual.context("it has no audio track")?;
    if let Some(number) = wanted {
        chosen = match (audio.get(number.wrapping_sub(1)), audio.len()) {
            (Some(&at), _) => at,
            (None, 1) => bail!("it has no audio track {number}, only track 1"),
            (None, count) => bail!("it has no audio track {number}, only 1 to {count}"),
        };
    }
    tracks[chosen].is_read = true;
    Ok(chosen)
}

pub(crate) fn has_picture(tracks: &[Track]) -> bool {
    tracks.iter().any(|track| track.kind == TrackKind::Video)
}
