//! For a host whose values come on the audio thread, each at its own frame, as a DAW's do.

use baton_engine::Song;

use crate::lane::Lane;
use crate::reload::{Control, Setting};

/// The rack that a [`Processor`](crate::Processor) plays, between two of its calls. *Audio thread.*
///
/// Its controller hears nothing of what is set here: see [`Controller::note`](crate::Controller::note).
pub struct Console<'a>(pub(crate) &'a mut Lane);

impl Console<'_> {
    /// How many reloads have begun. Stages are numbered as in the latest of them.
    pub fn reloads(&self) -> u64 {
        self.0.rack.changes
    }

    /// Glides a stage's live parameter, or with `None` its bypass, for which 1 is on.
    pub fn set(&mut self, stage: usize, param: Option<usize>, value: f64) {
        let control = param.map_or(Control::Bypass, Control::Param);
        self.0.rack.set(Setting::new(stage, control, value));
    }

    /// As [`Rack::follow_song`](baton_engine::Rack::follow_song).
    pub fn follow_song(&mut self, song: Song, has_jumped: bool) {
        self.0.rack.rack_mut().follow_song(song, has_jumped);
    }

    /// Ends every reload and glide at once, and forgets all past audio.
    pub fn restart(&mut self) {
        self.0.queues.restart(&mut self.0.rack);
    }

    /// Whether the controller has something to [poll](crate::Controller::poll) for.
    pub fn has_notices(&self) -> bool {
        self.0.queues.has_notices()
    }
}
