//! Follows the rack's files.

use std::time::Instant;

use super::Session;
use super::link::Link;
use crate::remote::{Reading, Watch};

impl Session {
    pub(super) fn start_watching(&mut self) {
        // A pipe cannot be read again.
        let files = self.controller.file().files();
        if files.is_empty() || !files.iter().all(|file| file.is_file()) {
            return;
        }
        let waker = self.events.waker();
        match Watch::new(files, move || waker.wake()) {
            Ok(watch) => self.watch = Some(watch),
            Err(error) => self
                .frontend
                .warn(&format_args!("saving the rack will do nothing: {error}")),
        }
        self.show_watch_trouble();
    }

    fn show_watch_trouble(&mut self) {
        if let Some(error) = self.watch.as_mut().and_then(Watch::take_trouble) {
            self.frontend
                .warn(&format_args!("a save may go unnoticed: {error}"));
        }
    }

    pub(super) fn ask_for_reload(&mut self, now: Instant) {
        self.watch.iter_mut().for_each(|watch| watch.ask(now));
    }

    pub(super) fn can_reload(&self) -> bool {
        !self.controller.is_busy() && !matches!(self.link, Link::Starting(_))
    }

    pub(super) fn reload_if_due(&mut self, now: Instant) {
        let can_reload = self.can_reload();
        let Some(watch) = self.watch.as_mut().filter(|_| can_reload) else {
            return;
        };
        let outcome = match watch.read_if_due(now, &self.settings.read_rack) {
            None => return,
            Some(Reading::Unfinished(why)) => return self.frontend.warn(&why),
            Some(Reading::Whole(Ok(file))) => self.controller.reload(file).map(|()| watch.accept()),
            Some(Reading::Whole(Err(diagnostic))) => Err(baton_control::Error::Rack(diagnostic)),
        };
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
        self.show_watch_trouble();
    }

    pub(super) fn show_warnings(&mut self) {
        for warning in self.controller.warnings() {
            self.frontend.warn(warning);
        }
    }
}
