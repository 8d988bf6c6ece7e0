//! Follows the rack's files, and the preset that they belong to.

use std::time::Instant;

use baton_watch::{Reading, Watch, stamps};

use super::Session;
use super::link::Link;

impl Session {
    pub(super) fn start_watching(&mut self) {
        // A pipe cannot be read again.
        let files = self.controller.file().files();
        if files.is_empty() || !files.iter().all(|file| file.is_file()) {
            return;
        }
        self.stamps = self
            .controller
            .presets()
            .map(|(file, _)| stamps(file.files()))
            .collect();
        let waker = self.events.waker();
        match Watch::new(files, move || waker.wake()) {
            Ok(watch) => self.watch = Some(watch),
            Err(error) => self
                .frontend
                .warn(&format_args!("saving the rack will do nothing: {error}")),
        }
        self.show_watch_trouble();
    }

    /// Catches up with a change of preset, wherever that came from.
    pub(super) fn follow_preset(&mut self, now: Instant) {
        let heard = self.controller.selected();
        let left = std::mem::replace(&mut self.preset, heard);
        if left == heard {
            return;
        }
        if let Some(watch) = &mut self.watch {
            self.stamps[left] = watch.turn_to(std::mem::take(&mut self.stamps[heard]), now);
        }
        self.rack_has_changed();
        self.frontend.switched(heard, &self.settings.presets[heard]);
        self.publish_preset();
    }

    fn rack_has_changed(&mut self) {
        self.reductions.clear();
        self.keeps_time = super::keeps_time(&self.controller);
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
        let outcome = match watch
            .read_if_due(now, |folder| (self.settings.read_rack)(self.preset, folder))
        {
            None => return,
            Some(Reading::Unfinished(why)) => return self.frontend.warn(&why),
            Some(Reading::Whole(Ok(file))) => self.controller.reload(file).map(|()| watch.accept()),
            Some(Reading::Whole(Err(diagnostic))) => Err(baton_control::Error::Rack(diagnostic)),
        };
        match outcome {
            Ok(()) => {
                let stages = self.controller.file().description().items().len();
                self.frontend.reloaded(stages);
                self.rack_has_changed();
                for warning in self.controller.warnings() {
                    self.frontend.warn(warning);
                }
            }
            Err(error) => self.frontend.refused(&error),
        }
        self.show_watch_trouble();
    }

    pub(super) fn show_warnings(&mut self) {
        for warning in self.controller.presets().flat_map(|(_, warnings)| warnings) {
            self.frontend.warn(warning);
        }
    }
}
