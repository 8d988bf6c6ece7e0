//! Follows the rack's files.

use std::path::PathBuf;
use std::time::Instant;

use super::Session;
use super::link::Link;
use crate::event::Event;
use crate::remote::{Touch, Watch};

impl Session {
    pub(super) fn start_watching(&mut self) {
        // A pipe cannot be read again.
        let files = self.controller.file().files();
        if files.is_empty() || !files.iter().all(|file| file.is_file()) {
            return;
        }
        match Watch::new(self.events.offerer(Event::File)) {
            Ok(watch) => self.watch = Some(watch),
            Err(error) => self
                .frontend
                .warn(&format_args!("saving the rack will do nothing: {error}")),
        }
        self.follow(&[]);
    }

    /// Watches the files of the rack that plays, and any more that could mend its successor.
    fn follow(&mut self, more: &[PathBuf]) {
        if let Some(watch) = &mut self.watch
            && let Err(error) = watch.follow(self.controller.file().files().iter().chain(more))
        {
            self.frontend
                .warn(&format_args!("a save may go unnoticed: {error}"));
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
        let (files, outcome) = match (self.settings.read_rack)() {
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
                self.frontend.reloaded(stages);
                self.show_warnings();
                if let Err(error) = self.connect_midi() {
                    self.frontend
                        .warn(&format_args!("{error}, so `midi( )` does nothing"));
                }
            }
            Err(error) => self.frontend.refused(&error),
        }
    }

    pub(super) fn show_warnings(&mut self) {
        for warning in self.controller.warnings() {
            self.frontend.warn(warning);
        }
    }
}
