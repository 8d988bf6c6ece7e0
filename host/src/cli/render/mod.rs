//! `baton render` and `baton join`.

mod batch;
mod flags;
mod report;
mod summary;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Error, Result};
use baton_files::destination;
use baton_files::identity::Sources;
use baton_files::{Reader, Signal, Spec};
use baton_language::{RackFile, RackParser, Time};
use baton_render::{Job, Options, Summary};
use clap::{Args, ValueHint};

use super::progress::Bar;
use super::{UsageError, advice, terminal, values};
use flags::Flags;
use report::Report;

const EXAMPLES: &str = "\
Examples:
  baton render in.wav out.wav -r vocal.rack
  baton render in.flac out.wav -e 'highpass 80; reverb decay=2s mix=20%' --format s24
  baton render talk.wav talk.mp3 --max-pause 1s --normalize -16LUFS --tag title=Intro
  baton render notes/ --out-dir done --tempo 1.25 --rate 16k --channels 1
  baton render mixes/ --out-dir cd --album --normalize -14LUFS --fade-out 2s --report cd.json
  baton render clip.mp4 clean.mp4 -e 'denoise; leveller'
  baton render sweep:20Hz,20kHz sweep.wav --duration 10s";

const JOIN_EXAMPLES: &str = "\
Examples:
  baton join one.wav two.wav both.wav
  baton join side-a/*.flac side-a.flac --crossfade 2s
  baton join host.wav guest.m4a show.mp3 -r podcast.rack --max-pause 1s --normalize -16LUFS";

const SIGNAL_LENGTH: Time = Time::Seconds(5.0);

/// Renders audio files through a rack.
#[derive(Args)]
#[command(
    after_help = EXAMPLES,
    override_usage = "baton render [OPTIONS] IN OUT\n       baton render [OPTIONS] IN... --out-dir DIR"
)]
pub(super) struct Render {
    /// The input and the output; or, with --out-dir, any number of files and folders.
    ///
    /// `-` is stdin or stdout. An input may be a test signal: sine:440Hz, sweep:20Hz,20kHz, white,
    /// pink or impulse.
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Render every input into this folder.
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    out_dir: Option<PathBuf>,
    /// Normalise the whole batch with one gain.
    #[arg(long, requires = "normalize", requires = "out_dir")]
    album: bool,
    #[command(flatten)]
    flags: Flags,
    /// A test signal's level [default: -18dB, or 0dB for an impulse].
    #[arg(long, value_name = "DB", value_parser = values::decibels, allow_hyphen_values = true, help_heading = "Input")]
    level: Option<f64>,
}

/// Renders audio files end to end, through a rack.
#[derive(Args)]
#[command(after_help = JOIN_EXAMPLES, override_usage = "baton join [OPTIONS] IN... OUT")]
pub(super) struct Join {
    /// The inputs, in order, and then the output. `-` is stdin or stdout.
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::FilePath)]
    paths: Vec<PathBuf>,
    /// Overlap each input with the next by this much, at equal power: up to 60s.
    #[arg(long, value_name = "TIME")]
    crossfade: Option<Time>,
    #[command(flatten)]
    flags: Flags,
}

/// What every input goes through.
struct Processing<'a> {
    flags: &'a Flags,
    rack: RackFile,
    planning: baton_effects::Options,
    options: Options,
}

impl Render {
    pub(super) fn run(self, parser: &RackParser) -> Result<()> {
        let mut processing = Processing::new(&self.flags, &self.paths, parser)?;
        match (&self.out_dir, &self.paths[..]) {
            (Some(out_dir), paths) => {
                let is_stream =
                    |path: &PathBuf| is_standard(path) || !matches!(Signal::named(path), Ok(None));
                if paths.iter().any(is_stream) || self.level.is_some() {
                    return Err(usage(
                        "--out-dir takes files and folders: render stdin or a test signal to one output",
                    ));
                }
                batch::render(processing, paths, out_dir, self.album)
            }
            (None, [input, _]) if input.is_dir() => Err(usage(format_args!(
                "{} is a folder: use --out-dir DIR",
                input.display()
            ))),
            (None, [input, output]) => {
                let signal = self.signal(input, &mut processing.options)?;
                if signal.is_none() && self.level.is_some() {
                    return Err(usage(
                        "--level is for test signals: to change a file's, use a rack",
                    ));
                }
                processing.render(&self.paths[..1], output, |options| {
                    let reader = signal.map_or_else(|| self.flags.opener()(input), Ok)?;
                    Ok((reader.name().into(), Job::new(reader, options)?))
                })
            }
            (None, [_]) => Err(usage(
                "name the output too: baton render IN OUT, with - for stdout",
            )),
            (None, _) => Err(usage("several inputs need --out-dir DIR, or `baton join`")),
        }
    }

    /// The test signal that `input` names, which takes its channel count out of `options`.
    fn signal(&self, input: &Path, options: &mut Options) -> Result<Option<Reader>> {
        let Some(signal) = Signal::named(input).map_err(usage)? else {
            return Ok(None);
        };
        if self.flags.needs_file() {
            return Err(usage(
                "--start and --raw are for files, not test signals, as is --track",
            ));
        }
        let spec = Spec::new(
            options.rate.unwrap_or(48_000),
            options.channels.take().unwrap_or(2),
        )?;
        let length = options.duration.or(options.end).unwrap_or(SIGNAL_LENGTH);
        let reader = signal.open(spec, Some(length.frames(spec.rate)), self.level);
        Ok(Some(reader.map_err(usage)?))
    }
}

impl Join {
    pub(super) fn run(self, parser: &RackParser) -> Result<()> {
        let processing = Processing::new(&self.flags, &self.paths, parser)?;
        let [inputs @ .., output] = &self.paths[..] else {
            unreachable!("clap asks for a path");
        };
        if inputs.is_empty() {
            return Err(usage(
                "name the output too: baton join IN... OUT, with - for stdout",
            ));
        } else if inputs.iter().filter(|input| is_standard(input)).count() > 1 {
            return Err(usage("stdin can be only one of the inputs"));
        }
        let crossfade = self.crossfade.unwrap_or(Time::Frames(0));
        processing.render(inputs, output, |options| {
            let job = Job::join(inputs.into(), self.flags.opener(), crossfade, options)?;
            let name = if is_standard(output) {
                "stdout".into()
            } else {
                output.display().to_string()
            };
            Ok((name, job))
        })
    }
}

impl<'a> Processing<'a> {
    /// The last of `paths` may be the output.
    fn new(flags: &'a Flags, paths: &[PathBuf], parser: &RackParser) -> Result<Self> {
        for input in paths.iter().rev().skip(1) {
            flags.rack.check_stdin(input)?;
        }
        destination::clean_up_on_interrupt();
        Ok(Self {
            flags,
            options: flags.options()?,
            rack: flags.rack.load(parser)?,
            planning: flags.rack.options()?,
        })
    }

    /// These inputs, and every other file that is read.
    fn sources<'p>(&self, inputs: impl IntoIterator<Item = &'p PathBuf>) -> Sources {
        let mut sources = Sources::default();
        sources.add(self.rack.files());
        self.options
            .covers()
            .for_each(|cover| sources.add_input(cover));
        inputs
            .into_iter()
            .for_each(|input| sources.add_input(input));
        sources
    }

    /// Makes one output. `open` gives its job, and what to call that in a warning.
    fn render(
        &self,
        inputs: &[PathBuf],
        output: &Path,
        open: impl FnOnce(&Options) -> Result<(String, Job)>,
    ) -> Result<()> {
        self.flags.check_output(&self.options, output)?;
        let sources = self.sources(inputs);
        sources.check(output)?;
        let report = Report::create(self, &sources, [output])?;
        let mut options = self.options.for_output(output);
        options.measure |= self.flags.shows_summary();
        let started = Instant::now();
        let (name, mut job) = open(&options)?;
        let (rack, of_rack) = job.build(&self.rack, &self.planning).map_err(usage)?;
        of_rack.iter().for_each(terminal::warning);
        let summary = {
            let bar = Bar::new(self.flags.quiet);
            job.into_file_with(rack, output, &|progress| bar.show(progress))?
        };
        let mut summary = summary.with_rack(&self.rack, Vec::new());
        warn(&name, &summary);
        if self.flags.shows_summary() {
            terminal::note(summary::in_full(&summary, started.elapsed()));
        }
        summary.warnings.splice(..0, of_rack);
        report.map_or(Ok(()), |mut report| {
            report.add(inputs, output, &summary);
            report.save()
        })
    }
}

/// Whether it stands for stdin or stdout.
fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

fn warn(name: &str, summary: &Summary) {
    for warning in &summary.warnings {
        terminal::warning(format_args!("{name}: {}", advice::warning(warning)));
    }
}

fn usage(message: impl std::fmt::Display) -> Error {
    UsageError::new(message).into()
}
