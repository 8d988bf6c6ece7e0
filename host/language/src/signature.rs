//! Everything that a stage can name: the catalog's effects, and the directives that the parser
//! expands into them.

use baton_effects::{Body, Category, EffectSpec, Kind, ParamSpec, Registry, Value, limits};

use crate::diagnostic::nearest;
pub use crate::quantity::Scale;
use crate::quantity::TIME;

/// The kinds of value that can be written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Number(Scale),
    List(Scale),
    Choice(&'static [&'static str]),
    Audio,
    Label,
    /// The path of a rack or an EQ file.
    Path,
}

/// A parameter of an effect or a directive.
#[derive(Clone, Debug)]
pub struct Key {
    pub name: &'static str,
    pub summary: &'static str,
    pub shape: Shape,
    pub required: bool,
    pub live: bool,
    pub default: Value,
}

impl Key {
    const fn required(name: &'static str, summary: &'static str, shape: Shape) -> Self {
        Self {
            name,
            summary,
            shape,
            required: true,
            live: false,
            default: Value::Absent,
        }
    }
}

impl From<&ParamSpec> for Key {
    fn from(param: &ParamSpec) -> Self {
        let shape = match param.kind {
            Kind::Number(number) => Shape::Number(number.into()),
            Kind::List(number) => Shape::List(number.into()),
            Kind::Choice(words) => Shape::Choice(words),
            Kind::Audio => Shape::Audio,
            Kind::Label => Shape::Label,
            kind => unreachable!("the rack language has no syntax for {kind:?}"),
        };
        Self {
            name: param.name,
            summary: param.summary,
            shape,
            required: param.required,
            live: param.live,
            default: param.default_value(),
        }
    }
}

/// What the parser does with a stage.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Action {
    Effect(&'static EffectSpec),
    Repeat,
    Include,
    Eq,
    Fade,
}

/// The name, documentation and parameters of an effect or a directive.
#[derive(Debug)]
pub struct Signature {
    pub name: &'static str,
    pub category: Category,
    pub summary: &'static str,
    pub details: &'static str,
    pub example: &'static str,
    pub keys: Vec<Key>,
    pub body: Option<Body>,
    pub(crate) action: Action,
}

impl Signature {
    fn of(effect: &'static EffectSpec) -> Self {
        Self {
            name: effect.name,
            category: effect.category,
            summary: effect.summary,
            details: effect.details,
            example: effect.example,
            keys: effect.params.iter().map(Key::from).collect(),
            body: effect.body(),
            action: Action::Effect(effect),
        }
    }
}

fn directives() -> Vec<Signature> {
    let time = |name, summary| Key {
        required: false,
        ..Key::required(name, summary, Shape::Number(TIME))
    };
    vec![
        Signature {
            name: "fade",
            category: Category::Routing,
            summary: "Fades in from the start, or out at a given time",
            details: "The curve is a raised cosine. It becomes a `gain` with breakpoints.",
            example: "fade in=50ms out=3s end=60s",
            keys: vec![
                time("in", "the length of the fade in"),
                time("out", "the length of the fade out"),
                time("end", "when the fade out reaches silence"),
            ],
            body: None,
            action: Action::Fade,
        },
        Signature {
            name: "eq",
            category: Category::Filter,
            summary: "Applies an Equalizer APO, AutoEq or REW filter file",
            details: "Each line becomes a stage. A command that cannot be honoured is an error.",
            example: "eq file=ParametricEQ.txt",
            keys: vec![Key::required("file", "the filter file", Shape::Path)],
            body: None,
            action: Action::Eq,
        },
        Signature {
            name: "repeat",
            category: Category::Container,
            summary: "Runs its stages several times in series",
            details: "A label or a MIDI mapping inside it addresses every copy.",
            example: "repeat count=4 { allpass 300Hz }",
            keys: vec![Key::required(
                "count",
                "how many times",
                Shape::Number(Scale::count(1, limits::STAGES)),
            )],
            body: Some(Body::Series),
            action: Action::Repeat,
        },
        Signature {
            name: "include",
            category: Category::Container,
            summary: "Runs the stages of another rack file",
            details: "Paths in that file are relative to it. Its labels are the rack's own.",
            example: "include voice.rack",
            keys: vec![Key::required("file", "the rack file", Shape::Path)],
            body: None,
            action: Action::Include,
        },
    ]
}

/// Some effects, and what other tools call them.
const SYNONYMS: [(&str, &str); 11] = [
    ("gain", "vol volume amplify"),
    ("peak", "equalizer equaliser bell"),
    ("lowshelf", "bass"),
    ("highshelf", "treble"),
    ("lowpass", "lpf highcut"),
    ("highpass", "hpf lowcut"),
    ("notch", "bandreject bandstop"),
    ("delay", "echo aecho"),
    ("saturate", "overdrive distortion"),
    ("convolve", "fir afir ir"),
    ("matrix", "remix mono mixer"),
];

/// Every name that a stage may have.
#[derive(Debug)]
pub struct Vocabulary(Vec<Signature>);

impl Vocabulary {
    /// A registry's effects, and the directives. An effect takes the place of a directive of its name,
    /// so that a new directive cannot break a program that has registered one.
    pub(crate) fn new(registry: &Registry) -> Self {
        let mut vocabulary = Self(registry.effects().map(Signature::of).collect());
        for directive in directives() {
            if vocabulary.find(directive.name).is_none() {
                vocabulary.0.push(directive);
            }
        }
        vocabulary
    }

    /// Every effect, and then every directive.
    pub fn signatures(&self) -> &[Signature] {
        &self.0
    }

    /// The effect or directive with this name, in any letter case.
    pub fn find(&self, name: &str) -> Option<&Signature> {
        let named = |signature: &&Signature| signature.name.eq_ignore_ascii_case(name);
        self.0.iter().find(named)
    }

    /// What to tell someone who wrote a name that [`find`](Self::find) does not know.
    pub fn advice(&self, name: &str) -> String {
        let means = |(_, others): &&(&str, &str)| {
            others
                .split(' ')
                .any(|other| other.eq_ignore_ascii_case(name))
        };
        let synonym = SYNONYMS.iter().find(means).map(|&(name, _)| name);
        match synonym.or_else(|| nearest(name, self.0.iter().map(|signature| signature.name))) {
            Some(name) => format!("did you mean `{name}`?"),
            None => "`baton effects` lists them all".into(),
        }
    }
}
