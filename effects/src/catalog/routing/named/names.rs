//! Which channel a name stands for.

use baton_engine::Speakers;

use crate::spec::{ParamSpec, Problem, Setup, limits};

pub(super) const SPARE: ParamSpec = ParamSpec::count(
    "spare",
    "how many channels at the end are room for virtual ones",
    0,
    limits::CHANNELS as u32,
)
.or(0.0);
pub(super) const TARGETS: ParamSpec =
    ParamSpec::label("targets", "the names that have been copied to, in order").optional();

/// Each name's bit of a channel mask, and the bit that stands in where that one is absent.
const SPEAKERS: [(&str, [u32; 2]); 10] = [
    ("L", [0x1; 2]),
    ("R", [0x2; 2]),
    ("C", [0x4; 2]),
    ("LFE", [0x8; 2]),
    ("SUB", [0x8; 2]),
    ("RL", [0x10, 0x200]),
    ("RR", [0x20, 0x400]),
    ("RC", [0x100; 2]),
    ("SL", [0x200, 0x10]),
    ("SR", [0x400, 0x20]),
];

/// Whether a name in upper case is a loudspeaker's.
pub fn is_speaker(name: &str) -> bool {
    places(name).is_some()
}

fn places(name: &str) -> Option<[u32; 2]> {
    let speaker = SPEAKERS.iter().find(|(known, _)| *known == name);
    speaker.map(|&(_, places)| places)
}

/// The real channels, and after them a virtual one for each target that was none of those.
pub(super) struct Names<'a> {
    /// Each channel's bit of the mask, or 0.
    places: Vec<u32>,
    /// The virtual channels' names.
    made: Vec<&'a str>,
}

impl<'a> Names<'a> {
    /// For a stage that has [`SPARE`] and [`TARGETS`].
    pub(super) fn new(setup: &Setup<'a>) -> Result<Self, Problem> {
        let format = setup.format();
        let real = format
            .channels
            .saturating_sub(setup.number("spare") as usize);
        let speakers = match format.speakers {
            Speakers::Unknown if real > 8 => Speakers::Mask(Speakers::usual_mask(8)),
            speakers => speakers,
        };
        let mut names = Self {
            places: speakers.places(real).collect(),
            made: Vec::new(),
        };
        for target in words(setup, "targets") {
            if names.find(target).is_none() {
                names.places.push(places(target).map_or(0, |[own, _]| own));
                names.made.push(target);
            }
        }
        if names.count() > format.channels.min(limits::CHANNELS) {
            return Err(Problem::new(format!(
                "with its virtual ones this makes {} channels, and the limit is {}",
                names.count(),
                limits::CHANNELS
            )));
        }
        Ok(names)
    }

    pub(super) fn count(&self) -> usize {
        self.places.len()
    }

    /// The index of a channel, by its name or its number from 1.
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        if let Some(index) = self.made.iter().position(|made| *made == name) {
            return Some(self.count() - self.made.len() + index);
        }
        let at = |place| self.places.iter().position(|&other| other == place);
        match places(name) {
            Some([own, stand_in]) => at(own).or_else(|| at(stand_in)),
            None => {
                (name.parse::<usize>().ok()?.checked_sub(1)).filter(|&index| index < self.count())
            }
        }
    }
}

/// The names that a parameter lists.
pub(super) fn words<'a>(setup: &Setup<'a>, param: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    setup.label(param).unwrap_or_default().split_whitespace()
}
