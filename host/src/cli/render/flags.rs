//! The flags that `render` and `join` share.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Result;
use baton_effects::limits;
use baton_files::metadata::Metadata;
use baton_files::{Container, Reader, SampleFormat, Spec};
use baton_render::{Options, Tail, Time};
use clap::builder::RangedU64ValueParser as Count;
use clap::{ArgGroup, Args, ValueEnum, ValueHint};

use super::usage;
use crate::cli::values::{self, Target};
use crate::cli::{RackArgs, advice};

const BEFORE: &str = "Edits before the rack";
const AFTER: &str = "Edits after the rack";

#[derive(Args)]
#[command(group = ArgGroup::new("cutting").multiple(true))]
pub(super) struct Flags {
    #[command(flatten)]
    pub(super) rack: RackArgs,
    /// Replace an existing output.
    #[arg(long)]
    force: bool,
    /// Print only warnings and errors.
    #[arg(long, short)]
    pub(super) quiet: bool,
    /// Write the levels before and after, and what each dynamics stage did, as JSON; - is stdout.
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(super) report: Option<PathBuf>,

    /// Start this far into the input.
    #[arg(long, value_name = "TIME", help_heading = "Input")]
    start: Option<Time>,
    /// Take this much of the input [default: all, or 5s of a test signal].
    #[arg(long, value_name = "TIME", help_heading = "Input")]
    duration: Option<Time>,
    /// Stop this far into the input.
    #[arg(
        long,
        value_name = "TIME",
        conflicts_with = "duration",
        help_heading = "Input"
    )]
    end: Option<Time>,
    /// Read headerless little-endian PCM, such as s16,48000,2.
    #[arg(long, value_name = "FORMAT,RATE,CHANNELS", value_parser = values::raw, help_heading = "Input")]
    pub(super) raw: Option<(SampleFormat, Spec)>,
    /// Take this audio track of a file that has several, from 1.
    #[arg(long, value_name = "N", conflicts_with = "raw", value_parser = Count::<usize>::new().range(1..=65_535), help_heading = "Input")]
    track: Option<usize>,
    /// Make a file mono (1) or stereo (2) before the rack; or a test signal's channels [default: 2].
    #[arg(long, value_name = "N", value_parser = Count::<usize>::new().range(1..=limits::CHANNELS as u64), help_heading = "Input")]
    channels: Option<usize>,

    /// Play this many times as fast, at the same pitch: 0.25 to 4.
    #[arg(long, value_name = "F", value_parser = values::factor, help_heading = BEFORE)]
    tempo: Option<f64>,
    /// Play this many times as fast, as a tape does: 0.1 to 10.
    #[arg(long, value_name = "F", value_parser = values::factor, help_heading = BEFORE)]
    speed: Option<f64>,
    /// Play backwards.
    #[arg(long, help_heading = BEFORE)]
    reverse: bool,
    /// Add silence at the start and at the end, such as 0.5s,2s.
    #[arg(long, value_name = "BEFORE,AFTER", value_parser = values::padding, help_heading = BEFORE)]
    pad: Option<[Time; 2]>,

    /// Cut the silence at both ends.
    #[arg(long, group = "cutting", help_heading = AFTER)]
    trim_silence: bool,
    /// Shorten longer pauses to this.
    #[arg(long, value_name = "TIME", group = "cutting", help_heading = AFTER)]
    max_pause: Option<Time>,
    /// The RMS level under which those take sound for silence [default: just above the noise].
    #[arg(long, value_name = "LEVEL", requires = "cutting", value_parser = values::decibels, allow_hyphen_values = true, help_heading = AFTER)]
    silence: Option<f64>,
    /// Fade in over this long.
    #[arg(long, value_name = "TIME", help_heading = AFTER)]
    fade_in: Option<Time>,
    /// Fade out over this long, at the very end.
    #[arg(long, value_name = "TIME", help_heading = AFTER)]
    fade_out: Option<Time>,

    /// The sample format [default: the input's, or s24 for lossy input].
    #[arg(long, ignore_case = true, help_heading = "Output")]
    format: Option<SampleFormat>,
    /// The kind of file [default: by extension, or wav].
    #[arg(
        long = "type",
        value_name = "TYPE",
        ignore_case = true,
        help_heading = "Output"
    )]
    container: Option<Container>,
    /// Convert to this sample rate, before the rack.
    #[arg(long, value_name = "HZ", value_parser = values::rate, help_heading = "Output")]
    rate: Option<u32>,
    /// What follows the input: auto (until echoes and reverb die away), none, or a time.
    #[arg(long, default_value = "auto", value_parser = values::tail, help_heading = "Output")]
    tail: Tail,
    /// Bring the output to a loudness, such as -16LUFS, or to a sample peak, such as -1dB.
    #[arg(long, alias = "normalise", value_name = "LEVEL", value_parser = values::target, allow_hyphen_values = true, help_heading = "Output")]
    normalize: Option<Target>,
    /// The ceiling that goes with a loudness, held by a limiter if need be [default: -1dB].
    #[arg(long, value_name = "DB", requires = "normalize", value_parser = values::decibels, allow_hyphen_values = true, help_heading = "Output")]
    true_peak: Option<f64>,
    /// The noise that hides rounding to 24 bits or fewer [default: tpdf].
    #[arg(
        long,
        value_name = "KIND",
        ignore_case = true,
        conflicts_with = "no_dither",
        help_heading = "Output"
    )]
    dither: Option<Dither>,
    /// Round without dither.
    #[arg(long, help_heading = "Output")]
    no_dither: bool,
    /// Pick other noise for the dither.
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Output")]
    seed: u64,
    /// A lossy codec's bits a second, such as 128k [default: to suit the codec].
    #[arg(long, value_name = "RATE", value_parser = values::bitrate, help_heading = "Output")]
    bitrate: Option<u32>,
    /// Set a tag, such as title=Intro or cover=front.jpg. An empty value removes it.
    #[arg(long = "tag", value_name = "KEY=VALUE", value_parser = values::tag, help_heading = "Output")]
    tags: Vec<(String, String)>,

    /// How many cores to use [default: all].
    #[arg(long, short, value_name = "N", value_parser = Count::<usize>::new().range(1..=1024), help_heading = "Processing")]
    jobs: Option<usize>,
    /// The most frames that the rack takes at once.
    #[arg(long, value_name = "FRAMES", default_value_t = Options::default().block, value_parser = Count::<usize>::new().range(1..=limits::BLOCK as u64), help_heading = "Processing")]
    block: usize,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Dither {
    /// Moved to where the ear hears least of it.
    Shaped,
    /// White.
    Tpdf,
    /// Plain rounding.
    None,
}

impl Flags {
    pub(super) fn options(&self) -> Result<Options> {
        let misfit = || usage("--true-peak goes with a loudness, such as --normalize -16LUFS");
        let level = |target: Target| target.under(self.true_peak).ok_or_else(misfit);
        let normalize = self.normalize.map(level).transpose()?;
        let mut options = Options::default();
        options.container = self.container;
        options.format = self.format;
        options.rate = self.rate;
        options.start = self.start;
        options.duration = self.duration;
        options.end = self.end;
        options.channels = self.channels;
        options.tempo = self.tempo.unwrap_or(options.tempo);
        options.speed = self.speed.unwrap_or(options.speed);
        options.reverse = self.reverse;
        options.pad = self.pad.unwrap_or(options.pad);
        options.trim_silence = self.trim_silence;
        options.max_pause = self.max_pause;
        options.silence_db = self.silence;
        options.fade_in = self.fade_in.unwrap_or(options.fade_in);
        options.fade_out = self.fade_out.unwrap_or(options.fade_out);
        options.tail = self.tail;
        options.normalize = normalize;
        options.dither = !self.no_dither && self.dither != Some(Dither::None);
        options.shaped = self.dither == Some(Dither::Shaped);
        options.seed = self.seed;
        options.bitrate = self.bitrate;
        options.tags = self.tags.clone();
        options.measure = self.report.is_some();
        options.replace = self.force;
        options.block = self.block;
        options.jobs = self.jobs.unwrap_or(options.jobs);
        options.check().map_err(usage)?;
        // Times in seconds can be compared before the rate is known.
        if let (Some(Time::Seconds(_)) | None, Some(Time::Seconds(_))) = (self.start, self.end) {
            options.excerpt(*limits::RATES.end()).map_err(usage)?;
        }
        let mut metadata = Metadata::default();
        for (key, value) in &self.tags {
            metadata
                .set_tag(key, value)
                .map_err(|error| usage(advice::message(&error.into())))?;
        }
        Ok(options)
    }

    /// Whether someone is watching, who would like to know how it went.
    pub(super) fn shows_summary(&self) -> bool {
        !self.quiet && std::io::stderr().is_terminal()
    }

    /// Fails if baton cannot write `output`, or a flag means nothing to it.
    pub(super) fn check_output(&self, options: &Options, output: &Path) -> Result<()> {
        let refuse = |error: baton_render::Error| usage(advice::message(&error.into()));
        let container = options.container_for(output).map_err(refuse)?;
        if container.is_lossy() && self.dither == Some(Dither::Tpdf) {
            let kind = container.extension();
            return Err(usage(format_args!(
                ".{kind} is lossy, so it takes no dither"
            )));
        }
        options.check_container(container).map_err(refuse)
    }

    /// Whether a flag is given that only a file can follow.
    pub(super) fn needs_file(&self) -> bool {
        self.start.is_some() || self.raw.is_some() || self.track.is_some()
    }

    /// What opens an input file.
    pub(super) fn opener(
        &self,
    ) -> impl Fn(&PathBuf) -> Result<Reader, baton_files::Error> + Send + use<> {
        let (raw, track) = (self.raw, self.track);
        move |path| match (raw, track) {
            (Some((format, spec)), _) => Reader::open_raw(path, format, spec),
            (None, Some(track)) => Reader::open_track(path, track),
            (None, None) => Reader::open(path),
        }
    }
}
