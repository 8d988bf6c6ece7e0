//! The host's transport, and whether it has gone where it was heading.

use baton_engine::Song;

/// What a host says of one frame.
#[derive(Clone, Copy, Default)]
pub(crate) struct Transport {
    pub(crate) bpm: Option<f64>,
    /// Both are absent unless it plays.
    pub(crate) seconds: Option<f64>,
    pub(crate) beats: Option<f64>,
}

/// Where the song is. While the transport stands still, it runs on by itself.
#[derive(Clone, Copy)]
pub(crate) struct Playhead {
    rate: f64,
    frame: f64,
    beats: f64,
    pub(crate) bpm: Option<f64>,
}

/// How a transport has departed from a playhead.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Departure {
    Meter,
    Jump,
}

impl Playhead {
    /// At the start, with a tempo that may be NaN.
    pub(crate) fn new(rate: u32, bpm: f64) -> Self {
        Self {
            rate: rate.into(),
            frame: 0.0,
            beats: 0.0,
            bpm: Some(bpm).filter(|bpm| !bpm.is_nan()),
        }
    }

    pub(crate) fn rewind(&mut self) {
        (self.frame, self.beats) = (0.0, 0.0);
    }

    pub(crate) fn advance(&mut self, frames: usize) {
        self.frame += frames as f64;
        self.beats += frames as f64 * self.beats_a_frame();
    }

    fn beats_a_frame(&self) -> f64 {
        self.bpm.unwrap_or(0.0) / 60.0 / self.rate
    }

    pub(crate) fn follow(&mut self, transport: Transport) -> Option<Departure> {
        let (before, is_sane) = (*self, |value: &f64| value.abs() < 1e9);
        self.bpm = transport
            .bpm
            .filter(|bpm| (1.0..1e4).contains(bpm))
            .or(self.bpm);
        let (pace, beats) = (self.beats_a_frame(), transport.beats.filter(is_sane));
        let frame = transport
            .seconds
            .filter(is_sane)
            .map(|seconds| seconds * self.rate);
        let frame = frame.or(beats.filter(|_| pace > 0.0).map(|beats| beats / pace));
        // A host may round either of them, and a correction would be heard.
        let has_jumped = frame.is_some_and(|frame| (frame - self.frame).abs() > 1.5);
        if let Some(frame) = frame.filter(|_| has_jumped) {
            self.frame = frame.round();
        }
        let is_lost = has_jumped || before.bpm.is_none();
        let beats = beats.unwrap_or(if is_lost {
            self.frame * pace
        } else {
            self.beats
        });
        let has_slipped = pace > 0.0 && (beats - self.beats).abs() > 1.5 * pace;
        if !has_jumped && !has_slipped && self.bpm == before.bpm {
            return None;
        }
        self.beats = beats;
        Some(if has_jumped {
            Departure::Jump
        } else {
            Departure::Meter
        })
    }

    pub(crate) fn song(&self) -> Song {
        Song {
            seconds: self.frame / self.rate,
            meter: self.bpm.map(|bpm| (self.beats, bpm)),
        }
    }
}
