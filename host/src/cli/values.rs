//! Parsers for the values of flags.

use baton_effects::{Unit, limits};
use baton_files::{SampleFormat, Spec};
use baton_language::units;
use clap::ValueEnum;

use baton_render::{Tail, Time};

type Parsed<T> = Result<T, String>;

/// A sample rate: `48000`, `44.1k` or `96kHz`.
pub(super) fn rate(text: &str) -> Parsed<u32> {
    units::parse(text, Unit::Hertz)
        .filter(|hertz| (hertz - hertz.round()).abs() < 1e-6)
        .map(|hertz| hertz.round() as u32)
        .filter(|rate| limits::RATES.contains(rate))
        .ok_or_else(|| "write a rate from 8000 to 768000, such as 48000 or 44.1k".into())
}

pub(super) fn tail(text: &str) -> Parsed<Tail> {
    match &*text.to_ascii_lowercase() {
        "auto" => Ok(Tail::Auto),
        "none" => Ok(Tail::None),
        time => time
            .parse()
            .map(Tail::Fixed)
            .map_err(|hint| format!("{hint}; or auto, or none")),
    }
}

pub(super) fn decibels(text: &str) -> Parsed<f64> {
    units::parse(text, Unit::Decibels)
        .filter(|db| (-200.0..=0.0).contains(db))
        .ok_or_else(|| "write a level from -200dB to 0dB, such as -1dB".into())
}

/// How many times as fast: `1.25`, `1.25x` or `125%`.
pub(super) fn factor(text: &str) -> Parsed<f64> {
    let factor = |(number, unit): (f64, &str)| match unit {
        "" | "x" | "X" => Some(number),
        "%" => Some(number / 100.0),
        _ => None,
    };
    (units::split(text).and_then(factor))
        .ok_or_else(|| "write how many times as fast, such as 1.25".into())
}

/// Two times: `0.5s,2s`.
pub(super) fn padding(text: &str) -> Parsed<[Time; 2]> {
    let (before, after) =
        (text.split_once(',')).ok_or("write BEFORE,AFTER, such as 0.5s,2s or 1s,0")?;
    Ok([before.trim().parse()?, after.trim().parse()?])
}

/// Bits a second: `128k` or `128000`. No codec goes under 1,000, so a smaller number counts thousands.
pub(super) fn bitrate(text: &str) -> Parsed<u32> {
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

pub(super) fn tag(text: &str) -> Parsed<(String, String)> {
    let (key, value) = (text.split_once('=').filter(|(key, _)| !key.is_empty()))
        .ok_or("write KEY=VALUE, such as title=Intro or cover=front.jpg")?;
    Ok((key.into(), value.into()))
}

/// What `--normalize` aims at.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Lufs(f64),
    PeakDb(f64),
}

pub(super) fn target(text: &str) -> Parsed<Target> {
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

/// The layout of headerless PCM: `s16,48000,2`.
pub(super) fn raw(text: &str) -> Parsed<(SampleFormat, Spec)> {
    const HINT: &str = "write FORMAT,RATE,CHANNELS, such as s16,48000,2; the formats are u8, s16, s24, s32, f32 and f64";
    let [format, hertz, channels] = text.split(',').map(str::trim).collect::<Vec<_>>()[..] else {
        return Err(HINT.into());
    };
    let format = SampleFormat::from_str(format.trim_end_matches("le"), true).map_err(|_| HINT)?;
    let spec = Spec::new(rate(hertz)?, channels.parse().map_err(|_| HINT)?);
    Ok((format, spec.map_err(|error| error.to_string())?))
}

/// `h:mm:ss.mmm`, without the hours if there are none.
pub(super) fn clock(frames: u64, rate: u32) -> String {
    let millis = (frames as f64 * 1000.0 / f64::from(rate)).round() as u64;
    let (minutes, seconds) = (millis / 60_000, (millis % 60_000) as f64 / 1000.0);
    match minutes / 60 {
        0 => format!("{minutes}:{seconds:06.3}"),
        hours => format!("{hours}:{:02}:{seconds:06.3}", minutes % 60),
    }
}
