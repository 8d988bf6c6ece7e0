//! A render's options as people write them: the command's flags, and Python's keywords.

use baton_effects::{Unit, limits};
use baton_language::signature::Answers;
use baton_language::{Time, units};

use crate::{Normalize, Tail};

/// The error says what to write.
pub type Parsed<T> = Result<T, String>;

/// A sample rate: `48000`, `44.1k` or `96kHz`.
pub fn rate(text: &str) -> Parsed<u32> {
    units::parse(text, Unit::Hertz)
        .filter(|hertz| (hertz - hertz.round()).abs() < 1e-6)
        .map(|hertz| hertz.round() as u32)
        .filter(|rate| limits::RATES.contains(rate))
        .ok_or_else(|| "write a rate from 8000 to 768000, such as 48000 or 44.1k".into())
}

pub fn tail(text: &str) -> Parsed<Tail> {
    match &*text.to_ascii_lowercase() {
        "auto" => Ok(Tail::Auto),
        "none" => Ok(Tail::None),
        time => time
            .parse()
            .map(Tail::Fixed)
            .map_err(|hint| format!("{hint}; or auto, or none")),
    }
}

pub fn decibels(text: &str) -> Parsed<f64> {
    units::parse(text, Unit::Decibels)
        .filter(|db| (-200.0..=0.0).contains(db))
        .ok_or_else(|| "write a level from -200dB to 0dB, such as -1dB".into())
}

/// How many times as fast: `1.25`, `1.25x` or `125%`.
pub fn factor(text: &str) -> Parsed<f64> {
    let factor = |(number, unit): (f64, &str)| match unit {
        "" | "x" | "X" => Some(number),
        "%" => Some(number / 100.0),
        _ => None,
    };
    (units::split(text).and_then(factor))
        .ok_or_else(|| "write how many times as fast, such as 1.25".into())
}

/// Two times: `0.5s,2s`.
pub fn padding(text: &str) -> Parsed<[Time; 2]> {
    let (before, after) =
        (text.split_once(',')).ok_or("write BEFORE,AFTER, such as 0.5s,2s or 1s,0")?;
    Ok([before.trim().parse()?, after.trim().parse()?])
}

/// Bits a second: `128k` or `128000`. No codec goes under 1,000, so a smaller number counts thousands.
pub fn bitrate(text: &str) -> Parsed<u32> {
    let bits = |(number, unit): (f64, &str)| match &*unit.to_ascii_lowercase() {
        "" if number >= 1000.0 => Some(number),
        "" | "k" | "kbps" => Some(number * 1000.0),
        _ => None,
    };
    let bits = units::split(text)
        .and_then(bits)
        .filter(|bits| (1e3..=1e7).contains(bits));
    bits.map(|bits| bits.round() as u32)
        .ok_or_else(|| "write a bitrate from 1k to 10000k, such as 128k".into())
}

pub fn tag(text: &str) -> Parsed<(String, String)> {
    let (key, value) = (text.split_once('=').filter(|(key, _)| !key.is_empty()))
        .ok_or("write KEY=VALUE, such as title=Intro or cover=front.jpg")?;
    Ok((key.into(), value.into()))
}

/// What `--normalize` aims at.
#[derive(Clone, Copy)]
pub enum Target {
    Lufs(f64),
    PeakDb(f64),
}

pub fn target(text: &str) -> Parsed<Target> {
    let target = |(level, unit): (f64, &str)| match &*unit.to_ascii_lowercase() {
        "lufs" | "lkfs" if (-60.0..=0.0).contains(&level) => Some(Target::Lufs(level)),
        "db" | "dbfs" if (-200.0..=0.0).contains(&level) => Some(Target::PeakDb(level)),
        // A bare number would fit both.
        _ => None,
    };
    units::split(text).and_then(target).ok_or_else(|| {
        "write a loudness from -60LUFS to 0LUFS, such as -16LUFS, or a peak, such as -1dB".into()
    })
}

impl Target {
    /// `None` if a ceiling is given that means nothing to it.
    pub fn under(self, true_peak_db: Option<f64>) -> Option<Normalize> {
        match self {
            Self::Lufs(lufs) => Some(Normalize::Loudness {
                lufs,
                true_peak_db: true_peak_db.unwrap_or(-1.0),
            }),
            Self::PeakDb(peak_db) => true_peak_db.is_none().then_some(Normalize::Peak(peak_db)),
        }
    }
}

/// Effects of SoX and ffmpeg that are flags or commands here: each answer, with the names that get it.
#[rustfmt::skip]
pub const ANSWERS: Answers = &[
    ("use `baton render --reverse`", "reverse areverse"),
    ("use `baton render --tempo 1.25`; for note values in a rack, write `bpm 120`", "tempo atempo stretch"),
    ("use `baton render --speed 1.25`", "speed asetrate"),
    ("use `baton render --normalize -16LUFS`", "loudnorm"),
    ("use `baton render --normalize -1dB` for a peak, or `--normalize -16LUFS`", "norm normalize normalise"),
    ("use `baton render --start 10s`, with `--duration` or `--end`", "trim atrim"),
    ("use `baton render --pad 1s,2s`", "pad apad"),
    ("use `baton render --trim-silence`, or `--max-pause 1s`", "silence silenceremove vad"),
    ("use `baton render --rate 48k`", "rate resample aresample upsample downsample"),
    ("`baton render` dithers unasked; `--dither shaped` shapes the noise", "dither"),
    ("use `baton join --crossfade 1s`", "splice acrossfade concat"),
    ("use `baton info`", "stat stats astats ebur128 volumedetect"),
];
