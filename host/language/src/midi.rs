//! The controllers that a rack listens to.

use crate::curve::Travel;

/// A MIDI control change that a rack listens to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MidiMapping {
    /// The index of the stage in the rack's description.
    pub item: usize,
    /// The controller's number, from 0 to 127.
    pub cc: u8,
    /// The channel, from 1 to 16, or `None` for any.
    pub channel: Option<u8>,
    /// What it controls.
    pub target: MidiTarget,
}

/// What a controller changes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum MidiTarget {
    /// The stage's bypass.
    Bypass,
    /// A live parameter.
    #[non_exhaustive]
    Param {
        /// Its name.
        name: &'static str,
        /// Its value at position 0, in its own unit.
        from: f64,
        /// Its value at position 127.
        to: f64,
        /// Whether it moves between them by equal ratios.
        logarithmic: bool,
    },
}

impl MidiMapping {
    /// What a controller position from 0 to 127 stands for: the parameter's value, or for a
    /// bypass 1 (bypassed) from position 64 up and 0 below.
    pub fn value(&self, position: u8) -> f64 {
        let share = f64::from(position.min(127)) / 127.0;
        let MidiTarget::Param {
            from,
            to,
            logarithmic,
            ..
        } = self.target
        else {
            return share.round();
        };
        Travel::new((from, to), logarithmic).at(share)
    }
}
