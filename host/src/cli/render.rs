//! `baton render`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Error, Result, anyhow, bail};
use baton_effects::limits;
use baton_engine::Rack;
use baton_files::destination::{self, folder_of};
use baton_files::identity::{Sources, refuse_overwriting_input};
use baton_files::{Container, Reader, SampleFormat, Signal, Spec};
use baton_language::{RackFile, RackParser, Time};
use clap::builder::RangedU64ValueParser as Count;
use clap::{Args, ValueHint};

use super::progress::Bar;
use super::rack_args::RackArgs;
use super::values::{self, Target};
use super::{UsageError, advice, exit, terminal};
use baton_render::batch::{Plan, Task};
use baton_render::{Job, Normalize, Options, Summary, Tail, Warning};

const EXAMPLES: &str = "\
Examples:
  baton render in.wav out.wav -r vocal.rack
  baton render in.flac out.wav -e 'highpass 80; reverb decay=2s mix=20%' --format s24
  baton render talk.wav talk.flac --rate 48k --normalize -16LUFS --true-peak -1dB
  baton render takes/ extra.aiff --out-dir done -r vocal.rack
  baton render sweep:20Hz,20kHz sweep.wav --duration 10s
  ffmpeg -i in.opus -f wav - | baton render - - -r vocal.rack | ffmpeg -i - out.mp3";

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
    #[command(flatten)]
    rack: RackArgs,
    /// Render every input into this folder.
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    out_dir: Option<PathBuf>,
    /// Replace an existing output.
    #[arg(long)]
    force: bool,
    /// Print only warnings and errors.
    #[arg(long, short)]
    quiet: bool,

    /// Start this far into the input.
    #[arg(long, value_name = "TIME", help_heading = "Input")]
    start: Option<Time>,
    /// Take this much of the input [default: all, or 5s of a test signal].
    #[arg(long, value_name = "TIME", help_heading = "Input")]
    duration: Option<Time>,
    /// Read headerless little-endian PCM, such as s16,48000,2.
    #[arg(long, value_name = "FORMAT,RATE,CHANNELS", value_parser = values::raw, help_heading = "Input")]
    raw: Option<(SampleFormat, Spec)>,
    /// A test signal's channels [default: 2].
    #[arg(long, value_name = "N", value_parser = Count::<usize>::new().range(1..=limits::CHANNELS as u64), help_heading = "Input")]
    channels: Option<usize>,
    /// A test signal's level [default: -18dB, or 0dB for an impulse].
    #[arg(long, value_name = "DB", value_parser = values::decibels, allow_hyphen_values = true, help_heading = "Input")]
    level: Option<f64>,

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
    /// Round without dither.
    #[arg(long, help_heading = "Output")]
    no_dither: bool,

    /// How many cores to use [default: all].
    #[arg(long, short, value_name = "N", value_parser = Count::<usize>::new().range(1..=1024), help_heading = "Processing")]
    jobs: Option<usize>,
    /// The most frames that the rack takes at once.
    #[arg(long, value_name = "FRAMES", default_value_t = Options::default().block, value_parser = Count::<usize>::new().range(1..=limits::BLOCK as u64), help_heading = "Processing")]
    block: usize,
}

/// What every input goes through.
struct Processing {
    rack: RackFile,
    planning: baton_effects::Options,
    options: Options,
}

impl Processing {
    /// The job for one input, its rack, and the rack's warnings.
    fn prepare(&self, reader: Reader) -> Result<(Job, Rack, Vec<Warning>)> {
        let mut job = Job::new(reader, &self.options)?;
        let (rack, warnings) = job.build(&self.rack, &self.planning).map_err(usage)?;
        Ok((job, rack, warnings))
    }
}

impl Render {
    pub(super) fn run(self, parser: &RackParser) -> Result<()> {
        destination::clean_up_on_interrupt();
        let processing = Processing {
            options: self.options()?,
            rack: self.rack.load(parser)?,
            planning: self.rack.options()?,
        };
        match (&self.out_dir, &self.paths[..]) {
            (Some(out_dir), _) => self.render_batch(out_dir, processing),
            (None, [input, output]) => self.render_one(input, output, &processing),
            (None, [_]) => Err(usage(
                "name the output too: baton render IN OUT, with - for stdout",
            )),
            (None, _) => Err(usage("several inputs need --out-dir DIR")),
        }
    }

    fn options(&self) -> Result<Options> {
        let normalize = match (self.normalize, self.true_peak) {
            (Some(Target::Lufs(lufs)), ceiling) => Some(Normalize::Loudness {
                lufs,
                true_peak_db: ceiling.unwrap_or(-1.0),
            }),
            (Some(Target::PeakDb(peak_db)), None) => Some(Normalize::Peak(peak_db)),
            (Some(Target::PeakDb(_)), Some(_)) => {
                return Err(usage(
                    "--true-peak goes with a loudness, such as --normalize -16LUFS",
                ));
            }
            (None, _) => None,
        };
        let mut options = Options::default();
        options.container = self.container;
        options.format = self.format;
        options.rate = self.rate;
        options.start = self.start;
        options.duration = self.duration;
        options.tail = self.tail;
        options.normalize = normalize;
        options.dither = !self.no_dither;
        options.replace = self.force;
        options.block = self.block;
        options.jobs = self.jobs.unwrap_or(options.jobs);
        Ok(options)
    }

    fn check_container(&self, output: &Path) -> Result<()> {
        let container = self
            .container
            .map_or_else(|| Container::for_path(output), Ok);
        let checked =
            container.and_then(|kind| self.format.map_or(Ok(()), |format| kind.check(format)));
        checked.map_err(|error| usage(advice::message(&error.into())))
    }

    fn open(&self, input: &Path) -> Result<Reader> {
        if let Some(signal) = Signal::named(input).map_err(usage)? {
            if self.start.is_some() || self.raw.is_some() {
                return Err(usage("--start and --raw are for files, not test signals"));
            }
            let spec = Spec::new(self.rate.unwrap_or(48_000), self.channels.unwrap_or(2))?;
            let frames = self.duration.unwrap_or(SIGNAL_LENGTH).frames(spec.rate);
            return signal.open(spec, Some(frames), self.level).map_err(usage);
        }
        if self.channels.is_some() || self.level.is_some() {
            return Err(usage(
                "--channels and --level are for test signals: to change a file's, use a rack",
            ));
        }
        Ok(match self.raw {
            Some((format, spec)) => Reader::open_raw(input, format, spec)?,
            None => Reader::open(input)?,
        })
    }

    fn render_one(&self, input: &Path, output: &Path, processing: &Processing) -> Result<()> {
        if input.is_dir() {
            return Err(usage(format_args!(
                "{} is a folder: use --out-dir DIR",
                input.display()
            )));
        }
        self.check_container(output)?;
        refuse_overwriting_input(input, output)?;
        let started = Instant::now();
        let reader = self.open(input)?;
        let name = reader.name().to_owned();
        let (job, rack, warnings) = processing.prepare(reader)?;
        warnings.iter().for_each(terminal::warning);
        let summary = {
            let bar = Bar::new(self.quiet);
            job.into_file_with(rack, output, &|progress| bar.show(progress))?
        };
        let summary = summary.with_rack(&processing.rack, Vec::new());
        warn(&name, &summary);
        if !self.quiet && std::io::stderr().is_terminal() {
            let took = started.elapsed().as_secs_f64();
            let speed = summary.frames as f64 / f64::from(summary.spec.rate) / took;
            let length = values::clock(summary.frames, summary.spec.rate);
            terminal::note(format_args!(
                "rendered {length} in {took:.2} s, {speed:.0} times real time"
            ));
        }
        Ok(())
    }

    fn render_batch(&self, out_dir: &Path, mut processing: Processing) -> Result<()> {
        let is_stream =
            |path: &PathBuf| path == Path::new("-") || !matches!(Signal::named(path), Ok(None));
        if self.paths.iter().any(is_stream) || self.channels.is_some() || self.level.is_some() {
            return Err(usage(
                "--out-dir takes files and folders: render stdin or a test signal to one output",
            ));
        }
        self.check_container(Path::new(""))?;
        let mut sources = Sources::default();
        sources.add(processing.rack.files());
        let plan = Plan::new(
            &self.paths,
            out_dir,
            self.container,
            self.raw.is_some(),
            sources,
        );
        for (path, why) in &plan.passed_over {
            terminal::warning(format_args!("{} is left alone: {why}", path.display()));
        }
        let total = plan.tasks.len() + plan.refused.len();
        if total == 0 {
            bail!("found no audio files to render");
        }
        let report_failure = |error: &Error| terminal::error(advice::message(error));
        for refusal in plan.refused {
            report_failure(&refusal.into());
        }
        let workers = processing.options.jobs.min(plan.tasks.len()).max(1);
        processing.options.jobs /= workers;

        let bar = Bar::new(self.quiet);
        bar.begin_files(plan.tasks.len());
        let queue = Mutex::new(plan.tasks.iter());
        let outcomes = Mutex::new(Vec::new());
        let work = || {
            while let Some(task) = queue.lock().ok().and_then(|mut queue| queue.next()) {
                let attempt = std::panic::AssertUnwindSafe(|| self.render_task(task, &processing));
                let outcome = std::panic::catch_unwind(attempt)
                    .unwrap_or_else(|_| Err(anyhow!("baton itself failed")));
                let name = task.input.display().to_string();
                bar.file_done(|| match &outcome {
                    Ok(summary) => warn(&name, summary),
                    Err(error)
                        if error
                            .to_string()
                            .starts_with(&format!("cannot read {name}")) =>
                    {
                        report_failure(error)
                    }
                    Err(error) => {
                        terminal::error(format_args!("{name}: {}", advice::message(error)))
                    }
                });
                let outcome = outcome.map(|summary| !summary.warnings.is_empty());
                outcomes
                    .lock()
                    .expect("pushing does not panic")
                    .push(outcome);
            }
        };
        std::thread::scope(|scope| {
            (1..workers).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
            work();
        });
        drop(bar);
        self.summarize(
            &outcomes.into_inner().expect("pushing does not panic"),
            total,
            plan.ignored,
        )
    }

    fn render_task(&self, task: &Task, processing: &Processing) -> Result<Summary> {
        let (job, rack, warnings) = processing.prepare(self.open(&task.input)?)?;
        let folder = folder_of(&task.output);
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let summary = job.into_file(rack, &task.output)?;
        Ok(summary.with_rack(&processing.rack, warnings))
    }

    /// Each outcome that is not an error says whether there were warnings.
    fn summarize(&self, outcomes: &[Result<bool>], total: usize, ignored: usize) -> Result<()> {
        let rendered = outcomes.iter().flatten().count();
        let warned = outcomes.iter().flatten().filter(|&&warned| warned).count();
        let mut summary = format!(
            "rendered {rendered} of {total} file{}",
            if total == 1 { "" } else { "s" }
        );
        for (count, what) in [
            (warned, "with warnings"),
            (total - rendered, "failed"),
            (ignored, "not named like audio and left alone"),
        ] {
            if count > 0 {
                summary += &format!("; {count} {what}");
            }
        }
        let is_the_racks_fault =
            |outcome: &Result<bool>| outcome.as_ref().is_err_and(exit::is_usage);
        if outcomes.len() == total && outcomes.iter().all(is_the_racks_fault) {
            return Err(usage(summary));
        } else if rendered < total {
            bail!(summary);
        } else if !self.quiet {
            terminal::note(summary);
        }
        Ok(())
    }
}

fn warn(name: &str, summary: &Summary) {
    for warning in &summary.warnings {
        terminal::warning(format_args!("{name}: {}", advice::warning(warning)));
    }
}

fn usage(message: impl std::fmt::Display) -> Error {
    UsageError::new(message).into()
}
