//! Finds MIDI inputs as they come, and obeys them.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Session;
use super::link::Link;
use crate::devices::MidiMessage;
use crate::error::{Error, Result};
use crate::frontend::Action;

/// How often the system's inputs are listed. JACK tells of its own.
const SCAN_GAP: Duration = Duration::from_secs(2);

impl Session {
    /// Whether a controller would change anything. A program change needs no help from here.
    fn has_controllers(&self) -> bool {
        self.settings.tap.is_some()
            || self
                .controller
                .presets()
                .any(|(file, _)| file.listens_to_midi())
    }

    /// Whether the callback may have messages to pass on at any moment.
    pub(super) fn awaits_midi(&self) -> bool {
        matches!(&self.link, Link::Up(watchdog) if watchdog.health.has_midi.load(Relaxed))
            && self.has_controllers()
    }

    pub(super) fn tend_midi(&mut self, now: Instant) {
        while let Some(message) = self.midi.next_tapped() {
            self.obey_midi(message);
        }
        let is_wanted = self.has_controllers()
            || !self.settings.presets.is_empty()
            || self.settings.devices.midi.is_some();
        if is_wanted && now >= self.next_midi_scan {
            self.next_midi_scan = now + SCAN_GAP;
            for name in self.midi.connect(&self.settings.devices) {
                self.frontend
                    .note(&format_args!("listening to MIDI from {name}"));
            }
        }
    }

    /// At the start, a name that fits no input is a mistake. `hosted` are the sound system's own
    /// ports, if it has MIDI.
    pub(super) fn check_midi(&mut self, hosted: Option<&[String]>) -> Result<()> {
        let (request, all) = (
            &self.settings.devices,
            [&self.midi.inputs, hosted.unwrap_or_default()].concat(),
        );
        if request.midi.is_some()
            && !all
                .iter()
                .any(|name| request.names_midi(name) == Some(true))
        {
            return Err(if all.is_empty() {
                Error::NoMidi
            } else {
                Error::NoSuchMidi(all)
            });
        }
        if all.is_empty() && hosted.is_none() && self.has_controllers() {
            self.frontend
                .warn(&"there is no MIDI input, so `midi( )` does nothing until one comes");
        }
        Ok(())
    }

    pub(super) fn obey_midi(&mut self, (message, time): MidiMessage) {
        let presets = self.settings.presets.len();
        let outcome = match message {
            [0xc0..=0xcf, program, _] if presets > 0 && usize::from(program) >= presets => {
                Err(format!(
                    "there is no preset for program {program}; the last is {}",
                    presets - 1
                ))
            }
            [0xb0..=0xbf, cc, 64..=127] if Some(cc) == self.settings.tap => {
                self.act(Action::Tap(time), time)
            }
            _ => Ok(()),
        };
        self.controller.midi(&message);
        self.complain("MIDI", outcome, time);
    }
}
