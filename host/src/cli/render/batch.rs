//! `baton render --out-dir`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use baton_engine::Rack;
use baton_files::destination::folder_of;
use baton_render::batch::{Plan, Task};
use baton_render::{Album, Job, Summary, Warning, workers};

use super::report::Report;
use super::{Processing, summary, usage, warn};
use crate::cli::progress::Bar;
use crate::cli::{advice, exit, terminal};

/// More files than this get no line each, which nobody would read, and so need no meters.
const MOST_LISTED: usize = 100;

pub(super) fn render(
    mut processing: Processing,
    paths: &[PathBuf],
    out_dir: &Path,
    is_album: bool,
) -> Result<()> {
    let (flags, options) = (processing.flags, &processing.options);
    let plan = Plan::new(
        paths,
        out_dir,
        options.container,
        flags.raw.is_some(),
        processing.sources([]),
    );
    // Flags that suit no output are the command line's fault. Any others fail file by file.
    let outputs = || plan.tasks.iter().map(|task| task.output.as_path());
    if outputs().all(|output| flags.check_output(options, output).is_err()) {
        flags.check_output(options, outputs().next().unwrap_or(Path::new("")))?;
    }
    for (path, why) in &plan.passed_over {
        terminal::warning(format_args!("{} is left alone: {why}", path.display()));
    }
    let total = plan.tasks.len() + plan.refused.len();
    if total == 0 {
        bail!("found no audio files to render");
    }
    if flags
        .report
        .as_ref()
        .is_some_and(|report| report.starts_with(out_dir))
    {
        create_folder(out_dir)?;
    }
    let inputs = (plan.tasks.iter().map(|task| &task.input))
        .chain(plan.refused.iter().map(|refusal| &refusal.0));
    let mut report = Report::create(&processing, &processing.sources(inputs), outputs())?;
    for (input, refusal) in plan.refused {
        let message = advice::message(&refusal.into());
        terminal::error(&message);
        report
            .iter_mut()
            .for_each(|report| report.add_failure(&input, &message));
    }

    let jobs = options.jobs.min(plan.tasks.len()).max(1);
    let is_listed = flags.shows_summary() && total <= MOST_LISTED;
    processing.options.jobs /= jobs;
    processing.options.measure |= is_listed;
    let batch = Batch {
        processing: &processing,
        tasks: &plan.tasks,
        jobs,
        is_listed,
        bar: Bar::new(flags.quiet),
    };
    let outcomes = match is_album {
        true if plan.tasks.len() < total => batch.withhold(plan.tasks.iter().map(|_| Ok(()))),
        true => batch.album(),
        false => batch.apart(),
    };
    drop(batch);
    if let Some(mut report) = report {
        for (Task { input, output }, outcome) in plan.tasks.iter().zip(&outcomes) {
            match outcome {
                Ok(summary) => report.add(std::slice::from_ref(input), output, summary),
                Err(error) => report.add_failure(input, &advice::message(error)),
            }
        }
        report.save()?;
    }
    conclude(&outcomes, total, plan.ignored, flags.quiet)
}

struct Batch<'a> {
    processing: &'a Processing<'a>,
    tasks: &'a [Task],
    /// How many files are rendered at once.
    jobs: usize,
    is_listed: bool,
    bar: Bar,
}

impl Batch<'_> {
    fn apart(&self) -> Vec<Result<Summary>> {
        self.each(|_, task| {
            let (job, rack, warnings) = self.prepare(task)?;
            let summary = job.into_file(rack, &task.output)?;
            Ok(self.announce(task, summary, warnings))
        })
    }

    fn album(&self) -> Vec<Result<Summary>> {
        let album = Album::default();
        let added = self.each(|index, task| {
            let (job, rack, warnings) = self.prepare(task)?;
            album.add(index, job, rack, &task.output)?;
            Ok(warnings)
        });
        if added.iter().any(Result::is_err) {
            return self.withhold(added.into_iter().map(|outcome| outcome.map(drop)));
        }
        self.bar.begin_waiting("setting the album's level");
        let written = match album.finish(self.processing.options.normalize, self.jobs, &|_| {
            self.bar.tick()
        }) {
            Ok(written) => written,
            Err(error) => {
                let message = advice::message(&error.into());
                self.bar.print(|| terminal::error(&message));
                return self
                    .tasks
                    .iter()
                    .map(|_| Err(anyhow!("{message}")))
                    .collect();
            }
        };
        let outcomes = self
            .tasks
            .iter()
            .zip(written)
            .zip(added.into_iter().flatten());
        let announce = |((task, written), warnings): ((_, Result<_, baton_render::Error>), _)| {
            let outcome = written.map(|summary| self.announce(task, summary, warnings));
            outcome
                .map_err(Into::into)
                .inspect_err(|error| self.complain(task, error))
        };
        outcomes.map(announce).collect()
    }

    /// Fails the tracks of an album that did not fail by themselves.
    fn withhold(&self, outcomes: impl Iterator<Item = Result<()>>) -> Vec<Result<Summary>> {
        const WHY: &str = "no track is written, since the album's gain needs them all";
        self.bar.print(|| terminal::error(WHY));
        outcomes
            .map(|outcome| outcome.and(Err(anyhow!(WHY))))
            .collect()
    }

    /// A task that fails is reported at once, and does not stop the others.
    fn each<T: Send>(&self, work: impl Fn(usize, &Task) -> Result<T> + Sync) -> Vec<Result<T>> {
        self.bar.begin_files(self.tasks.len());
        workers::map(self.tasks.iter().enumerate(), self.jobs, |(index, task)| {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(index, task)));
            self.bar.tick();
            let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("baton itself failed")));
            outcome.inspect_err(|error| self.complain(task, error))
        })
    }

    /// The job for one input, its rack, and the rack's warnings.
    fn prepare(&self, task: &Task) -> Result<(Job, Rack, Vec<Warning>)> {
        let Processing {
            flags,
            rack,
            planning,
            options,
        } = self.processing;
        flags.check_output(options, &task.output)?;
        let mut job = Job::new(
            flags.opener()(&task.input)?,
            &options.for_output(&task.output),
        )?;
        let (rack, warnings) = job.build(rack, planning).map_err(usage)?;
        create_folder(folder_of(&task.output))?;
        Ok((job, rack, warnings))
    }

    fn announce(&self, task: &Task, summary: Summary, of_rack: Vec<Warning>) -> Summary {
        let summary = summary.with_rack(&self.processing.rack, of_rack);
        let name = task.input.display().to_string();
        self.bar.print(|| {
            warn(&name, &summary);
            if self.is_listed {
                terminal::note(format_args!("{name}: {}", summary::in_a_line(&summary)));
            }
        });
        summary
    }

    fn complain(&self, task: &Task, error: &anyhow::Error) {
        let (name, message) = (task.input.display(), advice::message(error));
        self.bar.print(
            || match message.starts_with(&format!("cannot read {name}")) {
                true => terminal::error(&message),
                false => terminal::error(format_args!("{name}: {message}")),
            },
        );
    }
}

fn create_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))
}

/// Counts what was rendered and what failed, as the last line or as the error.
fn conclude(outcomes: &[Result<Summary>], total: usize, ignored: usize, quiet: bool) -> Result<()> {
    let summaries = || outcomes.iter().flatten();
    let rendered = summaries().count();
    let warned = summaries().filter(|summary| !summary.warnings.is_empty());
    let mut line = format!(
        "rendered {rendered} of {total} file{}",
        if total == 1 { "" } else { "s" }
    );
    for (count, what) in [
        (warned.count(), "with warnings"),
        (total - rendered, "failed"),
        (ignored, "not named like audio and left alone"),
    ] {
        if count > 0 {
            line += &format!("; {count} {what}");
        }
    }
    let is_the_racks_fault = |outcome: &Result<_>| outcome.as_ref().is_err_and(exit::is_usage);
    if outcomes.len() == total && outcomes.iter().all(is_the_racks_fault) {
        return Err(usage(line));
    } else if rendered < total {
        bail!(line);
    } else if !quiet {
        terminal::note(line);
    }
    Ok(())
}
