//! How a parameter describes itself.

use super::value::Value;

/// A parameter's name, unit, range and default.
#[derive(Debug)]
#[non_exhaustive]
pub struct ParamSpec {
    /// Its key in a rack.
    pub name: &'static str,
    /// What it means, in a few words.
    pub summary: &'static str,
    /// What values it takes.
    pub kind: Kind,
    /// Whether a rack must give it.
    pub required: bool,
    /// Whether it can change, or be automated, while the rack runs.
    pub live: bool,
    default: Option<f64>,
    /// For a parameter that sizes a buffer: the least that is reserved when it may be changed.
    pub(crate) headroom: Option<f64>,
    pub(crate) is_mix: bool,
}

/// The kinds of value.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Kind {
    /// One number.
    Number(Number),
    /// One or more numbers.
    List(Number),
    /// One of these words. The first is the default.
    Choice(&'static [&'static str]),
    /// An audio file.
    Audio,
    /// The label of an earlier stage.
    Label,
}

/// A number's unit and range.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Number {
    /// The unit of its values and of its range.
    pub unit: Unit,
    /// The least value.
    pub min: f64,
    /// The greatest value.
    pub max: f64,
    /// Whether it has no fraction.
    pub whole: bool,
    /// Whether it moves by equal ratios.
    pub logarithmic: bool,
}

/// What a number measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// A ratio, count or coefficient.
    Plain,
    /// Cycles a second.
    Hertz,
    /// Decibels.
    Decibels,
    /// Milliseconds.
    Milliseconds,
    /// Seconds.
    Seconds,
    /// Hundredths.
    Percent,
    /// Twelfths of an octave.
    Semitones,
}

impl Unit {
    /// What is written after a number.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Hertz => "Hz",
            Self::Decibels => "dB",
            Self::Milliseconds => "ms",
            Self::Seconds => "s",
            Self::Percent => "%",
            Self::Semitones => "st",
        }
    }

    /// How many of this unit make a second, if it measures time.
    pub fn per_second(self) -> Option<f64> {
        match self {
            Self::Milliseconds => Some(1000.0),
            Self::Seconds => Some(1.0),
            _ => None,
        }
    }
}

impl ParamSpec {
    /// The value that it has when a rack does not give one.
    pub fn default_value(&self) -> Value {
        match (self.kind, self.default) {
            (Kind::Choice(words), _) => Value::Choice(words[0]),
            (Kind::Number(_), Some(number)) => Value::Number(number),
            _ => Value::Absent,
        }
    }

    /// How far a live value may rise. Doubling makes it the same for nearby values.
    pub(crate) fn reserved(&self, value: f64) -> Option<f64> {
        let (Kind::Number(number), Some(headroom)) = (self.kind, self.headroom) else {
            return None;
        };
        Some((headroom * (value / headroom).max(1.0).log2().ceil().exp2()).min(number.max))
    }

    const fn new(name: &'static str, summary: &'static str, kind: Kind) -> Self {
        Self {
            name,
            summary,
            kind,
            required: true,
            live: false,
            default: None,
            headroom: None,
            is_mix: false,
        }
    }

    /// A live number that a rack must give. Frequencies above 0 are logarithmic.
    pub(crate) const fn number(
        name: &'static str,
        summary: &'static str,
        unit: Unit,
        min: f64,
        max: f64,
    ) -> Self {
        let logarithmic = matches!(unit, Unit::Hertz) && min > 0.0;
        Self {
            live: true,
            ..Self::new(
                name,
                summary,
                Kind::Number(Number {
                    unit,
                    min,
                    max,
                    whole: false,
                    logarithmic,
                }),
            )
        }
    }

    /// A whole number, fixed once the rack is built.
    pub(crate) const fn count(
        name: &'static str,
        summary: &'static str,
        min: u32,
        max: u32,
    ) -> Self {
        let number = Number {
            unit: Unit::Plain,
            min: min as f64,
            max: max as f64,
            whole: true,
            logarithmic: false,
        };
        Self::new(name, summary, Kind::Number(number))
    }

    /// The dry/wet mix, which the engine applies: the effect emits only its wet signal.
    pub(crate) const fn mix(percent: f64) -> Self {
        Self {
            is_mix: true,
            ..Self::number("mix", "the wet share", Unit::Percent, 0.0, 100.0).or(percent)
        }
    }

    pub(crate) const fn choice(
        name: &'static str,
        summary: &'static str,
        words: &'static [&'static str],
    ) -> Self {
        Self::new(name, summary, Kind::Choice(words)).optional()
    }

    pub(crate) const fn audio(name: &'static str, summary: &'static str) -> Self {
        Self::new(name, summary, Kind::Audio)
    }

    pub(crate) const fn label(name: &'static str, summary: &'static str) -> Self {
        Self::new(name, summary, Kind::Label)
    }

    /// Turns a number into a list of such numbers.
    pub(crate) const fn list(self) -> Self {
        let Kind::Number(number) = self.kind else {
            panic!("only numbers make lists")
        };
        Self {
            kind: Kind::List(number),
            live: false,
            ..self
        }
    }

    /// Gives a number its default.
    pub(crate) const fn or(self, default: f64) -> Self {
        Self {
            default: Some(default),
            required: false,
            ..self
        }
    }

    /// Lets it be absent.
    pub(crate) const fn optional(self) -> Self {
        Self {
            required: false,
            live: self.live && self.default.is_some(),
            ..self
        }
    }

    /// Fixes it once the rack is built.
    pub(crate) const fn fixed(self) -> Self {
        Self {
            live: false,
            ..self
        }
    }

    pub(crate) const fn logarithmic(self) -> Self {
        let Kind::Number(number) = self.kind else {
            panic!("only a number has a scale")
        };
        Self {
            kind: Kind::Number(Number {
                logarithmic: true,
                ..number
            }),
            ..self
        }
    }

    /// Marks a live number that sizes a buffer: see [`Setup::most`](crate::Setup::most).
    pub(crate) const fn sizing(self, headroom: f64) -> Self {
        Self {
            headroom: Some(headroom),
            ..self
        }
    }
}
