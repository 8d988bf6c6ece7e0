//! What a render can be asked for.

use std::ops::RangeInclusive;
use std::path::Path;

use baton_effects::limits;
use baton_files::{Container, SampleFormat};
use baton_language::Time;

use crate::Tail;
use crate::error::{Error, Result};
use crate::stop::Stop;
use crate::tap::Peaks;

const NO_TIME: Time = Time::Frames(0);
/// The longest padding, pause or fade.
const EDIT_SECONDS: u64 = 24 * 3600;
/// A crossfade waits in memory.
pub(crate) const CROSSFADE_SECONDS: u64 = 60;

/// How to render. The defaults are those of `baton render`.
///
/// The input is cut to its excerpt, changed in channels, rate, speed and tempo, reversed and padded.
/// The rack runs on that, and adds its tail. Silence is then cut from what is heard, the level is
/// set, and the fades come last. Padding, a pause and a fade may each last up to 24 hours.
///
/// `container`, `format`, `bitrate`, `tags`, the dither and `replace` apply only to output that is
/// a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The kind of output file. By default, the one that its extension names.
    pub container: Option<Container>,
    /// The output's sample format. By default the input's, or 24 bits for lossy input.
    pub format: Option<SampleFormat>,
    /// The rate to convert to, before the rack.
    pub rate: Option<u32>,
    /// Where in the input to start.
    pub start: Option<Time>,
    /// How much of the input to take.
    pub duration: Option<Time>,
    /// Where in the input to stop, in place of `duration`.
    pub end: Option<Time>,
    /// Makes the input mono or stereo, before the rack.
    pub channels: Option<usize>,
    /// How many times as fast to play it, as a tape is played: 0.1 to 10.
    pub speed: f64,
    /// How many times as fast to play it, at the same pitch: 0.25 to 4.
    pub tempo: f64,
    /// Whether to play it backwards.
    pub reverse: bool,
    /// Silence to put before it and after it. No cut takes this out again.
    pub pad: [Time; 2],
    /// Whether to cut the silence at both ends.
    pub trim_silence: bool,
    /// The length that longer pauses are cut to.
    pub max_pause: Option<Time>,
    /// The RMS level in dBFS under which those two take sound for silence. By default it follows
    /// the recording's noise.
    pub silence_db: Option<f64>,
    /// How long the output takes to rise from silence.
    pub fade_in: Time,
    /// How long it takes to fall to silence, at its very end.
    pub fade_out: Time,
    /// What to add after the input ends.
    pub tail: Tail,
    /// The level to bring the output to.
    pub normalize: Option<Normalize>,
    /// Whether to dither output of 24 bits or fewer that is reduced, or that the rack leaves
    /// between two steps.
    pub dither: bool,
    /// Whether the dither's noise is moved to where the ear hears least of it.
    pub shaped: bool,
    /// Picks the dither's noise.
    pub seed: u64,
    /// Bits a second for a lossy codec.
    pub bitrate: Option<u32>,
    /// Tags to set, by name. An empty value removes one, and that of `cover` is a picture's path.
    pub tags: Vec<(String, String)>,
    /// Whether to fill in [`Summary::measured`](crate::Summary::measured), which takes time.
    pub measure: bool,
    /// Whether to replace an existing output.
    pub replace: bool,
    /// The most frames that the rack takes at once: 1 to 65,536.
    pub block: usize,
    /// How many cores to use. With 1, no thread is started. The output does not depend on it.
    pub jobs: usize,
    #[doc(hidden)]
    pub stop: Stop,
}

/// A level for the output.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Normalize {
    /// Integrated loudness after ITU-R BS.1770. Peaks are limited if gain alone would take them
    /// over the ceiling.
    Loudness {
        /// The loudness to reach.
        lufs: f64,
        /// The ceiling, in dBTP.
        true_peak_db: f64,
    },
    /// The highest sample, in dBFS, reached by gain alone.
    Peak(f64),
}

impl Normalize {
    fn check(self) -> Result<()> {
        let levels = match self {
            Self::Loudness { lufs, true_peak_db } => [lufs, true_peak_db],
            Self::Peak(peak_db) => [peak_db; 2],
        };
        if levels.iter().any(|level| level.is_nan()) {
            return Err(Error::Invalid(
                "a level to normalise to is not a number".into(),
            ));
        }
        Ok(())
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            container: None,
            format: None,
            rate: None,
            start: None,
            duration: None,
            end: None,
            channels: None,
            speed: 1.0,
            tempo: 1.0,
            reverse: false,
            pad: [NO_TIME; 2],
            trim_silence: false,
            max_pause: None,
            silence_db: None,
            fade_in: NO_TIME,
            fade_out: NO_TIME,
            tail: Tail::Auto,
            normalize: None,
            dither: true,
            shaped: false,
            seed: 0,
            bitrate: None,
            tags: Vec::new(),
            measure: false,
            replace: false,
            block: 1024,
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            stop: Stop::default(),
        }
    }
}

impl Options {
    /// Fails if a value is out of range.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        if !(1..=limits::BLOCK).contains(&self.block) {
            return invalid(format!("a block is 1 to {} frames", limits::BLOCK));
        }
        let within = |what, value: f64, range: RangeInclusive<f64>| {
            if range.contains(&value) {
                return Ok(());
            }
            invalid(format!(
                "{what} is from {} to {}, not {value}",
                range.start(),
                range.end()
            ))
        };
        within("a speed", self.speed, 0.1..=10.0)?;
        within("a tempo", self.tempo, 0.25..=4.0)?;
        within(
            "a level of silence in dB",
            self.silence_db.unwrap_or(0.0),
            -200.0..=0.0,
        )?;
        within(
            "a channel count",
            self.channels.unwrap_or(1) as f64,
            1.0..=limits::CHANNELS as f64,
        )?;
        for (what, time) in [
            ("padding", self.pad[0]),
            ("padding", self.pad[1]),
            ("a pause", self.max_pause.unwrap_or(NO_TIME)),
            ("a fade", self.fade_in),
            ("a fade", self.fade_out),
        ] {
            check_time(what, time, EDIT_SECONDS, *limits::RATES.end())?;
        }
        if self
            .max_pause
            .is_some_and(|time| matches!(time, Time::Seconds(..0.02) | Time::Frames(..160)))
        {
            return invalid("a pause is 20 ms or more, which leaves room to hide the cut");
        }
        if self.end.is_some() && self.duration.is_some() {
            return invalid("an excerpt has a duration or an end, not both");
        }
        self.normalize.map_or(Ok(()), Normalize::check)
    }

    /// Fails if something was asked for that means nothing to this kind of file.
    #[doc(hidden)]
    pub fn check_container(&self, container: Container) -> Result<()> {
        let (kind, is_lossy) = (container.extension(), container.is_lossy());
        let is_wide = self.format.is_some_and(|format| format.bits() > 24);
        match self.format {
            Some(_) if is_lossy => invalid(format!(
                ".{kind} is lossy, so it has a bitrate and no sample format"
            )),
            _ if self.shaped && is_lossy => {
                invalid(format!(".{kind} is lossy, so it takes no dither"))
            }
            Some(format) if self.shaped && is_wide => Err(Error::Undithered(format)),
            _ if self.bitrate.is_some() && !is_lossy => {
                invalid(format!(".{kind} is lossless, so it has no bitrate"))
            }
            _ if !self.tags.is_empty() && container == Container::Raw => {
                invalid("raw samples have no place for tags")
            }
            format => Ok(format.map_or(Ok(()), |format| container.check(format))?),
        }
    }

    /// The kind of file that this output is.
    #[doc(hidden)]
    pub fn container_for(&self, output: &Path) -> Result<Container> {
        Ok(self
            .container
            .map_or_else(|| Container::for_path(output), Ok)?)
    }

    /// The same options with that kind filled in, which a [`Job`](crate::Job) needs for its rate.
    #[doc(hidden)]
    #[must_use]
    pub fn for_output(&self, output: &Path) -> Self {
        let container = self.container_for(output).ok();
        Self {
            container,
            ..self.clone()
        }
    }

    /// The rate that the rack runs at, for input of `rate`.
    pub(crate) fn rate_for(&self, rate: u32) -> u32 {
        (self.rate).unwrap_or(
            self.container
                .map_or(rate, |container| container.rate_for(rate)),
        )
    }

    /// The excerpt's first frame and its length.
    #[doc(hidden)]
    pub fn excerpt(&self, rate: u32) -> Result<(u64, Option<u64>)> {
        let start = self.start.map_or(0, |time| time.frames(rate));
        match self.end.map(|time| time.frames(rate)) {
            Some(end) if end <= start => invalid("the excerpt's end must come after its start"),
            Some(end) => Ok((start, Some(end - start))),
            None => Ok((start, self.duration.map(|time| time.frames(rate)))),
        }
    }

    /// The pictures that it reads.
    #[doc(hidden)]
    pub fn covers(&self) -> impl Iterator<Item = &Path> {
        let covers = self
            .tags
            .iter()
            .filter(|tag| tag.0.eq_ignore_ascii_case("cover"));
        covers.map(|tag| Path::new(&tag.1))
    }

    /// How to measure the input and the output, if at all. Beside reaching a loudness, watching
    /// its range costs little.
    pub(crate) fn metering(&self) -> Option<Peaks> {
        match self.normalize {
            _ if self.measure => Some(Peaks::Standard),
            Some(Normalize::Loudness { .. }) => Some(Peaks::Samples),
            _ => None,
        }
    }

    /// An edit that moves the sound in time or changes its length, if there is one.
    pub(crate) fn retiming(&self) -> Option<&'static str> {
        let lasts = |time: Time| time.frames(*limits::RATES.end()) > 0;
        let edits = [
            (
                self.start.is_some_and(lasts) || self.duration.or(self.end).is_some(),
                "an excerpt",
            ),
            (self.speed != 1.0 || self.tempo != 1.0, "a change of pace"),
            (self.reverse, "reversing"),
            (self.pad.into_iter().any(lasts), "padding"),
            (
                self.trim_silence || self.max_pause.is_some(),
                "cutting silence",
            ),
            (
                matches!(self.tail, Tail::Fixed(time) if lasts(time)),
                "a tail",
            ),
        ];
        edits
            .into_iter()
            .find_map(|(is_made, edit)| is_made.then_some(edit))
    }
}

pub(crate) fn check_time(what: &str, time: Time, most_seconds: u64, rate: u32) -> Result<()> {
    let is_time = !matches!(time, Time::Seconds(seconds) if seconds.is_nan() || seconds < 0.0);
    if is_time && time.frames(rate) <= most_seconds * u64::from(rate) {
        return Ok(());
    }
    invalid(format!("{what} lasts from 0 to {most_seconds} s"))
}

fn invalid<T>(why: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(why.into()))
}
