//! `--report`: what happened, as JSON. Its keys are frozen.

use std::path::{Path, PathBuf};

use anyhow::Result;
use baton_files::Spec;
use baton_files::destination::{Destination, folder_of};
use baton_files::identity::{FileId, Sources};
use baton_files::stdout::is_named_by as is_stdout;
use baton_render::{Dynamics, Levels, Summary, Warning};
use serde_json::{Value as Json, json};

use super::{Processing, usage};
use crate::terminal;

pub(super) struct Report {
    /// `None` is stdout, which may be a terminal.
    destination: Option<Destination>,
    rendered: Vec<Json>,
    failed: Vec<Json>,
}

impl Report {
    /// The report, if one is asked for. Nothing is rendered unless it has a place to go.
    pub(super) fn create<'a>(
        processing: &Processing,
        sources: &Sources,
        outputs: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Option<Self>> {
        let Some(path) = &processing.flags.report else {
            return Ok(None);
        };
        sources.check(path)?;
        if outputs.into_iter().any(|output| are_one(output, path)) {
            return Err(usage(
                "the audio and --report cannot go to the same place: name another file",
            ));
        }
        let create = || Destination::create(path, processing.options.replace);
        Ok(Some(Self {
            destination: (!is_stdout(path)).then(create).transpose()?,
            rendered: Vec::new(),
            failed: Vec::new(),
        }))
    }

    pub(super) fn add(&mut self, inputs: &[PathBuf], output: &Path, summary: &Summary) {
        let measured = summary.measured.as_ref();
        let normalize = summary.normalized.map(|normalized| {
            let limiter = normalized.limiter;
            json!({
                "gain_db": rounded(normalized.gain_db),
                "mean_reduction_db": rounded(limiter.map_or(0.0, |limiter| limiter.mean_db)),
                "max_reduction_db": rounded(limiter.map_or(0.0, |limiter| limiter.greatest_db)),
            })
        });
        self.rendered.push(json!({
            "inputs": Vec::from_iter(inputs.iter().map(|input| input.to_string_lossy())),
            "output": output.to_string_lossy(),
            "before": measured.map(|all| audio(all.input_spec, all.input_frames, all.input)),
            "after": measured.map(|all| audio(summary.spec, summary.frames, all.output)),
            "dynamics": Vec::from_iter(measured.iter().flat_map(|all| &all.dynamics).map(stage)),
            "silence_cut_seconds": seconds(summary.removed_frames, summary.spec),
            "normalize": normalize,
            "clipped_samples": summary.clipped,
            "warnings": Vec::from_iter(summary.warnings.iter().map(Warning::to_string)),
        }));
    }

    pub(super) fn add_failure(&mut self, input: &Path, error: &str) {
        (self.failed).push(json!({"inputs": [input.to_string_lossy()], "error": error}));
    }

    pub(super) fn save(self) -> Result<()> {
        let text = format!(
            "{:#}\n",
            json!({"rendered": self.rendered, "failed": self.failed})
        );
        match self.destination {
            Some(destination) => Ok(destination.save(text.as_bytes())?),
            None => Ok(terminal::print(text)?),
        }
    }
}

/// Whether two outputs are one, though neither may exist yet.
fn are_one(a: &Path, b: &Path) -> bool {
    let folder = |path| folder_of(path).canonicalize().ok();
    (is_stdout(a) && is_stdout(b))
        || (a.file_name() == b.file_name() && folder(a).is_some() && folder(a) == folder(b))
        || FileId::of_output(b).is_some_and(|id| FileId::of_output(a) == Some(id))
}

/// The keys are those of `info --json`.
fn audio(spec: Spec, frames: u64, levels: Levels) -> Json {
    json!({
        "rate": spec.rate,
        "channels": spec.channels,
        "frames": frames,
        "seconds": seconds(frames, spec),
        "peak_dbfs": rounded(levels.peak_db),
        "true_peak_dbtp": rounded(levels.true_peak_db),
        "loudness_lufs": rounded(levels.loudness_lufs),
        "loudness_range_lu": rounded(levels.range_lu),
    })
}

fn stage(stage: &Dynamics) -> Json {
    let place = stage.place.as_ref();
    json!({
        "name": stage.name,
        "label": stage.label,
        "file": place.and_then(|place| Some(place.file.as_ref()?.to_string_lossy())),
        "line": place.map(|place| place.line),
        "column": place.map(|place| place.column),
        "mean_reduction_db": rounded(stage.reduction.mean_db),
        "max_reduction_db": rounded(stage.reduction.greatest_db),
        "max_boost_db": rounded(stage.reduction.greatest_boost_db),
    })
}

fn seconds(frames: u64, spec: Spec) -> f64 {
    frames as f64 / f64::from(spec.rate)
}

/// −∞ becomes null, and −0 becomes 0.
fn rounded(level: f64) -> f64 {
    (level * 1000.0).round() / 1000.0 + 0.0
}
