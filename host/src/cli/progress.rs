//! A progress bar on stderr, drawn only if that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use baton_render::Progress;

/// It clears itself when dropped.
pub(super) struct Bar(ProgressBar);

impl Bar {
    pub(super) fn new(quiet: bool) -> Self {
        let bar = if quiet {
            ProgressBar::hidden()
        } else {
            ProgressBar::no_length()
        };
        Self(bar.with_finish(ProgressFinish::AndClear))
    }

    pub(super) fn show(&self, progress: Progress) {
        match progress {
            Progress::Pass {
                name,
                frames: Some(frames),
            } => self.begin(name, frames, "{percent:>3}%"),
            Progress::Pass { name, frames: None } => {
                self.restyle(name, "{msg} {spinner} {human_pos} frames")
            }
            Progress::Frames(frames) => self.0.inc(frames),
        }
    }

    pub(super) fn begin_files(&self, count: usize) {
        self.begin("rendering", count as u64, "{pos}/{len} files");
    }

    /// For work of unknown length, which [ticks](Self::tick) to show that it goes on.
    pub(super) fn begin_waiting(&self, name: &'static str) {
        self.restyle(name, "{msg} {spinner}");
    }

    /// Counts a file as done, or turns the spinner.
    pub(super) fn tick(&self) {
        self.0.inc(1);
    }

    /// Keeps the bar out of the way while `print` writes.
    pub(super) fn print(&self, print: impl FnOnce()) {
        self.0.suspend(print);
    }

    fn begin(&self, name: &'static str, length: u64, count: &str) {
        self.restyle(name, &format!("{{msg}} {{wide_bar}} {count}, {{eta}} left"));
        self.0.set_length(length);
    }

    fn restyle(&self, name: &'static str, template: &str) {
        self.0
            .set_style(ProgressStyle::with_template(template).expect("the template is valid"));
        self.0.set_message(name);
        self.0.reset();
    }
}
