//! How a parameter describes itself.

use super::value::Value;

/// A parameter's name, unit, range and default.
///
/// A rack must give it, unless it has a [default](Self::or) or is [optional](Self::optional).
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
    /// Whether its audio may be a [`Value::Recording`].
    #[doc(hidden)]
    pub streams: bool,
    /// Whether its audio may be bare coefficients, or a file for each rate.
    #[doc(hidden)]
    pub is_response: bool,
    pub(super) default: Option<f64>,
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
    /// An amp model's file.
    #[doc(hidden)]
    Model,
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
    /// Loudness against full scale, by ITU-R BS.1770.
    Lufs,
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
            Self::Lufs => "LUFS",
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
    #[doc(hidden)]
    pub fn reserved(&self, value: f64) -> Option<f64> {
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
            streams: false,
            is_response: false,
            default: None,
            headroom: None,
            is_mix: false,
        }
    }

    const fn number(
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

    /// A live ratio or coefficient.
    pub const fn plain(name: &'static str, summary: &'static str, min: f64, max: f64) -> Self {
        Self::number(name, summary, Unit::Plain, min, max)
    }

    /// A live frequency, which is logarithmic if its range is above 0.
    pub const fn hz(name: &'static str, summary: &'static str, min: f64, max: f64) -> Self {
        Self::number(name, summary, Unit::Hertz, min, max)
    }

    /// A live level, in decibels.
    pub const fn db(name: &'static str, summary: &'static str, min: f64, max: f64) -> Self {
        Self::number(name, summary, Unit::Decibels, min, max)
    }

    /// A live loudness, in LUFS.
    pub const fn lufs(name: &'static str, summary: &'static str, min: f64, max: f64) -> Self {
        Self::number(name, summary, Unit::Lufs, min, max)
    }

    /// A live time, in milliseconds.
    pub const fn ms(name: &'static str, summary: &'static str, min: f64, max: f64) -> Self {
        Self::number(name, summary, Unit::Milliseconds, min, max)
    }

    /// A live time, in seconds.
    pub const fn seconds(name: &'static str, summary: &'static str, min: f64, max: f64) -> Self {
        Self::number(name, summary, Unit::Seconds, min, max)
    }

    /// A live share, in percent.
    pub const fn percent(name: &'static str, summary: &'static str, min: f64, max: f64) -> Self {
        Self::number(name, summary, Unit::Percent, min, max)
    }

    /// A live interval, in semitones.
    pub const fn semitones(name: &'static str, summary: &'static str, min: f64, max: f64) -> Self {
        Self::number(name, summary, Unit::Semitones, min, max)
    }

    /// A whole number, fixed once the rack is built.
    pub const fn count(name: &'static str, summary: &'static str, min: u32, max: u32) -> Self {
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
    pub const fn mix(percent: f64) -> Self {
        Self {
            is_mix: true,
            ..Self::number("mix", "the wet share", Unit::Percent, 0.0, 100.0).or(percent)
        }
    }

    pub(crate) const SPILL: Self = Self::choice(
        "spill",
        "`on` lets it ring out when it is bypassed",
        &["off", "on"],
    );

    /// One of these words, fixed once the rack is built. The first is the default.
    pub const fn choice(
        name: &'static str,
        summary: &'static str,
        words: &'static [&'static str],
    ) -> Self {
        Self::new(name, summary, Kind::Choice(words)).optional()
    }

    /// An audio file: see [`Setup::audio`](crate::Setup::audio).
    pub const fn audio(name: &'static str, summary: &'static str) -> Self {
        Self::new(name, summary, Kind::Audio)
    }

    pub(crate) const fn streamed(self) -> Self {
        Self {
            streams: true,
            ..self
        }
    }

    pub(crate) const fn response(name: &'static str, summary: &'static str) -> Self {
        Self {
            is_response: true,
            ..Self::audio(name, summary)
        }
    }

    pub(crate) const fn model(name: &'static str, summary: &'static str) -> Self {
        Self::new(name, summary, Kind::Model)
    }

    #[doc(hidden)]
    pub const fn label(name: &'static str, summary: &'static str) -> Self {
        Self::new(name, summary, Kind::Label)
    }

    /// Turns a number into a fixed list of such numbers.
    #[must_use]
    pub const fn list(self) -> Self {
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
    #[must_use]
    pub const fn or(self, default: f64) -> Self {
        Self {
            default: Some(default),
            required: false,
            ..self
        }
    }

    /// Lets it be absent. Without a default, it is then fixed.
    #[must_use]
    pub const fn optional(self) -> Self {
        Self {
            required: false,
            live: self.live && self.default.is_some(),
            ..self
        }
    }

    /// Fixes it once the rack is built.
    #[must_use]
    pub const fn fixed(self) -> Self {
        Self {
            live: false,
            ..self
        }
    }

    /// Makes a number move by equal ratios. Its range must be above 0.
    #[must_use]
    pub const fn logarithmic(self) -> Self {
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

    /// Marks a live number that sizes a buffer, so that [`Setup::most`](crate::Setup::most) is not
    /// its whole range. A stage that can be changed gets `headroom`, doubled until its value fits;
    /// any other gets just its value.
    #[must_use]
    pub const fn sizing(self, headroom: f64) -> Self {
        Self {
            headroom: Some(headroom),
            ..self
        }
    }
}
