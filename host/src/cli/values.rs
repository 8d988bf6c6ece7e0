//! Parsers for the values of flags.

use baton_files::{SampleFormat, Spec};
use baton_render::flags::Parsed;
pub(super) use baton_render::flags::{
    Target, bitrate, decibels, factor, padding, rate, tag, tail, target,
};
use clap::ValueEnum;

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
