//! Follows the rack's files.

use std::path::PathBuf;
use std::time::Instant;

use super::Session;
use super::link::Link;
use crate::live::event::Events;
use crate::live::remote::{Touch, Watch};

impl Session {
    pub(super) fn start_watching(&mut self, events: &Events) {
        // A pipe cannot be read again.
        let files = self.controller.file().files();
        if files.is_empty() || !files.iter().all(|file| file.is_file()) {
            return;
        }
        match Watch::new(events.clone()) {
            Ok(watch) => self.watch = Some(watch),
            Err(error) => self
                .view
                .warn(format!("saving the rack will do nothing: {error}")),
        }
        self.follow(&[]);
    }

    /// Watches the files of the rack that plays, and any more that could mend its successor.
    fn follow(&mut self, more: &[PathBuf]) {
        if let Some(watch) = &mut self.watch
            && let Err(error) = watch.follow(self.controller.file().files().iter().chain(more))
        {
            self.view.warn(format!("a save may go unnoticed: {error}"));
        }
    }

    pub(super) fn touch(&mut self, touch: Touch, now: Instant) {
        self.watch
            .iter_mut()
            .for_each(|watch| watch.note(touch, now));
    }

    pub(super) fn can_reload(&self) -> bool {
        !self.controller.is_busy() && !matches!(self.link, Link::Starting(_))
    }

    pub(super) fn reload_if_due(&mut self, now: Instant) {
        if !self.can_reload() || !self.watch.as_mut().is_some_and(|watch| watch.take_due(now)) {
            return;
        }
        let (files, outcome) = match self.settings.rack.read() {
            Ok(file) => (file.files().to_vec(), self.controller.reload(file)),
            Err(diagnostic) => (
                diagnostic.files().to_vec(),
                Err(baton_control::Error::Rack(diagnostic)),
            ),
        };
        self.follow(&files);
        match outcome {
            Ok(()) => {
                let stages = self.controller.file().description().items().len();
                let plural = if stages == 1 { "" } else { "s" };
                self.view
                    .reloaded(format!("reloaded: {stages} stage{plural}"));
                self.show_warnings();
                if let Err(error) = self.connect_midi() {
                    self.view
                        .warn(format!("{error}, so `midi( )` does nothing"));
                }
            }
            Err(error) => self.view.refuse(&error.to_string()),
        }
    }

    pub(super) fn show_warnings(&mut self) {
        for warning in self.controller.warnings() {
            self.view.warn(warning);
        }
    }
}
