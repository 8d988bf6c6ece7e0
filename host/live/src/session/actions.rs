//! What a key, a pedal or an OSC message asks of the run as a whole.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use baton_files::destination::{Destination, folder_of};
use baton_files::identity::Sources;

use super::{OpenInput, Session};
use crate::decoder::Cue;
use crate::frontend::Action;

/// Later in a track than this, "previous" goes to its start.
const RESTART_SECONDS: f64 = 3.0;

impl Session {
    /// Says why, if it cannot be done.
    pub(super) fn act(&mut self, action: Action, now: Instant) -> Result<(), String> {
        match action {
            Action::Quit => self.stop(now),
            Action::Reload => self.ask_for_reload(now),
            Action::Tap(time) => {
                if let Some(bpm) = self.taps.tap(time) {
                    self.controller
                        .turn_everywhere("bpm", bpm)
                        .map_err(|error| match error {
                            baton_control::Error::NoSuchKnob(_) => {
                                "the rack has no tempo to tap; add `bpm 120` to it".into()
                            }
                            error => error.to_string(),
                        })?;
                }
            }
            Action::Save => self
                .save()
                .map_err(|why| format!("nothing was saved: {why}"))?,
            Action::Pause(_) | Action::Seek(_) | Action::Next | Action::Previous => {
                self.wind(&action)?
            }
        }
        Ok(())
    }

    fn wind(&mut self, action: &Action) -> Result<(), String> {
        let (Some(mut track), OpenInput::File(decoder)) = (self.track(), &self.input) else {
            return Err("only `play` can pause, seek and skip".into());
        };
        let Cue { index, seconds } = track.cue;
        (track.cue.index, track.cue.seconds) = match *action {
            Action::Pause(is_paused) => {
                self.gauges.is_paused.store(is_paused, Relaxed);
                return Ok(());
            }
            Action::Seek(seconds) => (index, seconds.clamp(0.0, track.length.unwrap_or(1e6))),
            Action::Previous if seconds > RESTART_SECONDS => (index, 0.0),
            Action::Previous => (index.saturating_sub(1), 0.0),
            _ => (index + 1, 0.0),
        };
        decoder.seek(track).map_err(|error| error.to_string())
    }

    /// Writes the rack that is heard, with its controls as they stand.
    fn save(&mut self) -> Result<(), String> {
        let is_ours = self.settings.save.is_some();
        let mut names = (1..).map(|number| PathBuf::from(format!("saved-{number}.rack")));
        let path = self
            .settings
            .save
            .clone()
            .or_else(|| names.find(|path| path.symlink_metadata().is_err()));
        let path = path.expect("the names do not end");
        let mut sources = Sources::default();
        (self.controller.presets()).for_each(|(file, _)| sources.add(file.files()));
        sources.add(self.controller.guard().map_or(&[], |guard| guard.files()));
        sources.check(&path).map_err(|error| error.to_string())?;
        // Labels that were in separate files may clash in one. As text, its paths start from here.
        let check = |inlines| {
            (self
                .settings
                .parser
                .parse(&self.controller.rewrite("".as_ref(), inlines).text))
            .map(|_| inlines)
        };
        let inlines = check(true)
            .or_else(|_| check(false))
            .map_err(|error| error.to_string())?;
        let rack = self.controller.rewrite(folder_of(&path), inlines);
        let saved =
            Destination::create(&path, is_ours).and_then(|file| file.save(rack.text.as_bytes()));
        saved.map_err(|error| crate::Error::from(error).with_causes())?;
        self.frontend
            .note(&format_args!("saved to {}", path.display()));
        for value in &rack.left_out {
            self.frontend.warn(&format_args!(
                "{value} is only in a comment there, as the rack's own text has no place for it"
            ));
        }
        Ok(())
    }
}
