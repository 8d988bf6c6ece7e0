//! What a run shows itself on.

use std::fmt::Display;
use std::time::Instant;

use baton_control::{Controller, Peaks};
use ringbuf::HeapProd;

use crate::decoder::Track;
use crate::event::Waker;
use crate::realtime::Gauges;

/// The state of a run that has had a device.
pub struct Scene<'a> {
    pub gauges: &'a Gauges,
    /// The devices, in words.
    pub route: &'a str,
    /// Whether the host tells of every missed deadline, so that a count of 0 means something.
    pub reports_xruns: bool,
    /// Whether nothing plays, for want of a device.
    pub is_waiting: bool,
    pub track: Option<Track>,
    /// Seconds played: of the track, or else of the run.
    pub position: f64,
    /// Each preset's name, if there are presets.
    pub presets: &'a [String],
    /// The peaks since the last scene.
    pub peaks: &'a Peaks,
    /// Each dynamics stage's index and its recent gain reduction in dB, if they are metered.
    pub reductions: &'a [(usize, f32)],
    pub is_recording: bool,
}

/// What a user asks of the session.
pub enum Action {
    Quit,
    Reload,
    Pause(bool),
    /// To this second of the track.
    Seek(f64),
    Next,
    Previous,
    /// A beat of the tempo, at this time.
    Tap(Instant),
    Save,
}

/// Shows a run and takes its user's input. It is called on the control thread.
pub trait Frontend {
    fn note(&mut self, text: &dyn Display);

    fn warn(&mut self, text: &dyn Display);

    /// A rack was saved and cannot play. The last good one plays on.
    fn refused(&mut self, error: &baton_control::Error);

    /// Whatever was said of the rack before no longer holds.
    fn reloaded(&mut self, stages: usize);

    /// Another preset is heard, and whatever was said of the rack before no longer holds.
    fn switched(&mut self, program: usize, name: &str);

    /// A ring through which a new callback feeds it the mean of the outputs, if it wants that.
    fn scope(&mut self, rate: u32) -> Option<HeapProd<f32>>;

    /// The first devices have started.
    fn open(&mut self, waker: Waker);

    /// Devices have started, for the first time or again.
    fn connected(&mut self, route: &str);

    /// When it next wants a [`refresh`](Self::refresh), if sooner than a few times a second.
    fn due(&self) -> Option<Instant>;

    fn refresh(
        &mut self,
        now: Instant,
        scene: &Scene<'_>,
        controller: &mut Controller,
    ) -> Option<Action>;

    /// The run is over, though messages may follow. There is no scene if it never began.
    fn close(&mut self, scene: Option<&Scene<'_>>);
}
